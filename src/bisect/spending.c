#include "cudabisect/base/activity.h"
#include "internal.h"

#include <math.h>

enum {
    /* Beyond its sets, a search builds the control, and both sides with plain nvcc. */
    CONFIRMING_BUILDS = 3,
    EXPLAINING_BUILDS = 3,
    EXPLAINING_RUNS = 6,
    /* With partial builds, the search and its experiments take about as long as this many compiles
     * of the launched sources. Five applications took 3 to 7, on four cores or more. */
    DEVICE_COMPILES = 6,
    REPLAYED_SIDE_RUNS = 2, /* of each side, where replays rule out luck */

    /* Further answers are not worth runs of this long in all, or builds of this long each. */
    DEAR_RUNS_S = 300,
    DEAR_BUILD_S = 120,

    WAIT_FOR_FAILURE_S = 30,
    FEWEST_RUNS_TO_FAIL = 3,
};

/* The accepted chance that a note understates what its runs may have missed. */
static const double MISS_RISK = 0.05;

static gboolean has_budget(const CbBisect *bisect)
{
    return bisect->execution->budget.seconds > 0 || bisect->execution->budget.runs > 0;
}

/* Without a failure, there is nothing else to spend a budget on. */
guint cb_spending_runs_to_fail(const CbBisect *bisect, const CbOutcome *outcome)
{
    double runs = WAIT_FOR_FAILURE_S / cb_outcome_run_seconds(outcome);
    return has_budget(bisect) ? G_MAXUINT : (guint)CLAMP(runs, FEWEST_RUNS_TO_FAIL, CB_ODDS_STREAK);
}

static guint estimate_runs(const CbBisect *bisect, double run_s, guint n_sets)
{
    guint share = bisect->replay ? REPLAYED_SIDE_RUNS : cb_runner_share(bisect->runner, run_s);
    guint clean = cb_odds_clean_runs((CbTally){ .hits = CB_ODDS_STREAK });
    return n_sets + MIN(share, CB_ODDS_STREAK) + MIN(share, 2 * clean) +
           (bisect->explains ? EXPLAINING_RUNS : 0);
}

static void estimate_first(CbBisect *bisect, const CbOutcome *first, guint n_sets)
{
    const CbCaseTraits *traits = cb_case_traits(bisect->c);
    double build_s = cb_runner_build_seconds(bisect->runner), run_s = cb_outcome_run_seconds(first);
    /* With no build yet, it was resumed. A hang says nothing of the other runs. */
    if (bisect->has_estimated || build_s <= 0 || cb_failure_is(first->failure, CB_FAILURE_TIMEOUT))
        return;
    bisect->has_estimated = TRUE;
    gboolean is_partial = cb_bisect_is_partial(bisect, bisect->baseline);
    if (is_partial && bisect->replay) /* All sets but the two ends are tried by replays. */
        n_sets = 2;
    guint builds = n_sets + CONFIRMING_BUILDS + (bisect->explains ? EXPLAINING_BUILDS : 0);
    guint runs = run_s > 0 ? estimate_runs(bisect, run_s, n_sets) : 0;
    /* One call of nvcc keeps about one core busy, and a project's build all of them. */
    double rounds = traits->has_loose_sources
                        ? MAX((double)builds / bisect->execution->jobs, CONFIRMING_BUILDS)
                        : builds;
    if (is_partial)
        rounds = 1;
    g_autofree char *build = cb_duration_text(build_s);
    g_autofree char *run = cb_duration_text(MAX(run_s, 0.01));
    double whole_s = rounds * build_s + runs * run_s;
    bisect->estimate_s = is_partial && runs ? whole_s : 0;
    g_autofree char *whole = cb_duration_text(ceil(whole_s));
    const char *name = bisect->c->name;
    if (is_partial && runs)
        g_message("%s: one run took %s. Estimate: about %u runs, in %s, and %d compiles of the "
                  "launched files",
                  name, run, runs, whole, DEVICE_COMPILES);
    else if (traits->builds_as_it_runs && runs)
        g_message("%s: one run took %s. Estimate: about %u runs, in %s", name, run, runs, whole);
    else if (runs)
        g_message(
            "%s: one build took %s and one run %s. Estimate: about %u builds and %u runs, in %s",
            name, build, run, builds, runs, whole);
    else if (!traits->builds_as_it_runs && !traits->is_existing_build)
        g_message("%s: one build took %s. Estimate: about %u builds, in %s", name, build, builds,
                  whole);
}

void cb_spending_estimate(CbBisect *bisect, const CbOutcome *first, guint n_sets)
{
    estimate_first(bisect, first, n_sets);
    double compile_s = cb_builder_device_code_seconds(bisect->builder, bisect->c);
    if (bisect->estimate_s <= 0 || compile_s <= 0)
        return;
    g_autofree char *compile = cb_duration_text(MAX(compile_s, 0.01));
    g_autofree char *whole =
        cb_duration_text(ceil(bisect->estimate_s + DEVICE_COMPILES * compile_s));
    g_message("%s: compiling the launched files took %s. Estimate: %s in all", bisect->c->name,
              compile, whole);
    bisect->estimate_s = 0;
}

gboolean cb_spending_leaves_out(CbBisect *bisect, guint n_sets)
{
    double run_s = cb_outcome_run_seconds(bisect->baseline_outcome);
    gboolean is_dear = n_sets * run_s > DEAR_RUNS_S ||
                       cb_runner_build_seconds(bisect->runner) > DEAR_BUILD_S ||
                       cb_runner_has_hung(bisect->runner, bisect->baseline);
    /* An explanation matters more than further flags. With none to come, a budget is for them. */
    gboolean leaves_out = is_dear && !has_budget(bisect);
    if (bisect->explains)
        leaves_out |= has_budget(bisect) || cb_runner_share(bisect->runner, run_s) < n_sets;
    if (!leaves_out || !cb_bisect_is_answered(bisect))
        return FALSE;
    cb_conclusion_note(bisect->conclusion,
                       "To save time, the rest of the catalogue was not tried, so other flags may "
                       "matter too. 'cudabisect bisect' with a --budget tries them.");
    return TRUE;
}

gboolean cb_spending_leaves_out_parts(CbBisect *bisect, const CbFinding *finding)
{
    const CbOutcome *failing = cb_runner_outcome(bisect->runner, finding->failing);
    const CbFinding *first = bisect->conclusion->findings->pdata[0];
    gboolean is_further_cure =
        finding != first && finding->kind == CB_CURE && first->kind == CB_CURE;
    gboolean is_dear = has_budget(bisect) && cb_runner_spares(bisect->runner, failing);
    if (!bisect->explains || !(is_further_cure || is_dear))
        return FALSE;
    g_autofree char *change = cb_finding_describe_change(finding);
    cb_conclusion_note(bisect->conclusion,
                       "To leave runs for the explanation, the parts of %s were not tried alone.",
                       change);
    return TRUE;
}

static void note_spared(CbBisect *bisect)
{
    guint runs = cb_runner_fewest_spared(bisect->runner);
    if (runs == 0 || (runs >= CB_ODDS_STREAK && bisect->conclusion->findings->len > 0))
        return;
    cb_conclusion_note(bisect->conclusion,
                       "To save time, some sets got only %u runs, which all ended alike. That "
                       "cannot rule out another ending in up to %.0f%% of runs, as from a race. A "
                       "large --budget or --max-runs buys more.",
                       runs, 100 * (1 - pow(MISS_RISK, 1.0 / runs)));
}

static void note_time_limit(CbBisect *bisect)
{
    CbRunsSeen seen = cb_runner_runs_seen(bisect->runner);
    gboolean timed_out = FALSE;
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++)
        timed_out |= cb_outcome_count(cb_runner_outcome(bisect->runner, id),
                                      cb_failure_of(CB_FAILURE_TIMEOUT)) > 0;
    if (!timed_out || !seen.sets_limits)
        return;
    g_autofree char *longest = cb_duration_text(seen.longest_s);
    g_autofree char *limit = cb_duration_text(cb_runner_time_limit(bisect->runner, NULL));
    cb_conclusion_note(
        bisect->conclusion,
        "A run was taken to hang after %s, %s%s. If it is only slow, give --timeout.", limit,
        seen.any_passed ? "since none that ended took over " : "though none had passed",
        seen.any_passed ? longest : "");
}

void cb_spending_note(CbBisect *bisect)
{
    note_spared(bisect);
    note_time_limit(bisect);
}
