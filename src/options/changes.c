#include "option.h"

typedef enum { CHANGE_ADD, CHANGE_REMOVE, CHANGE_REORDER } ChangeKind;

enum { NOWHERE = -1, REORDER_COST = 24 };

typedef struct {
    ChangeKind kind;
    guint index; /* in `to` to add, in `from` to remove; the CbGroup to reorder */
    guint cost;
    const char *key; /* interned: the option's text, or cb_options_key() of those that move */
} Change;

/* An option that both lists have is paired: its Nth index in one with its Nth in the other. */
struct CbChanges {
    CbOptions *from, *to;
    int *index_in_to, *index_in_from; /* of the partner of each option, or NOWHERE */
    GArray *list;                     /* Change, by id */
};

static const Change *change_at(const CbChanges *changes, guint id)
{
    return &g_array_index(changes->list, Change, id);
}

static int *new_indexes(guint n)
{
    int *indexes = g_new(int, n + 1);
    for (guint i = 0; i < n; i++)
        indexes[i] = NOWHERE;
    return indexes;
}

static void pair_up(CbChanges *changes)
{
    for (guint f = 0; f < changes->from->len; f++) {
        for (guint t = 0; t < changes->to->len && changes->index_in_to[f] == NOWHERE; t++) {
            if (changes->index_in_from[t] == NOWHERE &&
                changes->to->pdata[t] == changes->from->pdata[f]) {
                changes->index_in_to[f] = (int)t;
                changes->index_in_from[t] = (int)f;
            }
        }
    }
}

/* Whether an option that is new in `to` has the setting of `old`. With `made`, it must be one of
 * the indexes in `to` that are marked there. */
static gboolean is_replaced(const CbChanges *changes, const CbOption *old, const gboolean *made)
{
    for (guint t = 0; old->setting && t < changes->to->len; t++) {
        if (changes->index_in_from[t] == NOWHERE && (!made || made[t]) &&
            cb_options_at(changes->to, t)->setting == old->setting)
            return TRUE;
    }
    return FALSE;
}

/* The indexes in `to` of the paired options of `group`, in the order of `from`. */
static GArray *list_paired(const CbChanges *changes, CbGroup group)
{
    GArray *indexes = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint f = 0; f < changes->from->len; f++) {
        if (changes->index_in_to[f] != NOWHERE &&
            cb_option_group(cb_options_at(changes->from, f)) == group)
            g_array_append_val(indexes, changes->index_in_to[f]);
    }
    return indexes;
}

static int compare_indexes(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The paired options of `group` that a new order gives another index, in that order. */
static CbOptions *list_moved(const CbChanges *changes, CbGroup group)
{
    g_autoptr(GArray) before = list_paired(changes, group);
    g_autoptr(GArray) after = list_paired(changes, group);
    g_array_sort(after, compare_indexes);
    CbOptions *moved = g_ptr_array_new();
    for (guint i = 0; i < after->len; i++) {
        int index = g_array_index(after, int, i);
        if (index != g_array_index(before, int, i))
            g_ptr_array_add(moved, changes->to->pdata[index]);
    }
    return moved;
}

static int compare_costs(const void *a, const void *b)
{
    return (int)((const Change *)a)->cost - (int)((const Change *)b)->cost;
}

static void add_change(CbChanges *changes, Change change)
{
    g_array_append_val(changes->list, change);
}

CbChanges *cb_changes_new(const CbOptions *from, const CbOptions *to)
{
    CbChanges *changes = g_new(CbChanges, 1);
    changes->from = cb_options_copy(from);
    changes->to = cb_options_copy(to);
    changes->index_in_to = new_indexes(changes->from->len);
    changes->index_in_from = new_indexes(changes->to->len);
    changes->list = g_array_new(FALSE, FALSE, sizeof(Change));
    pair_up(changes);

    for (guint t = 0; t < changes->to->len; t++) {
        const CbOption *new = changes->to->pdata[t];
        if (changes->index_in_from[t] == NOWHERE)
            add_change(changes, (Change){ CHANGE_ADD, t, new->cost, new->text });
    }
    for (guint f = 0; f < changes->from->len; f++) {
        const CbOption *old = changes->from->pdata[f];
        if (changes->index_in_to[f] == NOWHERE && !is_replaced(changes, old, NULL))
            add_change(changes, (Change){ CHANGE_REMOVE, f, old->cost, old->text });
    }
    for (CbGroup group = CB_GROUP_NONE + 1; group < CB_N_GROUPS; group++) {
        g_autoptr(CbOptions) moved = list_moved(changes, group);
        g_autofree char *key = cb_options_key(moved);
        if (moved->len)
            add_change(changes, (Change){ CHANGE_REORDER, group, REORDER_COST, cb_intern(key) });
    }
    g_array_sort(changes->list, compare_costs); /* stable */
    return changes;
}

void cb_changes_free(CbChanges *changes)
{
    if (!changes)
        return;
    g_ptr_array_unref(changes->from);
    g_ptr_array_unref(changes->to);
    g_free(changes->index_in_to);
    g_free(changes->index_in_from);
    g_array_unref(changes->list);
    g_free(changes);
}

guint cb_changes_count(const CbChanges *changes)
{
    return changes->list->len;
}

/* For each index in `to` or `from`, or each group, whether `ids` has a change of `kind` there. */
static gboolean *mark(const CbChanges *changes, const GArray *ids, ChangeKind kind)
{
    gboolean *marks = g_new0(gboolean, changes->from->len + changes->to->len + CB_N_GROUPS);
    for (guint i = 0; i < (ids ? ids->len : changes->list->len); i++) {
        const Change *change = change_at(changes, ids ? g_array_index(ids, guint, i) : i);
        if (change->kind == kind)
            marks[change->index] = TRUE;
    }
    return marks;
}

/* A list being changed: its options, and the index of each in `to`, or NOWHERE. */
typedef struct {
    CbOptions *options;
    GArray *indexes;
} Draft;

static void reorder(const CbChanges *changes, CbGroup group, Draft *draft)
{
    g_autoptr(GArray) order = list_paired(changes, group);
    g_array_sort(order, compare_indexes);
    guint next = 0;
    for (guint i = 0; i < draft->options->len; i++) {
        int *index = &g_array_index(draft->indexes, int, i);
        if (*index != NOWHERE && cb_option_group(draft->options->pdata[i]) == group) {
            *index = g_array_index(order, int, next++);
            draft->options->pdata[i] = changes->to->pdata[*index];
        }
    }
}

/* Puts `option` before the first of its group that follows it in `to`, or else last. */
static void insert(const CbOption *option, int index, Draft *draft)
{
    CbGroup group = cb_option_group(option);
    guint i = 0;
    while (i < draft->options->len &&
           (group == CB_GROUP_NONE || cb_option_group(draft->options->pdata[i]) != group ||
            g_array_index(draft->indexes, int, i) < index))
        i++;
    g_ptr_array_insert(draft->options, (int)i, (void *)option);
    g_array_insert_val(draft->indexes, i, index);
}

CbOptions *cb_changes_apply(const CbChanges *changes, const GArray *ids)
{
    g_autofree gboolean *added = mark(changes, ids, CHANGE_ADD);
    g_autofree gboolean *removed = mark(changes, ids, CHANGE_REMOVE);
    g_autofree gboolean *reordered = mark(changes, ids, CHANGE_REORDER);
    g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(int));
    Draft draft = { g_ptr_array_new(), indexes };

    for (guint f = 0; f < changes->from->len; f++) {
        const CbOption *old = changes->from->pdata[f];
        if (changes->index_in_to[f] != NOWHERE ||
            !(removed[f] || is_replaced(changes, old, added))) {
            g_ptr_array_add(draft.options, (void *)old);
            g_array_append_val(indexes, changes->index_in_to[f]);
        }
    }
    for (CbGroup group = CB_GROUP_NONE; group < CB_N_GROUPS; group++) {
        if (reordered[group])
            reorder(changes, group, &draft);
    }
    for (guint t = 0; t < changes->to->len; t++) {
        if (added[t])
            insert(changes->to->pdata[t], (int)t, &draft);
    }
    return draft.options;
}

CbOptions *cb_changes_added(const CbChanges *changes, const GArray *ids)
{
    g_autofree gboolean *added = mark(changes, ids, CHANGE_ADD);
    g_autofree gboolean *reordered = mark(changes, ids, CHANGE_REORDER);
    g_autoptr(CbOptions) moved = g_ptr_array_new();
    for (CbGroup group = CB_GROUP_NONE; group < CB_N_GROUPS; group++) {
        g_autoptr(CbOptions) more = reordered[group] ? list_moved(changes, group) : NULL;
        cb_options_append(moved, more);
    }

    CbOptions *options = g_ptr_array_new();
    for (guint t = 0; t < changes->to->len; t++) {
        const CbOption *option = changes->to->pdata[t];
        /* A target that stays must be said again beside a new one, which would replace it. */
        if (changes->index_in_from[t] == NOWHERE
                ? added[t]
                : cb_options_contain(moved, option) || is_replaced(changes, option, added))
            g_ptr_array_add(options, (void *)option);
    }
    return options;
}

CbOptions *cb_changes_removed(const CbChanges *changes, const GArray *ids)
{
    g_autofree gboolean *removed = mark(changes, ids, CHANGE_REMOVE);
    CbOptions *options = g_ptr_array_new();
    for (guint f = 0; f < changes->from->len; f++) {
        if (removed[f])
            g_ptr_array_add(options, changes->from->pdata[f]);
    }
    return options;
}

/* How many of the changes with ids below `end` do the same as `change`. */
static guint count_alike(const CbChanges *among, guint end, const Change *change)
{
    guint count = 0;
    for (guint id = 0; id < end; id++)
        count +=
            change_at(among, id)->kind == change->kind && change_at(among, id)->key == change->key;
    return count;
}

gboolean cb_changes_shared(const CbChanges *changes, guint id, const CbChanges *other)
{
    /* To add a library a second time is another change than to add it once. */
    const Change *change = change_at(changes, id);
    return count_alike(other, other->list->len, change) > count_alike(changes, id, change);
}

gboolean cb_changes_within(const CbChanges *part, const CbChanges *whole)
{
    for (guint id = 0; id < part->list->len; id++) {
        if (!cb_changes_shared(part, id, whole))
            return FALSE;
    }
    return TRUE;
}
