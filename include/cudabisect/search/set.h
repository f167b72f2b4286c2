/* Sets of ids, as ascending GArrays of guint. The caller unrefs each set that is returned. The
 * first three functions, and cb_set_at(), serve lists in any order too. */
#ifndef CUDABISECT_SEARCH_SET_H
#define CUDABISECT_SEARCH_SET_H

#include <glib.h>

/* The ids below `n_ids`. */
GArray *cb_set_new(guint n_ids);

/* `count` members of `set`, from its member number `start`. */
GArray *cb_set_slice(const GArray *set, guint start, guint count);

/* `set` less its member number `index`. */
GArray *cb_set_less(const GArray *set, guint index);

GArray *cb_set_difference(const GArray *set, const GArray *other);

void cb_set_add(GArray *set, guint id);
void cb_set_add_all(GArray *set, const GArray *other);
gboolean cb_set_equal(const void *a, const void *b); /* a GEqualFunc */

/* An empty list that owns the sets put in it. */
GPtrArray *cb_set_list_new(void);

static inline guint cb_set_at(const GArray *set, guint index)
{
    return g_array_index(set, guint, index);
}

#endif
