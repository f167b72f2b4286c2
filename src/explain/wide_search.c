#include "wide_search.h"

#include "cudabisect/search/set.h"

/* Each variant of a source holds megabytes of text. */
enum { MOST_PARTS = 32 };

typedef struct {
    CbSubject *subject;
    guint width;
    const CbCureSearch *request;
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

static gboolean start_variant(const Search *search, const GArray *set, CbVariant *variant)
{
    gboolean is_made = search->request->make(set, FALSE, variant, search->request->data);
    if (is_made)
        cb_subject_expect(search->subject, variant);
    return is_made;
}

/* Cuts `ids` into as many parts (Part) as can be compiled at once, and starts that. Each is added
 * to `base` or taken from it. */
static GArray *start_parts(const Search *search, const GArray *base, const GArray *ids,
                           PartKind kind)
{
    guint n_parts = MIN(ids->len, search->width);
    GArray *parts = cb_array_new(sizeof(Part), clear_part);
    for (guint i = 0; i < n_parts; i++) {
        guint first = ids->len * i / n_parts, end = ids->len * (i + 1) / n_parts;
        Part part = { .ids = cb_set_slice(ids, first, end - first) };
        g_autoptr(GArray) set = cb_set_difference(base, part.ids);
        if (kind == CURING)
            cb_set_add_all(set, part.ids);
        if (start_variant(search, set, &part.variant))
            g_array_append_val(parts, part);
        else
            clear_part(&part);
    }
    return parts;
}

/* The ids of the first part that is curing, or of all that are needed. */
static GArray *find_parts(const Search *search, const GArray *base, const GArray *ids,
                          PartKind kind, GError **error)
{
    g_autoptr(GArray) parts = start_parts(search, base, ids, kind), found = cb_set_new(0);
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
    g_autoptr(GArray) found = find_parts(search, base, candidates, kind, error);
    if (!found || candidates->len <= search->width || found->len <= 1)
        return g_steal_pointer(&found);
    return found->len < candidates->len ? find_ids(search, base, found, kind, error)
                                        : cb_set_new(0);
}

/* Sets `cure` to `needed` and one of `rest`, if any one is enough. */
static gboolean add_curing(const Search *search, const GArray *needed, const GArray *rest,
                           GArray **cure, GError **error)
{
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
    g_auto(CbVariant) alone = { 0 };
    if (!start_variant(search, needed, &alone))
        return TRUE;
    /* One needed id seldom cures alone, so the variants that add a second are compiled beside it.
     */
    g_autoptr(GArray) rest = cb_set_difference(all, needed);
    if (needed->len == 1)
        g_array_unref(start_parts(search, needed, rest, CURING));
    CbReproduced seen;
    if (!cb_subject_recognise(search->subject, &alone, &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED)
        *cure = g_array_ref(needed);
    return seen != CB_REPRODUCED || add_curing(search, needed, rest, cure, error);
}

gboolean cb_wide_search(CbSubject *subject, guint width, const CbCureSearch *request, GArray **cure,
                        GError **error)
{
    Search search = { subject, MIN(width, MOST_PARTS), request };
    g_autoptr(GArray) none = cb_set_new(0), all = cb_set_new(request->n_ids);
    if (request->expects_several)
        return find_needed(&search, all, cure, error) &&
               (*cure || add_curing(&search, none, all, cure, error));
    return add_curing(&search, none, all, cure, error) &&
           (*cure || find_needed(&search, all, cure, error));
}
