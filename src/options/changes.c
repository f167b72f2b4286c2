#include "cudabisect/options/changes.h"

#include "lists.h"

typedef enum { CHANGE_ADD, CHANGE_REMOVE, CHANGE_REORDER } ChangeKind;

enum { NOWHERE = -1, REORDER_COST = 24 };

typedef struct {
    ChangeKind kind;
    const CbOption *option; /* NULL for a new order */
    guint place;            /* of the option in `to`; in `from` if it is removed */
    CbQueue queue;          /* the one that gets its new order */
} Change;

/* An option that both lists have is paired: its Nth place in one with its Nth in the other. */
struct CbChanges {
    CbOptions *from, *to;
    int *place_in_to, *place_in_from; /* of the partner of each option, or NOWHERE */
    GArray *list;                     /* Change, by id */
};

static const Change *change_at(const CbChanges *changes, guint id)
{
    return &g_array_index(changes->list, Change, id);
}

static int *new_places(guint n)
{
    int *places = g_new(int, n + 1);
    for (guint i = 0; i < n; i++)
        places[i] = NOWHERE;
    return places;
}

static void pair_up(CbChanges *changes)
{
    for (guint f = 0; f < changes->from->len; f++) {
        for (guint t = 0; t < changes->to->len && changes->place_in_to[f] == NOWHERE; t++) {
            if (changes->place_in_from[t] == NOWHERE &&
                changes->to->pdata[t] == changes->from->pdata[f]) {
                changes->place_in_to[f] = (int)t;
                changes->place_in_from[t] = (int)f;
            }
        }
    }
}

/* Whether an option that is new in `to` has the setting of `old`. With `made`, it must be one of
 * the places in `to` that are marked there. */
static gboolean is_replaced(const CbChanges *changes, const CbOption *old, const gboolean *made)
{
    for (guint t = 0; old->setting && t < changes->to->len; t++) {
        if (changes->place_in_from[t] == NOWHERE && (!made || made[t]) &&
            cb_options_at(changes->to, t)->setting == old->setting)
            return TRUE;
    }
    return FALSE;
}

/* The places in `to` of the paired options of `queue`, in the order of `from`. */
static GArray *list_paired(const CbChanges *changes, CbQueue queue)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint f = 0; f < changes->from->len; f++) {
        if (changes->place_in_to[f] != NOWHERE &&
            cb_option_queue(cb_options_at(changes->from, f)) == queue)
            g_array_append_val(places, changes->place_in_to[f]);
    }
    return places;
}

static int compare_places(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The paired options of `queue` that a new order gives another place, in that order. */
static CbOptions *list_moved(const CbChanges *changes, CbQueue queue)
{
    g_autoptr(GArray) before = list_paired(changes, queue);
    g_autoptr(GArray) after = list_paired(changes, queue);
    g_array_sort(after, compare_places);
    CbOptions *moved = g_ptr_array_new();
    for (guint i = 0; i < after->len; i++) {
        int place = g_array_index(after, int, i);
        if (place != g_array_index(before, int, i))
            g_ptr_array_add(moved, changes->to->pdata[place]);
    }
    return moved;
}

static guint cost_of(const Change *change)
{
    return change->option ? change->option->cost : REORDER_COST;
}

static int compare_costs(const void *a, const void *b)
{
    return (int)cost_of(a) - (int)cost_of(b);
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
    changes->place_in_to = new_places(changes->from->len);
    changes->place_in_from = new_places(changes->to->len);
    changes->list = g_array_new(FALSE, FALSE, sizeof(Change));
    pair_up(changes);

    for (guint t = 0; t < changes->to->len; t++) {
        if (changes->place_in_from[t] == NOWHERE)
            add_change(changes, (Change){ CHANGE_ADD, changes->to->pdata[t], t, CB_QUEUE_NONE });
    }
    for (guint f = 0; f < changes->from->len; f++) {
        const CbOption *old = changes->from->pdata[f];
        if (changes->place_in_to[f] == NOWHERE && !is_replaced(changes, old, NULL))
            add_change(changes, (Change){ CHANGE_REMOVE, old, f, CB_QUEUE_NONE });
    }
    for (CbQueue queue = CB_QUEUE_NONE + 1; queue < CB_N_QUEUES; queue++) {
        g_autoptr(CbOptions) moved = list_moved(changes, queue);
        if (moved->len)
            add_change(changes, (Change){ CHANGE_REORDER, NULL, 0, queue });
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
    g_free(changes->place_in_to);
    g_free(changes->place_in_from);
    g_array_unref(changes->list);
    g_free(changes);
}

guint cb_changes_count(const CbChanges *changes)
{
    return changes->list->len;
}

/* For each place in `to` or `from`, or each queue, whether `ids` has a change of `kind` there. */
static gboolean *mark(const CbChanges *changes, const GArray *ids, ChangeKind kind)
{
    gboolean *marks = g_new0(gboolean, changes->from->len + changes->to->len + CB_N_QUEUES);
    for (guint i = 0; i < (ids ? ids->len : changes->list->len); i++) {
        const Change *change = change_at(changes, ids ? g_array_index(ids, guint, i) : i);
        if (change->kind == kind)
            marks[kind == CHANGE_REORDER ? change->queue : change->place] = TRUE;
    }
    return marks;
}

/* A list being changed: its options, and the place of each in `to`, or NOWHERE. */
typedef struct {
    CbOptions *options;
    GArray *places;
} Draft;

static void reorder(const CbChanges *changes, CbQueue queue, Draft *draft)
{
    g_autoptr(GArray) order = list_paired(changes, queue);
    g_array_sort(order, compare_places);
    guint next = 0;
    for (guint i = 0; i < draft->options->len; i++) {
        int *place = &g_array_index(draft->places, int, i);
        if (*place != NOWHERE && cb_option_queue(draft->options->pdata[i]) == queue) {
            *place = g_array_index(order, int, next++);
            draft->options->pdata[i] = changes->to->pdata[*place];
        }
    }
}

/* Puts it before the first of its queue that follows it in `to`, or else last. */
static void insert(const CbOption *option, int place, Draft *draft)
{
    CbQueue queue = cb_option_queue(option);
    guint i = 0;
    while (i < draft->options->len &&
           (queue == CB_QUEUE_NONE || cb_option_queue(draft->options->pdata[i]) != queue ||
            g_array_index(draft->places, int, i) < place))
        i++;
    g_ptr_array_insert(draft->options, (int)i, (void *)option);
    g_array_insert_val(draft->places, i, place);
}

CbOptions *cb_changes_apply(const CbChanges *changes, const GArray *ids)
{
    g_autofree gboolean *added = mark(changes, ids, CHANGE_ADD);
    g_autofree gboolean *removed = mark(changes, ids, CHANGE_REMOVE);
    g_autofree gboolean *reordered = mark(changes, ids, CHANGE_REORDER);
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(int));
    Draft draft = { g_ptr_array_new(), places };

    for (guint f = 0; f < changes->from->len; f++) {
        const CbOption *old = changes->from->pdata[f];
        if (changes->place_in_to[f] != NOWHERE ||
            !(removed[f] || is_replaced(changes, old, added))) {
            g_ptr_array_add(draft.options, (void *)old);
            g_array_append_val(places, changes->place_in_to[f]);
        }
    }
    for (CbQueue queue = CB_QUEUE_NONE; queue < CB_N_QUEUES; queue++) {
        if (reordered[queue])
            reorder(changes, queue, &draft);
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
    for (CbQueue queue = CB_QUEUE_NONE; queue < CB_N_QUEUES; queue++) {
        g_autoptr(CbOptions) more = reordered[queue] ? list_moved(changes, queue) : NULL;
        for (guint i = 0; more && i < more->len; i++)
            g_ptr_array_add(moved, more->pdata[i]);
    }

    CbOptions *options = g_ptr_array_new();
    for (guint t = 0; t < changes->to->len; t++) {
        const CbOption *option = changes->to->pdata[t];
        /* A target that stays must be said again beside a new one, which would replace it. */
        if (changes->place_in_from[t] == NOWHERE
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

static char *key_of_order(const CbChanges *changes, CbQueue queue)
{
    g_autoptr(CbOptions) moved = list_moved(changes, queue);
    return cb_options_key(moved);
}

/* How many of the changes before `end` do what `change`, which is one of `owner`, does. */
static guint count_alike(const CbChanges *among, guint end, const Change *change,
                         const CbChanges *owner)
{
    guint count = 0;
    for (guint id = 0; id < end; id++) {
        const Change *other = change_at(among, id);
        if (other->kind != change->kind || other->option != change->option ||
            other->queue != change->queue)
            continue;
        g_autofree char *ours = change->option ? NULL : key_of_order(owner, change->queue);
        g_autofree char *theirs = change->option ? NULL : key_of_order(among, change->queue);
        count += g_strcmp0(ours, theirs) == 0;
    }
    return count;
}

gboolean cb_changes_shared(const CbChanges *changes, guint id, const CbChanges *other)
{
    /* To add a library a second time is another change than to add it once. */
    const Change *change = change_at(changes, id);
    return count_alike(other, other->list->len, change, changes) >
           count_alike(changes, id, change, changes);
}

gboolean cb_changes_within(const CbChanges *part, const CbChanges *whole)
{
    for (guint id = 0; id < part->list->len; id++) {
        if (!cb_changes_shared(part, id, whole))
            return FALSE;
    }
    return TRUE;
}
