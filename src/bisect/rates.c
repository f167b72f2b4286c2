/* Changes that flip no verdict, but make the baseline's failure much more or less frequent. */
#include "internal.h"

enum {
    STEADY_RUNS = 5,     /* a failure of 1 run in 4 fills these once in 1,000 times */
    STEADY_TIMEOUTS = 3, /* and one of 1 in 10 these, each of which takes the whole time limit */
    FEW_SETS = 2,        /* so few that each gets as many runs as the baseline */
    FRESH_RUNS = 10      /* of each side, in each round of a confirmation */
};

static const double RARE = 0.25;

/* A search between the baseline and one set whose rate differs from it. */
typedef struct {
    CbBisect *bisect;
    CbFlip flip;
    const CbChanges *changes;
    CbTally rarely, often; /* of the two ends */
} RateSearch;

/* Runs a set until it can be told which end it resembles. The search then sees a set that fails
 * often as one that fails, and a set that fails rarely as one that passes. */
static gboolean classify(const RateSearch *search, CbSample *sample, GError **error)
{
    CbBisect *bisect = search->bisect;
    g_autoptr(CbOptions) options = cb_changes_apply(search->changes, sample->set);
    sample->tally = (CbTally){ 0 };
    if (cb_space_excludes(bisect->space, options))
        return TRUE;
    for (guint runs = 1; runs <= CB_ODDS_BAD_END_RUNS; runs++) {
        const CbOutcome *outcome = cb_bisect_try(bisect, options, runs, error);
        if (!outcome)
            return FALSE;
        CbTally tally = cb_flip_tally(bisect, &search->flip, outcome);
        int side = cb_odds_classify(tally, search->rarely, search->often);
        sample->tally = (CbTally){ .hits = side > 0, .clean = side < 0 };
        if (side != 0 || tally.hits + tally.clean == 0)
            break;
    }
    return TRUE;
}

static gboolean classify_all(CbSample *samples, guint n_samples, void *search, GError **error)
{
    for (guint i = 0; i < n_samples; i++)
        if (!classify(search, &samples[i], error))
            return FALSE;
    return TRUE;
}

/* Makes `count` more runs of a plain build of `options`, and adds them to `fresh`. */
static const CbOutcome *run_without_cache(const RateSearch *search, const CbOptions *options,
                                          guint count, CbTally *fresh, GError **error)
{
    CbBisect *bisect = search->bisect;
    const CbOutcome *outcome = cb_bisect_try(bisect, options, 0, error);
    if (!outcome)
        return NULL;
    CbTally before = cb_flip_count(bisect, &search->flip, outcome);
    CbTrial trial = { .options = options, .runs = outcome->runs + count, .no_cache = TRUE };
    if (!cb_runner_try(bisect->runner, &trial, 1, error))
        return NULL;
    /* Earlier runs are forgotten if they were of a build that the cache got wrong. */
    CbTally after = cb_flip_count(bisect, &search->flip, outcome);
    fresh->hits += after.hits - MIN(before.hits, after.hits);
    fresh->clean += after.clean - MIN(before.clean, after.clean);
    return outcome;
}

static void note_rarer(CbBisect *bisect, const CbOptions *options, const CbOutcome *changed,
                       const CbOutcome *baseline)
{
    g_autofree char *flags = cb_bisect_describe(options);
    cb_conclusion_note(bisect->conclusion,
                       "With %s it fails less often, in %u of %u runs against %u of %u; that is no "
                       "cure.",
                       flags, changed->failures, changed->runs, baseline->failures, baseline->runs);
}

/* Only new runs count: of many sets, some differ in the search's runs by chance. With no `cause`,
 * it is all of the changes that are tried, and they are at most suspects. */
static gboolean confirm(const RateSearch *search, CbFlipKind kind, const GArray *cause,
                        GError **error)
{
    CbBisect *bisect = search->bisect;
    g_autoptr(CbOptions) options = cb_changes_apply(search->changes, cause);
    const CbOutcome *baseline = NULL, *changed = NULL;
    CbTally without = { 0 }, with = { 0 };
    for (guint runs = 0; runs < CB_ODDS_BAD_END_RUNS && !cb_odds_differ(without, with);
         runs += FRESH_RUNS) {
        baseline = run_without_cache(search, bisect->baseline, FRESH_RUNS, &without, error);
        changed = baseline ? run_without_cache(search, options, FRESH_RUNS, &with, error) : NULL;
        if (!changed)
            return FALSE;
        if (!cb_odds_far_apart(without, with))
            return TRUE;
    }
    gboolean more_often = cb_odds_rate(with) > cb_odds_rate(without);
    gboolean stands =
        cause && changed && cb_odds_differ(without, with) && more_often == (kind == CB_TRIGGER);
    if (stands && kind == CB_CURE) {
        note_rarer(bisect, options, changed, baseline);
        return TRUE;
    }
    if (stands && !cb_control_check(bisect, &search->flip, options, &stands, error))
        return FALSE;
    if (!stands) {
        cb_bisect_add_suspects(bisect, search->changes, cause);
        return TRUE;
    }

    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, options);
    const CbFailure *failure =
        cb_outcome_count(changed, baseline->failure) ? baseline->failure : changed->failure;
    CbFinding *finding = cb_finding_new(CB_TRIGGER, failure);
    finding->passing = baseline->id;
    finding->failing = changed->id;
    finding->confirmed = finding->ran = TRUE;
    finding->confidence = cb_odds_difference(without, with);
    cb_confirm_name_options(bisect, changes, finding);
    cb_announce_finding(bisect, finding);
    g_ptr_array_add(bisect->conclusion->findings, finding);
    return TRUE;
}

/* Finds and confirms the fewest changes by which `options` differ in rate from the baseline, and
 * adds them to `known` (CbChanges). */
static gboolean search_set(CbBisect *bisect, const CbFlip *flip, const CbTrial *baseline,
                           const CbTrial *set, GPtrArray *known, GError **error)
{
    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, set->options);
    CbTally from = cb_flip_tally(bisect, flip, baseline->outcome);
    CbTally to = cb_flip_tally(bisect, flip, set->outcome);
    gboolean more_often = cb_odds_rate(to) > cb_odds_rate(from);
    RateSearch rates = { bisect, *flip, changes, more_often ? from : to, more_often ? to : from };
    CbSearch search = { .kind = more_often ? CB_TRIGGER : CB_CURE,
                        .n_ids = cb_changes_count(changes),
                        .certain = TRUE,
                        .sampler = classify_all,
                        .data = &rates };
    g_autoptr(CbCauses) causes = cb_search_causes(&search, error);
    if (!causes)
        return FALSE;
    if (!causes->causes->len) /* Its parts could not be told apart, or it was luck. */
        return confirm(&rates, search.kind, NULL, error);
    for (guint i = 0; i < causes->causes->len && !bisect->conclusion->test_at_fault; i++) {
        g_autoptr(CbOptions) options = cb_changes_apply(changes, causes->causes->pdata[i]);
        g_ptr_array_add(known, cb_changes_new(bisect->baseline, options));
        if (!confirm(&rates, search.kind, causes->causes->pdata[i], error))
            return FALSE;
    }
    cb_conclusion_tidy(bisect->conclusion);
    return TRUE;
}

static gboolean holds_any(const CbBisect *bisect, const CbOptions *options, const GPtrArray *known)
{
    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, options);
    CB_FOR_EACH (const CbChanges, cause, known)
        if (cb_changes_within(cause, changes))
            return TRUE;
    return FALSE;
}

/* The sets (CbOptions) among `ids`, other than the baseline, that have shown the failure. */
static GPtrArray *list_failing(const CbBisect *bisect, const CbFlip *flip, const GArray *ids,
                               const CbOutcome *baseline)
{
    GPtrArray *sets = cb_bisect_new_sets();
    CB_FOR_EACH_STRUCT (const guint, id, ids) {
        const CbOutcome *outcome = cb_runner_outcome(bisect->runner, *id);
        if (outcome != baseline && cb_flip_tally(bisect, flip, outcome).hits > 0)
            g_ptr_array_add(sets, cb_runner_options(bisect->runner, outcome->id));
    }
    return sets;
}

static gboolean has_cure(const CbConclusion *conclusion)
{
    CB_FOR_EACH (const CbFinding, finding, conclusion->findings)
        if (finding->kind == CB_CURE)
            return TRUE;
    return FALSE;
}

gboolean cb_rates_repeat_baseline(CbBisect *bisect, GError **error)
{
    CbFlip flip = cb_flip_of(bisect, CB_TRIGGER, bisect->baseline_outcome->failure, NULL);
    CbTrial trial = { .options = bisect->baseline,
                      .runs = STEADY_RUNS,
                      .until = cb_failure_of(CB_FAILURE_TIMEOUT) };
    return bisect->replay || cb_flip_is_certain(&flip) ||
           cb_runner_try(bisect->runner, &trial, 1, error);
}

gboolean cb_rates_examine(CbBisect *bisect, const GArray *ids, GError **error)
{
    CbTrial baseline = { .options = bisect->baseline };
    if (!cb_runner_try(bisect->runner, &baseline, 1, error))
        return FALSE;
    CbFlip flip = cb_flip_of(bisect, CB_TRIGGER, baseline.outcome->failure, NULL);
    /* Where there is a cure, only a failure that is rare as it is has more to tell. */
    double rate = cb_odds_rate(cb_flip_tally(bisect, &flip, baseline.outcome));
    if (cb_flip_is_certain(&flip) || (has_cure(bisect->conclusion) && rate >= RARE))
        return TRUE;

    g_autoptr(GPtrArray) sets = list_failing(bisect, &flip, ids, baseline.outcome);
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func((GDestroyNotify)cb_changes_free);
    gboolean hangs = cb_outcome_count(baseline.outcome, cb_failure_of(CB_FAILURE_TIMEOUT)) > 0;
    baseline.runs = hangs ? STEADY_TIMEOUTS : STEADY_RUNS;
    guint runs_of_each = sets->len <= FEW_SETS ? baseline.runs : 1;
    for (guint i = 0; i < sets->len && !bisect->conclusion->test_at_fault; i++) {
        CbTrial set = { .options = sets->pdata[i], .runs = runs_of_each };
        gboolean differ = FALSE;
        if (!holds_any(bisect, set.options, known) &&
            !cb_flip_compare_rates(bisect, &flip, &baseline, &set, &differ, error))
            return FALSE;
        if (differ && !search_set(bisect, &flip, &baseline, &set, known, error))
            return FALSE;
    }
    return TRUE;
}
