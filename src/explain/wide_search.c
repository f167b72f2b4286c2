#include "wide_search.h"

/* Each variant of a source holds megabytes of text. */
enum { MOST_PARTS = 32 };

enum { MOST_IDS_IN_A_CURE = 3 };

typedef struct {
    CbSubject *subject;
    guint width;
    CbVariantFunc make;
    void *data;
} Search;

typedef enum {
    CURING, /* with it and no other part, the failure goes */
    NEEDED, /* with all other parts, the failure stays */
} PartKind;

typedef struct {
    guint first, end; /* places in a list of ids */
    CbVariant variant;
} Part;

static void clear_part(void *part)
{
    cb_variant_clear(&((Part *)part)->variant);
}

static GArray *new_ids(void)
{
    return g_array_new(FALSE, FALSE, sizeof(guint));
}

/* Appends those of `ids` that are in `part`, or those that are not. */
static GArray *add_ids(GArray *to, const GArray *ids, const Part *part, gboolean inside)
{
    CB_FOR_EACH_STRUCT (const guint, id, ids)
        if ((part->first <= id_index && id_index < part->end) == inside)
            g_array_append_vals(to, id, 1);
    return to;
}

static GArray *copy_ids(const GArray *ids)
{
    return g_array_append_vals(new_ids(), ids->data, ids->len);
}

/* Cuts `ids` into parts, and sets the places of `found` to those of the first of that kind; or to
 * 0 if there is none. Each variant has the ids of `fixed` too. */
static gboolean find_part(const Search *search, const GArray *fixed, const GArray *ids,
                          PartKind kind, Part *found, GError **error)
{
    guint n_parts = MIN(ids->len, MIN(search->width, MOST_PARTS));
    g_autoptr(GArray) parts = cb_array_new(sizeof(Part), clear_part);
    for (guint i = 0; i < n_parts; i++) {
        Part part = { ids->len * i / n_parts, .end = ids->len * (i + 1) / n_parts };
        g_autoptr(GArray) set = add_ids(copy_ids(fixed), ids, &part, kind == CURING);
        if (!search->make(set, FALSE, &part.variant, search->data))
            continue;
        cb_subject_expect(search->subject, &part.variant);
        g_array_append_val(parts, part);
    }
    *found = (Part){ 0 };
    CB_FOR_EACH_STRUCT (const Part, part, parts) {
        CbReproduced seen;
        if (!cb_subject_recognise(search->subject, &part->variant, &seen, error))
            return FALSE;
        if (seen == (kind == CURING ? CB_NOT_REPRODUCED : CB_REPRODUCED)) {
            *found = (Part){ part->first, .end = part->end };
            break;
        }
    }
    return TRUE;
}

/* Leaves only a part of `ids`, for as long as a part cures together with `fixed`. */
static gboolean keep_curing(const Search *search, const GArray *fixed, GArray *ids, GError **error)
{
    while (ids->len > 1) {
        Part part;
        if (!find_part(search, fixed, ids, CURING, &part, error))
            return FALSE;
        if (part.end == 0)
            break;
        g_array_remove_range(g_array_set_size(ids, part.end), 0, part.first);
    }
    return TRUE;
}

/* Moves to `needed` an id of `open` without which the rest do not cure, if it finds one. */
static gboolean move_needed(const Search *search, GArray *needed, GArray *open, GError **error)
{
    Part part;
    if (!find_part(search, needed, open, NEEDED, &part, error))
        return FALSE;
    g_autoptr(GArray) others = add_ids(copy_ids(needed), open, &part, FALSE);
    g_autoptr(GArray) ids = add_ids(new_ids(), open, &part, TRUE);
    if (!keep_curing(search, others, ids, error))
        return FALSE;
    if (ids->len != 1)
        return TRUE;
    g_array_append_vals(needed, ids->data, 1);
    g_array_remove_range(open, part.first, part.end - part.first);
    return TRUE;
}

gboolean cb_wide_search(CbSubject *subject, guint width, guint n_ids, CbVariantFunc make,
                        void *data, GArray **cure, GError **error)
{
    Search search = { subject, width, make, data };
    g_autoptr(GArray) needed = new_ids(), open = new_ids();
    for (guint id = 0; id < n_ids; id++)
        g_array_append_val(open, id);

    /* At the start of each round, `needed` and `open` cure together, and `needed` alone does not.
     */
    for (guint round = 0; round == needed->len; round++) {
        if (!keep_curing(&search, needed, open, error))
            return FALSE;
        if (open->len == 1) {
            *cure = g_array_append_vals(g_steal_pointer(&needed), open->data, 1);
            break;
        }
        if (round + 1 < MOST_IDS_IN_A_CURE && !move_needed(&search, needed, open, error))
            return FALSE;
    }
    return TRUE;
}
