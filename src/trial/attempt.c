/* The work on one set of options: takes as many steps as were asked for, and records them. */
#include "cudabisect/odds.h"
#include "step.h"

/* What a copy of a project takes up on the rack, where a single program takes 1. */
enum { PROJECT_WEIGHT = 32 };

static gboolean is_stale(const CbSubject *subject, const CbLedgerEntry *entry)
{
    return entry->staged && cb_subject_distrusts_cache(subject);
}

static gboolean has_seen(const CbOutcome *outcome, const char *until)
{
    return until && (*until ? cb_outcome_count(outcome, until) : outcome->failures) > 0;
}

static gboolean wants_more(const CbSubject *subject, const CbLedgerEntry *entry,
                           const CbTrial *trial)
{
    const CbOutcome *outcome = entry->outcome;
    if (entry->broken || outcome->verdict == CB_VERDICT_INVALID ||
        outcome->verdict == CB_VERDICT_SKIPPED)
        return FALSE;
    if (trial->build_only || subject->lab->settings.build_only)
        return !outcome->built && (trial->runs || trial->build_only);
    return outcome->runs < trial->runs && !has_seen(outcome, trial->until);
}

gboolean cb_attempt_needed(const CbSubject *subject, const CbLedgerEntry *entry,
                           const CbTrial *trial)
{
    return trial->afresh || trial->patient || (trial->runs && is_stale(subject, entry)) ||
           wants_more(subject, entry, trial);
}

static void forget_runs(CbOutcome *outcome)
{
    outcome->verdict = CB_VERDICT_PENDING;
    outcome->runs = outcome->failures = 0;
    outcome->signature = outcome->reason = outcome->detail = outcome->log = NULL;
    outcome->built = outcome->no_image = FALSE;
    g_clear_pointer(&outcome->other_signatures, g_hash_table_unref);
}

static gboolean store_outcome(const CbAttempt *attempt, GError **error)
{
    const CbSubject *subject = attempt->subject;
    return !attempt->entry->own ||
           cb_journal_put_outcome(subject->lab->settings.journal, subject->c->name,
                                  attempt->outcome, error);
}

static gboolean record(CbAttempt *attempt, const CbTaken *step, GError **error)
{
    CbOutcome *outcome = attempt->outcome;
    const CbJudgement *judgement = &step->judgement;
    if (!outcome->log)
        outcome->log = step->log;
    if (!judgement->reason) {
        if (judgement->signature && !outcome->failures) {
            outcome->detail = judgement->detail;
            g_atomic_int_inc(&attempt->subject->lab->failed);
        }
        outcome->reason = NULL;
        cb_outcome_add_run(outcome, judgement->signature);
        if (attempt->entry->own && outcome->built && outcome->other_signatures)
            g_atomic_int_set(&attempt->subject->fails_variously, TRUE);
    } else if (!outcome->runs) {
        outcome->verdict = step->invalid ? CB_VERDICT_INVALID : CB_VERDICT_SKIPPED;
        outcome->reason = judgement->reason;
        outcome->no_image = judgement->no_image != FALSE;
    }

    g_autofree char *flags = g_strjoinv(" ", (char **)outcome->flags);
    const char *result = judgement->reason ? judgement->reason : judgement->signature;
    g_info("%s [%s]%s: %s", attempt->subject->c->name, flags,
           attempt->entry->own ? "" : ", altered", result ? result : "pass");
    return store_outcome(attempt, error);
}

/* What all of the cache's runs came to; "" if they passed or only built; NULL if they differed. */
static const char *unanimous_result(const CbOutcome *outcome)
{
    if (!outcome->failures)
        return outcome->built ? "" : NULL;
    return cb_outcome_count(outcome, outcome->signature) == outcome->runs ? outcome->signature
                                                                          : NULL;
}

static gboolean agrees(const CbTaken *step, const char *result)
{
    const CbJudgement *judgement = &step->judgement;
    if (judgement->reason) /* Unless the cache could not even build it, this says nothing. */
        return !cb_build_owns_signature(result);
    return g_str_equal(judgement->signature ? judgement->signature : "", result);
}

static gboolean distrust_cache(CbAttempt *attempt, const char *cached, GError **error)
{
    CbSubject *subject = attempt->subject;
    g_atomic_int_set(&subject->distrusts_cache, TRUE);
    g_autofree char *note = g_strdup_printf(
        "THE BUILD CACHE AND PLAIN NVCC DISAGREE on '%s': from the cache it %s%s, but not from "
        "nvcc. Case %s is judged by plain nvcc alone. Please report this; --no-cache avoids it.",
        attempt->outcome->command, *cached ? "gives " : "passes", cached, subject->c->name);
    g_warning("%s", note);
    forget_runs(attempt->outcome);
    attempt->outcome->built = !attempt->entry->broken;
    return cb_journal_add_note(subject->lab->settings.journal, note, error);
}

/* The first steps on a plain build. One run that contradicts the cache's may be chance; a streak of
 * them is not. */
static gboolean cross_check(CbAttempt *attempt, const char *cached, CbTaken *step, GError **error)
{
    CbTaken steps[CB_ODDS_STREAK];
    guint taken = 0;
    do {
        if (!cb_step_take(attempt, step, error))
            return FALSE;
        steps[taken++] = *step;
    } while (!agrees(step, cached) && !step->final && taken < G_N_ELEMENTS(steps));

    /* Output that differs between any two builds says nothing against the cache. */
    gboolean about_output = g_str_equal(cached, CB_SIGNATURE_OUTPUT) ||
                            g_strcmp0(step->judgement.signature, CB_SIGNATURE_OUTPUT) == 0;
    gboolean excused = about_output && cb_subject_instability(attempt->subject);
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
    if (trial->build_only && !attempt->subject->lab->settings.build_only) {
        if (!attempt->piece && !cb_step_build(attempt, error))
            return FALSE;
        if (attempt->outcome->built) {
            cb_step_observe(attempt, NULL);
            return store_outcome(attempt, error);
        }
    }

    CbTaken step = { 0 };
    gboolean owed = TRUE;
    if (trial->afresh && !entry->rebuilt) {
        const char *cached = entry->staged ? unanimous_result(attempt->outcome) : NULL;
        entry->rebuilt = TRUE;
        g_clear_pointer(&attempt->piece, cb_workpiece_free);
        if (cached && !cross_check(attempt, cached, &step, error))
            return FALSE;
        owed = !cached;
    }
    for (; owed || (!step.final && wants_more(attempt->subject, entry, trial)); owed = FALSE) {
        if (!cb_step_take(attempt, &step, error) || !record(attempt, &step, error))
            return FALSE;
        attempt->patient = FALSE;
    }
    return TRUE;
}

gboolean cb_attempt_make(CbJob *job, GError **error)
{
    CbSubject *subject = job->subject;
    CbLedgerEntry *entry = job->entry;
    CbAttempt attempt = {
        .job = job,
        .subject = subject,
        .entry = entry,
        .outcome = entry->outcome,
        .piece = cb_rack_take(subject->lab->rack, entry),
        .patient = job->trial.patient,
    };
    if (is_stale(subject, entry)) {
        g_clear_pointer(&attempt.piece, cb_workpiece_free);
        forget_runs(entry->outcome);
    }
    gboolean satisfied = satisfy(&attempt, error);

    if (satisfied && attempt.piece && cb_step_can_run(&attempt))
        cb_rack_put(subject->lab->rack, entry, attempt.piece,
                    subject->c->project ? PROJECT_WEIGHT : 1);
    else if (attempt.piece)
        cb_workpiece_free(attempt.piece);
    return satisfied;
}
