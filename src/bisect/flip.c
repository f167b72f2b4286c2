/* Joins the pure search to the case runner: ids become trials, and outcomes become tallies. */
#include "internal.h"

/* The number of clean runs that a build counts for, where building again would tell nothing new. */
enum { SETTLED = 1000000 };

enum { RUNS_IN_A_ROW = 5 };

struct CbTrialData {
    CbBisect *bisect;
    const CbSearchSettings *settings;
    CbFlip flip;
    GArray *kept; /* Allocation */
};

typedef struct {
    void *thing;
    GDestroyNotify free_thing;
} Allocation;

gboolean cb_flip_is_certain(const CbFlip *flip)
{
    return !flip->failure || cb_failure_is_of_build(flip->failure) ||
           cb_failure_is(flip->failure, CB_FAILURE_LIMIT);
}

gboolean cb_flip_takes_one_run(const CbFlip *flip)
{
    return flip->by_replays || cb_flip_is_certain(flip);
}

/* A hang is confirmed by waiting, and a failure that comes and goes by runs. */
gboolean cb_flip_may_replay(const CbBisect *bisect, const CbFlip *flip)
{
    return bisect->replay && !cb_flip_is_certain(flip) &&
           !cb_failure_is(flip->failure, CB_FAILURE_TIMEOUT) &&
           !cb_failure_is(flip->failure, CB_FAILURE_ANY) &&
           !cb_runner_is_flaky(bisect->runner, flip->failure);
}

static guint count(const CbOutcome *outcome, const CbFailure *failure)
{
    return cb_failure_is(failure, CB_FAILURE_ANY) && !outcome->built
               ? 0
               : cb_outcome_count(outcome, failure);
}

static const CbFailure *widen(const CbBisect *bisect, const CbFailure *failure)
{
    gboolean of_a_run =
        failure && !cb_failure_is_of_build(failure) && failure->kind != CB_FAILURE_LIMIT;
    return of_a_run && cb_runner_fails_variously(bisect->runner) ? cb_failure_of(CB_FAILURE_ANY)
                                                                 : failure;
}

CbFlip cb_flip_of(const CbBisect *bisect, CbFlipKind kind, const CbFailure *failure,
                  const CbFailure *tolerated)
{
    CbFlip flip = { kind, widen(bisect, failure), widen(bisect, tolerated), FALSE };
    if (flip.tolerated == flip.failure)
        flip.tolerated = NULL;
    return flip;
}

/* For finding what a command needs in order to build. */
static CbTally tally_building(const CbFlip *flip, const CbOutcome *outcome)
{
    if (outcome->built || count(outcome, flip->tolerated))
        return (CbTally){ .clean = SETTLED };
    return (CbTally){ .hits = cb_outcome_failed(outcome) };
}

/* A set that builds, and cannot be run here, is free of a failure to build. But it is no cure if it
 * holds only PTX where the baseline asks for machine code: the driver's compiler has yet to see it.
 */
static CbTally tally_unrun(const CbBisect *bisect, const CbFlip *flip, const CbOutcome *outcome)
{
    const CbOutcome *baseline = bisect->baseline_outcome;
    gboolean ptx_is_enough = baseline && !baseline->machine_code;
    gboolean clean = outcome->built && cb_flip_is_certain(flip) &&
                     (flip->kind == CB_TRIGGER || outcome->machine_code || ptx_is_enough);
    return (CbTally){ .clean = clean ? SETTLED : 0 };
}

/* A limit that needs no run is judged even where there is no GPU. */
static CbTally tally_unrun_limit(const CbFlip *flip, const CbOutcome *outcome)
{
    gboolean needs_run = cb_metric_source(flip->failure->name) == CB_SOURCE_RUN;
    return (CbTally){ .clean = outcome->within_build_limits && !needs_run ? SETTLED : 0 };
}

CbTally cb_flip_count(const CbBisect *bisect, const CbFlip *flip, const CbOutcome *outcome)
{
    if (!flip->failure)
        return tally_building(flip, outcome);
    if (flip->kind == CB_CURE && outcome->built && cb_failure_is_of_build(flip->failure)) {
        g_autoptr(CbOptions) options = cb_options_from_texts(outcome->flags);
        if (cb_cure_objection(bisect, options))
            return (CbTally){ 0 };
    }
    gboolean of_limit = flip->failure->kind == CB_FAILURE_LIMIT;
    if (of_limit && !cb_outcome_judged(outcome))
        return tally_unrun_limit(flip, outcome);
    if (!of_limit && (!cb_outcome_judged(outcome) || (bisect->only_builds && outcome->built)))
        return tally_unrun(bisect, flip, outcome);

    guint hits = count(outcome, flip->failure);
    guint tolerated = count(outcome, flip->tolerated);
    if (tolerated && !outcome->built && !hits)
        return (CbTally){ .clean = SETTLED };
    /* A set that still fails in some other way has cured nothing. */
    if (flip->kind == CB_CURE && !hits && outcome->failures > tolerated)
        return (CbTally){ 0 };
    return (CbTally){ .hits = hits, .clean = outcome->runs - outcome->failures + tolerated };
}

CbTally cb_flip_tally(const CbBisect *bisect, const CbFlip *flip, const CbOutcome *outcome)
{
    CbTally tally = cb_flip_count(bisect, flip, outcome);
    if (!cb_runner_spares(bisect->runner, outcome))
        return tally;
    return (CbTally){ .hits = tally.hits ? MAX(tally.hits, CB_ODDS_STREAK) : 0,
                      .clean = tally.clean ? MAX(tally.clean, CB_ODDS_BAD_END_RUNS) : 0 };
}

void *cb_trial_data_add(CbTrialData *store, void *thing, GDestroyNotify free_thing)
{
    CB_APPEND(store->kept, Allocation, thing, free_thing);
    return thing;
}

static void free_allocation(gpointer data)
{
    const Allocation *kept = data;
    kept->free_thing(kept->thing);
}

static gboolean sample(CbSample *samples, guint n_samples, void *data, GError **error)
{
    CbTrialData *store = data;
    const CbSearchSettings *settings = store->settings;
    CbBisect *bisect = store->bisect;
    CbFlip flip = store->flip;
    guint repeat = bisect->c->repeat;

    g_autofree CbTrial *trials = g_new0(CbTrial, n_samples);
    g_autofree CbSample **asked = g_new(CbSample *, n_samples);
    guint n_trials = 0;
    for (CbSample *next = samples; next < samples + n_samples; next++) {
        CbTrial trial = {
            .runs = next->runs ? MAX(next->runs, repeat) : 0,
            .until = next->until_hit ? flip.failure : NULL,
            .build_only = !flip.failure && next->runs,
        };
        next->tally = (CbTally){ 0 };
        if (settings->prepare(store, next->set, &trial, settings->data)) {
            trials[n_trials] = trial;
            asked[n_trials++] = next;
        }
    }
    gboolean tried = cb_runner_try(bisect->runner, trials, n_trials, error);
    for (guint i = 0; tried && i < n_trials; i++)
        asked[i]->tally = cb_flip_tally(bisect, &flip, trials[i].outcome);
    g_array_set_size(store->kept, 0);
    return tried;
}

/* How many sets to try at once. Sets that may not be needed pay only if they run in parallel. */
static guint useful_width(const CbBisect *bisect, const CbSearchSettings *settings)
{
    const CbCase *c = bisect->c;
    gboolean one_at_a_time = cb_case_traits(c)->builds_as_it_runs && (!c->parallel || c->gpu);
    gboolean hangs = cb_failure_is(settings->failure, CB_FAILURE_TIMEOUT);
    return settings->serial || one_at_a_time || hangs ? 1 : bisect->execution->jobs;
}

CbCauses *cb_bisect_search(CbBisect *bisect, const CbSearchSettings *settings, GError **error)
{
    g_autoptr(GArray) kept = cb_array_new(sizeof(Allocation), free_allocation);
    CbFlip flip = cb_flip_of(bisect, settings->kind, settings->failure, settings->tolerated);
    CbTrialData store = { bisect, settings, flip, kept };
    CbSearch search = {
        .kind = settings->kind,
        .n_ids = settings->n_ids,
        .width = useful_width(bisect, settings),
        .certain = settings->takes_one_run || cb_flip_is_certain(&flip),
        .first = settings->first,
        .sampler = sample,
        .data = &store,
    };
    return cb_search_causes(&search, error);
}

/* Where the failure is a hang, or may be one, each answer depends on the wait. */
static gboolean may_put_aside(const CbBisect *bisect, const CbFlip *flip)
{
    return bisect->puts_aside && !cb_failure_is(flip->failure, CB_FAILURE_TIMEOUT) &&
           !cb_failure_is(flip->failure, CB_FAILURE_ANY);
}

static gboolean apply_changes(CbTrialData *store, const GArray *set, CbTrial *trial, void *changes)
{
    trial->options =
        cb_trial_data_add(store, cb_changes_apply(changes, set), (GDestroyNotify)g_ptr_array_unref);
    trial->may_put_aside = may_put_aside(store->bisect, &store->flip);
    return !cb_space_excludes(store->bisect->space, trial->options);
}

CbCauses *cb_bisect_search_changes(CbBisect *bisect, const CbFlip *flip, const CbChanges *changes,
                                   GError **error)
{
    CbSearchSettings settings = {
        .kind = flip->kind,
        .failure = flip->failure,
        .tolerated = flip->tolerated,
        .n_ids = cb_changes_count(changes),
        .first = !flip->failure,
        .takes_one_run = flip->by_replays,
        .prepare = apply_changes,
        .data = (void *)changes,
    };
    return cb_bisect_search(bisect, &settings, error);
}

gboolean cb_flip_measure(CbBisect *bisect, const CbFlip *flip, CbTrial *trial, GError **error)
{
    while (cb_runner_try(bisect->runner, trial, 1, error)) {
        CbTally tally = cb_flip_tally(bisect, flip, trial->outcome);
        guint wanted = cb_flip_is_certain(flip) ? 1 : cb_odds_failing_runs(tally);
        if (wanted <= trial->runs)
            return TRUE;
        trial->runs = wanted;
    }
    return FALSE;
}

gboolean cb_flip_compare_rates(CbBisect *bisect, const CbFlip *flip, CbTrial *a, CbTrial *b,
                               gboolean *differ, GError **error)
{
    a->until = b->until = NULL;
    for (CbTrial *next = b;;) {
        if (!cb_runner_try(bisect->runner, a, 1, error) ||
            !cb_runner_try(bisect->runner, b, 1, error))
            return FALSE;
        CbTally of_a = cb_flip_tally(bisect, flip, a->outcome);
        CbTally of_b = cb_flip_tally(bisect, flip, b->outcome);
        *differ = cb_odds_differ(of_a, of_b);
        gboolean stuck = next->outcome->runs < next->runs;
        next = a->outcome->runs < b->outcome->runs ? a : b;
        if (*differ || stuck || !cb_odds_far_apart(of_a, of_b) ||
            next->outcome->runs >= CB_ODDS_BAD_END_RUNS)
            return TRUE;
        /* In strict turns, a failure of every second run would all fall on one of them. */
        next->runs = next->outcome->runs + (next == a ? RUNS_IN_A_ROW : 1);
    }
}

/* A trial with a plan or a hook has a short time limit anyway. */
gboolean cb_bisect_may_put_aside(const CbBisect *bisect, const CbFinding *finding,
                                 const CbTrial *trial)
{
    CbFlip flip = cb_flip_of(bisect, finding->kind, finding->failure, NULL);
    return !trial->plan && !trial->alteration && may_put_aside(bisect, &flip);
}

gboolean cb_bisect_test_all(CbBisect *bisect, const CbFinding *finding, CbTrial *trials,
                            guint n_trials, CbReproduced *seen, GError **error)
{
    const CbOutcome *passing = cb_runner_outcome(bisect->runner, finding->passing);
    const CbOutcome *failing = cb_runner_outcome(bisect->runner, finding->failing);
    CbFlip flip = cb_flip_of(bisect, finding->kind, finding->failure, passing->failure);
    flip.by_replays = finding->by_replays;
    guint enough = cb_flip_takes_one_run(&flip)
                       ? 1
                       : cb_odds_clean_runs(cb_flip_tally(bisect, &flip, failing));
    for (guint i = 0; i < n_trials; i++) {
        trials[i].runs = enough;
        trials[i].until = flip.failure;
        trials[i].may_put_aside = cb_bisect_may_put_aside(bisect, finding, &trials[i]);
    }
    if (!cb_runner_try(bisect->runner, trials, n_trials, error))
        return FALSE;
    for (guint i = 0; i < n_trials; i++) {
        CbTally tally = cb_flip_tally(bisect, &flip, trials[i].outcome);
        if (tally.hits)
            seen[i] = CB_REPRODUCED;
        else
            seen[i] = tally.clean >= enough ? CB_NOT_REPRODUCED : CB_INCONCLUSIVE;
    }
    return TRUE;
}
