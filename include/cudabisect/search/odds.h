/* How many runs rule out luck or noise. */
#ifndef CUDABISECT_SEARCH_ODDS_H
#define CUDABISECT_SEARCH_ODDS_H

#include "cudabisect/search/search.h"

/* ---- odds.c: How many runs it takes to tell a flip from luck. */

enum {
    CB_ODDS_STREAK = 8,       /* failures in a row that make a failure deterministic */
    CB_ODDS_BAD_END_RUNS = 30 /* runs in which the side given as --bad must fail */
};

/* How many runs in all the failing side needs before its rate is known well enough. Ask again
 * after making them: the answer depends on what they show. */
guint cb_odds_failing_runs(CbTally failing);

/* How many clean runs, with no hit, rule out that a set fails as the failing side does. There is a
 * limit, so for a very rare failure they are not convincing. */
guint cb_odds_clean_runs(CbTally failing);

/* The same for a step of a search, where a mistake costs time but comes to light later. */
guint cb_odds_probe_runs(CbTally failing);

/* The probability that a set which fails as the failing side does would not have been clean
 * `clean` times in a row. */
double cb_odds_confidence(CbTally failing, guint clean);

/* Whether `confidence` is enough to report a finding. */
gboolean cb_odds_convincing(double confidence);

/* The share of the runs that were hits; 0 if there were none. */
double cb_odds_rate(CbTally tally);

/* The probability that two sets which fail equally often would be less far apart than these, by
 * Fisher's exact test in the direction in which they differ. */
double cb_odds_difference(CbTally a, CbTally b);

/* Whether the rates are a third or more apart; and whether they are so by more than luck. */
gboolean cb_odds_far_apart(CbTally a, CbTally b);
gboolean cb_odds_differ(CbTally a, CbTally b);

/* Which of two rates `tally` has, given that it has one of them: 1 for that of `often`, -1 for that
 * of `rarely`, and 0 if it takes more runs to tell. */
int cb_odds_classify(CbTally tally, CbTally rarely, CbTally often);

/* ---- samples.c: What noisy samples say about a number, and whether they rule out that it keeps a
 * bound. */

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
