#include "cudabisect/search/odds.h"

#include <math.h>

enum {
    ENOUGH_HITS = 10, /* they give a rate to within about a third of itself */
    MAX_FAILING_RUNS = 120,
    MAX_CLEAN_RUNS = 300,
};

/* The accepted chances that a set which does fail is called clean. A pass aims well below what a
 * finding needs, since a bisection tests dozens of sets and any one may be lucky. */
static const double FINDING_RISK = 1e-3;
static const double PASS_RISK = 1e-4;
static const double PROBE_RISK = 0.05;

/* Telling closer rates apart takes hundreds of runs. */
static const double LEAST_RATE_GAP = 1.0 / 3;

static gboolean is_deterministic(CbTally failing)
{
    return failing.hits >= CB_ODDS_STREAK && failing.clean == 0;
}

/* The chance of one more clean run after `streak` of them, by Laplace's rule of succession. Unlike
 * the bare ratio of hits to runs, it allows for how little a few runs say about the rate. */
static double chance_of_clean(CbTally failing, guint streak)
{
    return (failing.clean + streak + 1.0) / (failing.hits + failing.clean + streak + 2.0);
}

static guint runs_for_risk(CbTally failing, double risk)
{
    if (failing.hits == 0)
        return CB_ODDS_BAD_END_RUNS;
    guint runs = 0;
    for (double chance = 1; chance > risk && runs < MAX_CLEAN_RUNS; runs++)
        chance *= chance_of_clean(failing, runs);
    return runs;
}

guint cb_odds_failing_runs(CbTally failing)
{
    guint runs = failing.hits + failing.clean;
    if (failing.clean == 0)
        return MAX(runs, CB_ODDS_STREAK);
    if (failing.hits == 0)
        return MAX(runs, CB_ODDS_BAD_END_RUNS);
    if (failing.hits >= ENOUGH_HITS || runs >= MAX_FAILING_RUNS)
        return runs;
    /* An early rate may be far too low, so trust it for no more than a doubling. */
    guint expected = (ENOUGH_HITS * runs + failing.hits - 1) / failing.hits;
    return MIN(expected, MIN(2 * runs, MAX_FAILING_RUNS));
}

guint cb_odds_clean_runs(CbTally failing)
{
    return runs_for_risk(failing, is_deterministic(failing) ? FINDING_RISK : PASS_RISK);
}

guint cb_odds_probe_runs(CbTally failing)
{
    return is_deterministic(failing) ? 1 : runs_for_risk(failing, PROBE_RISK);
}

double cb_odds_confidence(CbTally failing, guint clean)
{
    double chance = 1;
    for (guint streak = 0; streak < clean; streak++)
        chance *= chance_of_clean(failing, streak);
    return 1 - chance;
}

gboolean cb_odds_convincing(double confidence)
{
    return confidence >= 1 - FINDING_RISK;
}

double cb_odds_rate(CbTally tally)
{
    return tally.hits ? tally.hits / ((double)tally.hits + tally.clean) : 0;
}

static double log_choose(guint n, guint k)
{
    double sum = 0;
    for (guint i = 1; i <= MIN(k, n - k); i++)
        sum += log((n - i + 1.0) / i);
    return sum;
}

double cb_odds_difference(CbTally a, CbTally b)
{
    CbTally often = cb_odds_rate(a) > cb_odds_rate(b) ? a : b;
    guint hits = a.hits + b.hits, clean = a.clean + b.clean, runs = often.hits + often.clean;
    double chance = 0;
    for (guint k = often.hits; k <= MIN(hits, runs); k++)
        chance +=
            exp(log_choose(hits, k) + log_choose(clean, runs - k) - log_choose(hits + clean, runs));
    return MAX(1 - chance, 0);
}

gboolean cb_odds_far_apart(CbTally a, CbTally b)
{
    return a.hits + a.clean > 0 && b.hits + b.clean > 0 &&
           fabs(cb_odds_rate(a) - cb_odds_rate(b)) >= LEAST_RATE_GAP;
}

gboolean cb_odds_differ(CbTally a, CbTally b)
{
    return cb_odds_far_apart(a, b) && cb_odds_convincing(cb_odds_difference(a, b));
}

int cb_odds_classify(CbTally tally, CbTally rarely, CbTally often)
{
    double clean_if_often = chance_of_clean(often, 0), clean_if_rarely = chance_of_clean(rarely, 0);
    double evidence = tally.hits * log((1 - clean_if_often) / (1 - clean_if_rarely)) +
                      tally.clean * log(clean_if_often / clean_if_rarely);
    return (evidence >= -log(FINDING_RISK)) - (evidence <= log(FINDING_RISK));
}
