/* How many runs it takes to tell a flip from luck. */
#ifndef CUDABISECT_SEARCH_ODDS_H
#define CUDABISECT_SEARCH_ODDS_H

#include "cudabisect/search/search.h"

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

#endif
