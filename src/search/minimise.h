/* Finds the minimal sets that flip, given an oracle. It knows nothing of runs or of chance. */
#ifndef CUDABISECT_SEARCH_MINIMISE_H
#define CUDABISECT_SEARCH_MINIMISE_H

#include "cudabisect/search/search.h"

/* Bits, so that several answers can be accepted at once. */
typedef enum { CB_STAYS = 1 << 0, CB_FLIPS = 1 << 1, CB_UNKNOWN = 1 << 2 } CbAnswer;

/* Sets are lent for the call. The minimiser asks about a set as often as it likes, and comes to an
 * end whatever the answers are. */
typedef struct {
    CbAnswer (*ask)(const GArray *set, void *data);

    /* Says that the result will depend on the answer for `set`, which must therefore be certain. */
    void (*confirm)(const GArray *set, void *data);

    /* Names 2 to `width` sets that may be asked about soon. */
    void (*prefetch)(const GArray *const *sets, guint n_sets, void *data);
    guint width;

    void *data;
} CbOracle;

/* Adds to `found` what it learns about the ids below `n_ids`; with `first`, one cause at most. */
void cb_minimise(const CbOracle *oracle, guint n_ids, gboolean first, CbCauses *found);

/* ---- set.c: Sets of ids, as ascending GArrays of guint. The caller unrefs each set that is
 * returned. */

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
