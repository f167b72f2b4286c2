/* Runs the failing side with each launch made by both sides' kernels, on the same memory. */
#ifndef CUDABISECT_EXPLAIN_COMPARE_H
#define CUDABISECT_EXPLAIN_COMPARE_H

#include "../images.h"

typedef enum {
    CB_EARLY_LAUNCHES, /* a kernel's launches 1, 2, 4, 8 and so on */
    CB_ALL_LAUNCHES,   /* for as long as ten runs take */
    CB_GUILTY_LAUNCH,  /* the location's, so as to record it */
} CbLaunches;

typedef struct {
    const CbHookReport *report; /* lent by the runner; NULL if there was no run */
    CbReproduced seen;
} CbComparison;

/* Compares the `kernels` of `images`. */
gboolean cb_compare_launches(const CbLocation *location, const GPtrArray *images, CbLaunches which,
                             CbComparison *comparison, GError **error);

/* Fills in `launch` but for its kernel. Returns a clause that says how the failing side's kernel
 * parts from the passing side's, which the caller frees. */
char *cb_compare_describe(const CbComparedLaunch *compared, CbGuiltyLaunch *launch, GError **error);

#endif
