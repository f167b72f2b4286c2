/* The steps of a comparison that follow the matching of cells. */
#ifndef CUDABISECT_STORE_DIFF_PARTS_H
#define CUDABISECT_STORE_DIFF_PARTS_H

#include "cudabisect/store/diff.h"

/* Sums up the news of one kind, as a new array of CbDiffGroup. */
GPtrArray *cb_diff_group(const CbDiff *diff, CbDiffKind kind);

/* Sets `settings_changed`, `sources` and `matrix_changed`. */
void cb_diff_compare_environments(CbDiff *diff);

#endif
