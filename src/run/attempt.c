/* The work on one set of options: takes as many steps as were asked for, and records them. */
#include "cudabisect/search/odds.h"
#include "step.h"

/* What a copy of a project takes up on the rack, where a single program takes 1. */
enum { PROJECT_WEIGHT = 32 };

static gboolean is_stale(const CbCaseRunner *runner, const CbLedgerEntry *entry)
{
    return entry->staged && cb_runner_distrusts_cache(runner);
}

static gboolean wants_more(const CbCaseRunner *runner, const CbLedgerEntry *entry,
                           const CbTrial *trial)
{
    const CbOutcome *outcome = entry->outcome;
    if (entry->broken || outcome->verdict == CB_VERDICT_INVALID ||
        outcome->verdict == CB_VERDICT_SKIPPED)
        return FALSE;
    if (trial->build_only || runner->executor->settings.build_only)
        return !outcome->built && (trial->runs || trial->build_only);
    return outcome->runs < trial->runs && !cb_outcome_count(outcome, trial->until);
}

gboolean cb_attempt_needed(const CbCaseRunner *runner, const CbLedgerEntry *entry,
                           const CbTrial *trial)
{
    return trial->no_cache || trial->retry_alone || (trial->runs && is_stale(runner, entry)) ||
           wants_more(runner, entry, trial);
}

static void forget_runs(CbOutcome *outcome)
{
    outcome->verdict = CB_VERDICT_PENDING;
    outcome->runs = outcome->failures = 0;
    outcome->failure = NULL;
    outcome->reason = outcome->detail = outcome->log = NULL;
    outcome->built = outcome->no_image = FALSE;
    g_clear_pointer(&outcome->other_failures, g_hash_table_unref);
    g_clear_pointer(&outcome->metrics, g_hash_table_unref);
}

static gboolean store_outcome(const CbAttempt *attempt, GError **error)
{
    const CbCaseRunner *runner = attempt->runner;
    return !attempt->entry->own || cb_journal_put_outcome(runner->executor->settings.journal,
                                                          runner->c->name, attempt->outcome, error);
}

static gboolean record(CbAttempt *attempt, const CbTaken *step, GError **error)
{
    CbOutcome *outcome = attempt->outcome;
    const CbJudgement *judgement = &step->judgement;
    if (!outcome->log)
        outcome->log = step->log;
    if (!judgement->reason) {
        if (judgement->failure && !outcome->failures) {
            outcome->detail = judgement->detail;
            g_atomic_int_inc(&attempt->runner->executor->failed);
        }
        outcome->reason = NULL;
        cb_outcome_add_run(outcome, judgement->failure);
        if (attempt->entry->own && outcome->built && outcome->other_failures)
            g_atomic_int_set(&attempt->runner->fails_variously, TRUE);
    } else if (!outcome->runs) {
        outcome->verdict = step->invalid ? CB_VERDICT_INVALID : CB_VERDICT_SKIPPED;
        outcome->reason = judgement->reason;
        outcome->no_image = judgement->no_image != FALSE;
    }

    g_autofree char *flags = g_strjoinv(" ", (char **)outcome->flags);
    const char *result =
        judgement->reason ? judgement->reason : cb_failure_signature(judgement->failure);
    g_info("%s [%s]%s: %s", attempt->runner->c->name, flags, attempt->entry->own ? "" : ", altered",
           result ? result : "pass");
    return store_outcome(attempt, error);
}

/* Whether its runs all failed alike or all passed, or it was only built. */
static gboolean is_unanimous(const CbOutcome *outcome)
{
    return outcome->failures ? cb_outcome_count(outcome, outcome->failure) == outcome->runs
                             : outcome->built;
}

static gboolean agrees(const CbTaken *step, const CbFailure *result)
{
    const CbJudgement *judgement = &step->judgement;
    if (judgement->reason) /* Unless the cache could not even build it, this says nothing. */
        return !cb_failure_is_of_build(result);
    return judgement->failure == result;
}

static gboolean distrust_cache(CbAttempt *attempt, const CbFailure *cached, GError **error)
{
    CbCaseRunner *runner = attempt->runner;
    g_atomic_int_set(&runner->distrusts_cache, TRUE);
    g_autofree char *note = g_strdup_printf(
        "THE BUILD CACHE AND PLAIN NVCC DISAGREE on '%s': from the cache it %s%s, but not from "
        "nvcc. Case %s is judged by plain nvcc alone. Please report this; --no-cache avoids it.",
        attempt->outcome->command, cached ? "gives " : "passes", cached ? cached->signature : "",
        runner->c->name);
    g_warning("%s", note);
    forget_runs(attempt->outcome);
    attempt->outcome->built = !attempt->entry->broken;
    return cb_journal_add_note(runner->executor->settings.journal, note, error);
}

/* The first steps on a plain build. One run that contradicts the cache's may be chance; a streak of
 * them is not. */
static gboolean cross_check(CbAttempt *attempt, const CbFailure *cached, CbTaken *step,
                            GError **error)
{
    CbTaken steps[CB_ODDS_STREAK];
    guint taken = 0;
    do {
        if (!cb_step_take(attempt, step, error))
            return FALSE;
        steps[taken++] = *step;
    } while (!agrees(step, cached) && !step->final && taken < G_N_ELEMENTS(steps));

    /* Output that differs between any two builds says nothing against the cache. */
    gboolean about_output = cb_failure_is(cached, CB_FAILURE_OUTPUT) ||
                            cb_failure_is(step->judgement.failure, CB_FAILURE_OUTPUT);
    gboolean excused = about_output && cb_runner_instability(attempt->runner);
    if (!agrees(step, cached) && !excused && !distrust_cache(attempt, cached, error))
        return FALSE;
    for (guint i = 0; i < taken; i++)
        if (!record(attempt, &steps[i], error))
            return FALSE;
    return TRUE;
}

static gboolean satisfy(CbAttempt *attempt, GError **error)
{
    CbLedgerEntry *entry = attempt->entry;
    const CbTrial *trial = &attempt->job->trial;
    if (trial->build_only && !attempt->runner->executor->settings.build_only) {
        if (!attempt->piece && !cb_step_build(attempt, error))
            return FALSE;
        if (attempt->outcome->built) {
            cb_step_observe(attempt, NULL);
            return store_outcome(attempt, error);
        }
    }

    CbTaken step = { 0 };
    gboolean owed = TRUE;
    if (trial->no_cache && !entry->rebuilt) {
        gboolean checks = entry->staged && is_unanimous(attempt->outcome);
        entry->rebuilt = TRUE;
        g_clear_pointer(&attempt->piece, cb_workpiece_free);
        if (checks && !cross_check(attempt, attempt->outcome->failure, &step, error))
            return FALSE;
        owed = !checks;
    }
    for (; owed || (!step.final && wants_more(attempt->runner, entry, trial)); owed = FALSE) {
        if (!cb_step_take(attempt, &step, error) || !record(attempt, &step, error))
            return FALSE;
        attempt->retry_alone = FALSE;
    }
    return TRUE;
}

gboolean cb_attempt_make(CbJob *job, GError **error)
{
    CbCaseRunner *runner = job->runner;
    CbLedgerEntry *entry = job->entry;
    CbAttempt attempt = {
        .job = job,
        .runner = runner,
        .entry = entry,
        .outcome = entry->outcome,
        .piece = cb_rack_take(runner->executor->rack, entry),
        .retry_alone = job->trial.retry_alone,
    };
    if (is_stale(runner, entry)) {
        g_clear_pointer(&attempt.piece, cb_workpiece_free);
        forget_runs(entry->outcome);
    }
    gboolean satisfied = satisfy(&attempt, error);

    if (satisfied && attempt.piece && cb_step_can_run(&attempt))
        cb_rack_put(runner->executor->rack, entry, attempt.piece,
                    cb_case_traits(runner->c)->copies_tree ? PROJECT_WEIGHT : 1);
    else if (attempt.piece)
        cb_workpiece_free(attempt.piece);
    return satisfied;
}
