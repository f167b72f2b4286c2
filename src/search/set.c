#include "cudabisect/search/set.h"

#include "cudabisect/base/containers.h"

#include <string.h>

/* How many members are below `id`. */
static guint rank_of(const GArray *set, guint id)
{
    guint low = 0;
    guint high = set->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (cb_set_at(set, middle) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gboolean has(const GArray *set, guint id)
{
    guint rank = rank_of(set, id);
    return rank < set->len && cb_set_at(set, rank) == id;
}

GArray *cb_set_new(guint n_ids)
{
    GArray *set = g_array_sized_new(FALSE, FALSE, sizeof(guint), n_ids);
    for (guint id = 0; id < n_ids; id++)
        g_array_append_val(set, id);
    return set;
}

GArray *cb_set_slice(const GArray *set, guint start, guint count)
{
    GArray *slice = cb_set_new(0);
    if (count > 0)
        g_array_append_vals(slice, &g_array_index(set, guint, start), count);
    return slice;
}

GArray *cb_set_less(const GArray *set, guint index)
{
    return g_array_remove_index(cb_set_slice(set, 0, set->len), index);
}

GArray *cb_set_difference(const GArray *set, const GArray *other)
{
    GArray *rest = cb_set_new(0);
    CB_FOR_EACH_STRUCT (const guint, id, set)
        if (!has(other, *id))
            cb_set_add(rest, *id);
    return rest;
}

void cb_set_add(GArray *set, guint id)
{
    if (!has(set, id))
        g_array_insert_val(set, rank_of(set, id), id);
}

void cb_set_add_all(GArray *set, const GArray *other)
{
    for (guint i = 0; i < other->len; i++)
        cb_set_add(set, cb_set_at(other, i));
}

gboolean cb_set_equal(const void *a, const void *b)
{
    const GArray *set = a, *other = b;
    return set->len == other->len &&
           (set->len == 0 || memcmp(set->data, other->data, set->len * sizeof(guint)) == 0);
}

GPtrArray *cb_set_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
}
