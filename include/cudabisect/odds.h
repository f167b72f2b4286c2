/* How many runs it takes to tell a flip from luck. */
#ifndef CUDABISECT_ODDS_H
#define CUDABISECT_ODDS_H

#include "cudabisect/search.h"

enum {
    CB_ODDS_STREAK = 8,   /* failures in a row that make a failure deterministic */
    CB_ODDS_PATIENCE = 30 /* runs that an end which the user called bad gets to fail */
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

#endif
