/* Facts about the cells of a case, taken together. */
#ifndef CUDABISECT_REPORT_SURVEY_H
#define CUDABISECT_REPORT_SURVEY_H

#include "cudabisect/store/stored_run.h"

/* Counts of what cb_run_case_cells() lists. What is pending counts as skipped. */
typedef struct {
    guint cells, pass, fail, flaky, invalid, skipped;
    gboolean one_signature; /* all that failed did so in the same way */
} CbCensus;

CbCensus cb_survey_count(const CbRunCase *c);

/* Cells that ended alike: with one signature, or unjudged for one reason. */
typedef struct {
    const CbOutcome *example; /* the one with the fewest options */
    guint n_cells;
    GPtrArray *flags; /* texts of the options that all of them have, and the baseline has not */
} CbLot;

/* Arrays of CbLot, in the order of their first cells, which the caller unrefs. */
GPtrArray *cb_survey_failures(const CbRunCase *c);
GPtrArray *cb_survey_unjudged(const CbRunCase *c);

/* The first few failures that no finding is of: they still need a command to start from. The
 * baseline is the example of its own. */
GPtrArray *cb_survey_unexplained(const CbRunCase *c);

/* Orders two cells by their values on `axes` (guint), the first of which counts most. */
int cb_survey_compare(const CbCell *a, const CbCell *b, const GArray *axes);

/* Pointers to the cells of `c` in that order, as an array that the caller unrefs. */
GPtrArray *cb_survey_sort(const CbRunCase *c, const GArray *axes);

/* For each value of `axis`, whether it always gave the same program and environment as the first
 * value did. The caller frees the array. */
gboolean *cb_survey_idle_values(const CbRunCase *c, guint axis);

/* Whether one of nvcc's own -O levels is on an axis or in a finding. */
gboolean cb_survey_host_levels(const CbRunCase *c);

#endif
