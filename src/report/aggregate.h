/* Counts, groups and sorts the cells of a case. */
#ifndef CUDABISECT_REPORT_AGGREGATE_H
#define CUDABISECT_REPORT_AGGREGATE_H

#include "cudabisect/store/stored_run.h"

/* Counts of what cb_run_case_cells() lists. What is pending counts as skipped. */
typedef struct {
    guint cells, pass, fail, flaky, invalid, skipped;
    guint failed, judged;   /* fail + flaky, and pass + failed */
    gboolean one_signature; /* all that failed did so in the same way */
} CbCellCounts;

CbCellCounts cb_aggregate_count(const CbRunCase *c);

/* Cells that failed with one signature, or were not judged for one reason. */
typedef struct {
    const CbOutcome *example; /* the one with the fewest options */
    guint n_cells;
    GPtrArray *flags; /* texts of the options that all of them have, and the baseline has not */
} CbCellGroup;

/* Arrays of CbCellGroup, in the order of their first cells, which the caller unrefs. */
GPtrArray *cb_aggregate_failures(const CbRunCase *c);
GPtrArray *cb_aggregate_unjudged(const CbRunCase *c);

/* The first few groups of failures that no finding covers, so that a report can still give a
 * command for each. If the baseline is in a group, it is the example. */
GPtrArray *cb_aggregate_unexplained(const CbRunCase *c);

/* Orders two cells by their values on `axes` (guint), the first of which counts most. */
int cb_aggregate_compare(const CbCell *a, const CbCell *b, const GArray *axes);

/* Pointers to the cells of `c` in that order, as an array that the caller unrefs. */
GPtrArray *cb_aggregate_sort(const CbRunCase *c, const GArray *axes);

/* For each value of `axis`, whether it always gave the same program and environment as the first
 * value did. The caller frees the array. */
gboolean *cb_aggregate_ineffective_values(const CbRunCase *c, guint axis);

/* Whether one of nvcc's own -O levels is on an axis or in a finding. */
gboolean cb_aggregate_vary_host_level(const CbRunCase *c);

#endif
