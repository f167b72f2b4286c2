#include "wide_search.h"

#include "cudabisect/search/set.h"

/* Each variant of a source holds megabytes of text. */
enum { MOST_PARTS = 32 };

typedef struct {
    CbSubject *subject;
    guint width;
    const CbCureSearch *of;
} Search;

typedef enum {
    CURING, /* with it added, the failure goes */
    NEEDED, /* with it taken away, the failure is back */
} PartKind;

typedef struct {
    GArray *ids;
    CbVariant variant;
} Part;

static void clear_part(void *data)
{
    Part *part = data;
    g_array_unref(part->ids);
    cb_variant_clear(&part->variant);
}

/* Cuts `ids` into `n_parts`, and adds each to `base` or takes it from that. Returns the ids of the
 * first part that is curing, or of all that are needed. */
static GArray *find_parts(const Search *search, const GArray *base, const GArray *ids,
                          guint n_parts, PartKind kind, GError **error)
{
    g_autoptr(GArray) parts = cb_array_new(sizeof(Part), clear_part);
    for (guint i = 0; i < n_parts; i++) {
        guint first = ids->len * i / n_parts, end = ids->len * (i + 1) / n_parts;
        Part part = { .ids = cb_set_slice(ids, first, end - first) };
        g_autoptr(GArray) set = cb_set_difference(base, part.ids);
        if (kind == CURING)
            cb_set_add_all(set, part.ids);
        if (!search->of->make(set, FALSE, &part.variant, search->of->data)) {
            clear_part(&part);
            continue;
        }
        cb_subject_expect(search->subject, &part.variant);
        g_array_append_val(parts, part);
    }
    g_autoptr(GArray) found = cb_set_new(0);
    CB_FOR_EACH_STRUCT (const Part, part, parts) {
        CbReproduced seen;
        if (!cb_subject_recognise(search->subject, &part->variant, &seen, error))
            return NULL;
        if (seen == (kind == CURING ? CB_NOT_REPRODUCED : CB_REPRODUCED))
            cb_set_add_all(found, part->ids);
        if (kind == CURING && found->len > 0)
            break;
    }
    return g_steal_pointer(&found);
}

/* The ids, of `candidates`, that are of that kind each by itself. There are none unless every round
 * leaves fewer candidates. */
static GArray *find_ids(const Search *search, const GArray *base, const GArray *candidates,
                        PartKind kind, GError **error)
{
    guint n_parts = MIN(candidates->len, search->width);
    g_autoptr(GArray) found = find_parts(search, base, candidates, n_parts, kind, error);
    if (!found || n_parts == candidates->len || found->len <= 1)
        return g_steal_pointer(&found);
    return found->len < candidates->len ? find_ids(search, base, found, kind, error)
                                        : cb_set_new(0);
}

/* Sets `cure` to `needed` and one more of `all`, if any one is enough. */
static gboolean add_curing(const Search *search, const GArray *needed, const GArray *all,
                           GArray **cure, GError **error)
{
    g_autoptr(GArray) rest = cb_set_difference(all, needed);
    g_autoptr(GArray) last = find_ids(search, needed, rest, CURING, error);
    if (last && last->len > 0)
        *cure = g_array_prepend_vals(g_array_ref(last), needed->data, needed->len);
    return last != NULL;
}

/* Sets `cure` to the ids that are needed, with at most one more, if that is enough. */
static gboolean find_needed(const Search *search, const GArray *all, GArray **cure, GError **error)
{
    g_autoptr(GArray) needed = find_ids(search, all, all, NEEDED, error);
    if (!needed || needed->len == 0)
        return needed != NULL;
    g_autoptr(GArray) curing = find_parts(search, needed, needed, 1, CURING, error);
    if (curing && curing->len > 0)
        *cure = g_array_ref(needed);
    return curing && (*cure || add_curing(search, needed, all, cure, error));
}

gboolean cb_wide_search(CbSubject *subject, guint width, const CbCureSearch *of, GArray **cure,
                        GError **error)
{
    Search search = { subject, MIN(width, MOST_PARTS), of };
    g_autoptr(GArray) none = cb_set_new(0), all = cb_set_new(of->n_ids);
    if (of->expects_several)
        return find_needed(&search, all, cure, error) &&
               (*cure || add_curing(&search, none, all, cure, error));
    return add_curing(&search, none, all, cure, error) &&
           (*cure || find_needed(&search, all, cure, error));
}
