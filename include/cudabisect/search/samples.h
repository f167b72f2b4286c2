/* What noisy samples say about a number, and whether they rule out that it keeps a bound. */
#ifndef CUDABISECT_SEARCH_SAMPLES_H
#define CUDABISECT_SEARCH_SAMPLES_H

#include <glib.h>

enum {
    CB_SAMPLES_FEWEST = 3, /* that give an interval */
    CB_SAMPLES_MOST = 60,  /* with 10% noise in each run, these tell 1.3x from 1.15x */
};

/* A number, with its 99% confidence interval. All three are equal if it is exact. */
typedef struct {
    double value, low, high;
} CbEstimate;

CbEstimate cb_estimate_exact(double value);

/* The mean of `samples` (at least two doubles) without the highest and the lowest eighth, so that a
 * run that was held up now and then does not count. */
CbEstimate cb_samples_estimate(const GArray *samples);

/* The same for the ratios of `samples` to `references`, which were taken in pairs. A reference must
 * be positive. */
CbEstimate cb_samples_ratio(const GArray *samples, const GArray *references);

/* Whether two estimates, made at different times, differ by more than noise and drift explain. */
gboolean cb_estimates_differ(CbEstimate a, CbEstimate b);

/* The most that a number may be, or the least. */
typedef struct {
    double value;
    gboolean at_least, strict;
} CbBound;

gboolean cb_bound_holds(CbBound bound, double number);

typedef enum { CB_BOUND_KEPT, CB_BOUND_BROKEN, CB_BOUND_UNDECIDED } CbBoundVerdict;

/* Judges an estimate from `n_samples`. Ask after each sample, until it is decided; `last` says that
 * there will be no more. */
CbBoundVerdict cb_bound_judge(CbBound bound, CbEstimate estimate, guint n_samples, gboolean last);

#endif
