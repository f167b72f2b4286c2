/* Finds the minimal sets that flip, given an oracle. It knows nothing of runs or of chance. */
#ifndef CUDABISECT_SEARCH_MINIMISE_H
#define CUDABISECT_SEARCH_MINIMISE_H

#include "cudabisect/search/search.h"
#include "cudabisect/search/set.h"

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

#endif
