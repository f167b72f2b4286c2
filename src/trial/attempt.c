/* The work on one set of options: build it, run it as often as asked, record what is seen. */
#include "cudabisect/error.h"
#include "cudabisect/odds.h"
#include "trial.h"

#include <string.h>

enum {
    LONGEST_LOG = 256 << 10,
    PROJECT_WEIGHT = 32, /* in the stock, where a single program weighs 1 */
    SHELL_CANNOT_RUN = 126,
    SHELL_NOT_FOUND = 127,
};

/* What one step showed: a run, or a build that was not followed by one. */
typedef struct {
    CbJudgement judgement;
    gboolean invalid;
    gboolean final;  /* there is no point in another step */
    const char *log; /* the path of one that is stored already, or NULL */
} Step;

/* The first run of a program, which other sets that build the same bytes need not repeat. */
typedef struct {
    Step step;
    gboolean done;
} SharedRun;

typedef struct {
    CbJob *job;
    CbSubject *subject;
    CbEntry *entry;
    CbOutcome *outcome;
    CbProduct *product;
    gboolean patient; /* for the next step */
} Attempt;

static gboolean is_stale(const CbSubject *subject, const CbEntry *entry)
{
    return entry->staged && cb_subject_distrusts_cache(subject);
}

static gboolean has_seen(const CbOutcome *outcome, const char *until)
{
    return until && (*until ? cb_outcome_count(outcome, until) : outcome->failures) > 0;
}

static gboolean wants_more(const CbSubject *subject, const CbEntry *entry, const CbTrial *trial)
{
    const CbOutcome *outcome = entry->outcome;
    if (entry->broken || outcome->verdict == CB_VERDICT_INVALID ||
        outcome->verdict == CB_VERDICT_SKIPPED)
        return FALSE;
    if (trial->build_only || subject->lab->settings.build_only)
        return !outcome->built && (trial->runs || trial->build_only);
    return outcome->runs < trial->runs && !has_seen(outcome, trial->until);
}

gboolean cb_attempt_needed(const CbSubject *subject, const CbEntry *entry, const CbTrial *trial)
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

static gboolean build(Attempt *attempt, GError **error)
{
    CbSubject *subject = attempt->subject;
    CbLab *lab = subject->lab;
    const CbTrial *trial = &attempt->job->trial;
    attempt->product = cb_product_new(error);
    if (!attempt->product)
        return FALSE;

    CbBuildRequest request = {
        .c = subject->c,
        .options = trial->options,
        .mix = trial->mix,
        .folder = attempt->product->folder,
        .plain = attempt->entry->rebuilt || cb_subject_distrusts_cache(subject),
        .patient = attempt->patient,
    };
    CbBuild *made = trial->variant && trial->variant->build
                        ? trial->variant->build(lab->builder, &request, trial->variant->data, error)
                        : cb_builder_build(lab->builder, &request, error);
    attempt->product->build = made;
    if (!made || !cb_inputs_check(subject->inputs, error))
        return FALSE;
    if (subject->c->kind != CB_CASE_SCRIPT)
        g_atomic_int_inc(&lab->builds);

    CbOutcome *outcome = attempt->outcome;
    attempt->entry->staged = made->staged != FALSE;
    attempt->entry->broken = made->status == CB_BUILD_FAILED;
    outcome->built = made->status == CB_BUILD_DONE;
    outcome->machine_code = made->machine_code != FALSE;
    outcome->nvcc = made->toolkit ? g_intern_string(made->toolkit->version) : NULL;
    if (!outcome->binary) /* Plain nvcc never makes the same bytes twice. */
        outcome->binary = g_intern_string(made->binary);
    return TRUE;
}

static gboolean store_log(Attempt *attempt, char *text, Step *step, GError **error)
{
    if (!attempt->entry->own || attempt->outcome->log || !text)
        return TRUE;
    if (strlen(text) > LONGEST_LOG)
        *g_utf8_find_prev_char(text, text + LONGEST_LOG) = '\0';
    CbSubject *subject = attempt->subject;
    if (!cb_journal_put_log(subject->lab->settings.journal, subject->c->name, attempt->outcome,
                            text, error))
        return FALSE;
    step->log = attempt->outcome->log;
    return TRUE;
}

static void observe(const Attempt *attempt, const CbProcessResult *run)
{
    const CbVariant *variant = attempt->job->trial.variant;
    if (variant && variant->observe)
        variant->observe(attempt->product->build, run, variant->data);
}

/* The step for a build that is not followed by a run. */
static gboolean judge_build(Attempt *attempt, Step *step, GError **error)
{
    CbBuild *made = attempt->product->build;
    const CbLabSettings *settings = &attempt->subject->lab->settings;
    *step = (Step){ .final = TRUE, .invalid = made->status == CB_BUILD_INVALID };
    observe(attempt, NULL);

    g_autofree char *reason = NULL;
    if (made->status == CB_BUILD_FAILED) {
        step->judgement.signature = g_intern_string(made->signature);
        step->judgement.detail = g_intern_string(made->reason);
    } else if (made->status != CB_BUILD_DONE) {
        reason = g_strdup(made->reason);
    } else if (settings->build_only && attempt->subject->c->kind == CB_CASE_SCRIPT) {
        reason = g_strdup("a script cannot be built without being run");
    } else if (made->argv && !settings->build_only) {
        reason = g_strconcat("no GPU: ", settings->gpus->absence, NULL);
    }
    step->judgement.reason = g_intern_string(reason);
    return made->status == CB_BUILD_DONE || store_log(attempt, made->log, step, error);
}

/* A command that never starts would fail in every cell, and look like a result. */
static gboolean check_started(const Attempt *attempt, const CbProcessResult *result,
                              const CbJudgement *judgement, GError **error)
{
    const CbCase *c = attempt->subject->c;
    gboolean first = attempt->outcome->id == 0 && !attempt->outcome->runs;
    if (c->kind == CB_CASE_SOURCES || !first || !judgement->signature ||
        (result->exit_code != SHELL_CANNOT_RUN && result->exit_code != SHELL_NOT_FOUND))
        return TRUE;
    return cb_fail(error, CB_ERROR_INPUT,
                   "case '%s': cannot run '%s' (exit %d): %s\n"
                   "hint: it starts in %s, and must be executable",
                   c->name, c->script ? c->script : c->run, result->exit_code,
                   judgement->detail ? judgement->detail : "it printed nothing",
                   c->script ? c->dir : "the folder of the build");
}

static gboolean run(Attempt *attempt, Step *step, GError **error)
{
    CbSubject *subject = attempt->subject;
    *step = (Step){ 0 };
    g_autoptr(CbProcessResult) result =
        cb_launch(attempt->job, attempt->product->build, attempt->patient, &step->judgement, error);
    if (!result || !check_started(attempt, result, &step->judgement, error))
        return FALSE;
    if (subject->c->kind == CB_CASE_SCRIPT && !cb_inputs_check(subject->inputs, error))
        return FALSE;
    attempt->outcome->seconds += (float)result->seconds;
    observe(attempt, result);
    g_autofree char *text =
        step->judgement.signature || step->judgement.reason ? cb_process_text(result) : NULL;
    return store_log(attempt, text, step, error);
}

static gboolean run_or_share(Attempt *attempt, Step *step, GError **error)
{
    CbSubject *subject = attempt->subject;
    const char *binary = attempt->product->build->binary;
    if (!binary || attempt->outcome->runs || !attempt->entry->own || attempt->entry->rebuilt ||
        attempt->entry == subject->reference || attempt->patient)
        return run(attempt, step, error);

    g_autofree const char **env = cb_options_env(attempt->job->trial.options);
    g_autofree char *joined = g_strjoinv("\n", (char **)env);
    g_autofree char *key = g_strconcat(binary, joined, NULL);
    g_mutex_lock(&subject->lock);
    SharedRun *shared = g_hash_table_lookup(subject->shared_runs, key);
    gboolean ours = !shared;
    if (ours) {
        shared = g_new0(SharedRun, 1);
        g_hash_table_insert(subject->shared_runs, g_steal_pointer(&key), shared);
    }
    while (!ours && !shared->done)
        g_cond_wait(&subject->shared_run_done, &subject->lock);
    *step = shared->step;
    g_mutex_unlock(&subject->lock);
    if (!ours)
        return cb_lab_check(subject->lab, error);

    g_autoptr(GError) failure = NULL;
    if (!run(attempt, step, &failure))
        cb_lab_abandon(subject->lab, failure); /* before those who wait can take it for a pass */
    g_mutex_lock(&subject->lock);
    *shared = (SharedRun){ *step, TRUE };
    g_cond_broadcast(&subject->shared_run_done);
    g_mutex_unlock(&subject->lock);
    return cb_lab_check(subject->lab, error);
}

static gboolean is_runnable(const Attempt *attempt)
{
    const CbSubject *subject = attempt->subject;
    const CbBuild *made = attempt->product->build;
    return made->status == CB_BUILD_DONE && made->argv && !subject->lab->settings.build_only &&
           (subject->gpu || !subject->c->gpu);
}

static void note_gpu(Attempt *attempt)
{
    const CbSubject *subject = attempt->subject;
    const CbBuild *made = attempt->product->build;
    if (!subject->c->gpu)
        return;
    g_autoptr(CbOptions) options = cb_options_layer(attempt->job->trial.options, made->targets);
    attempt->outcome->gpu = g_intern_string(subject->gpu->name);
    attempt->outcome->jit =
        subject->c->kind != CB_CASE_SCRIPT && made->toolkit &&
        cb_options_need_jit(options, subject->gpu->sm, made->toolkit->default_sm);
}

static gboolean take_step(Attempt *attempt, Step *step, GError **error)
{
    if (!attempt->product && !build(attempt, error))
        return FALSE;
    if (!is_runnable(attempt))
        return judge_build(attempt, step, error);
    if (!run_or_share(attempt, step, error))
        return FALSE;
    note_gpu(attempt);

    CbJudgement *judgement = &step->judgement;
    if (judgement->no_image && attempt->job->trial.users_own)
        g_atomic_int_set(&attempt->subject->no_image_fails, TRUE);
    if (judgement->no_image && g_atomic_int_get(&attempt->subject->no_image_fails))
        judgement->reason = NULL;
    step->final = judgement->reason != NULL;
    /* A script builds as it runs, and is promised an empty folder each time. */
    if (attempt->subject->c->kind == CB_CASE_SCRIPT)
        g_clear_pointer(&attempt->product, cb_product_free);
    return TRUE;
}

static gboolean store_outcome(const Attempt *attempt, GError **error)
{
    const CbSubject *subject = attempt->subject;
    return !attempt->entry->own ||
           cb_journal_put_outcome(subject->lab->settings.journal, subject->c->name,
                                  attempt->outcome, error);
}

static gboolean record(Attempt *attempt, const Step *step, GError **error)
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

static gboolean agrees(const Step *step, const char *result)
{
    const CbJudgement *judgement = &step->judgement;
    if (judgement->reason) /* Unless the cache could not even build it, this says nothing. */
        return !cb_build_owns_signature(result);
    return g_str_equal(judgement->signature ? judgement->signature : "", result);
}

static gboolean distrust_cache(Attempt *attempt, const char *cached, GError **error)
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
static gboolean cross_check(Attempt *attempt, const char *cached, Step *step, GError **error)
{
    Step steps[CB_ODDS_STREAK];
    guint taken = 0;
    do {
        if (!take_step(attempt, step, error))
            return FALSE;
        steps[taken++] = *step;
    } while (!agrees(step, cached) && !step->final && taken < G_N_ELEMENTS(steps));

    if (!agrees(step, cached) && !distrust_cache(attempt, cached, error))
        return FALSE;
    for (guint i = 0; i < taken; i++)
        if (!record(attempt, &steps[i], error))
            return FALSE;
    return TRUE;
}

static gboolean satisfy(Attempt *attempt, GError **error)
{
    CbEntry *entry = attempt->entry;
    const CbTrial *trial = &attempt->job->trial;
    if (trial->build_only && !attempt->subject->lab->settings.build_only) {
        if (!attempt->product && !build(attempt, error))
            return FALSE;
        if (attempt->outcome->built) {
            observe(attempt, NULL);
            return store_outcome(attempt, error);
        }
    }

    Step step = { 0 };
    gboolean owed = TRUE;
    if (trial->afresh && !entry->rebuilt) {
        const char *cached = entry->staged ? unanimous_result(attempt->outcome) : NULL;
        entry->rebuilt = TRUE;
        g_clear_pointer(&attempt->product, cb_product_free);
        if (cached && !cross_check(attempt, cached, &step, error))
            return FALSE;
        owed = !cached;
    }
    for (; owed || (!step.final && wants_more(attempt->subject, entry, trial)); owed = FALSE) {
        if (!take_step(attempt, &step, error) || !record(attempt, &step, error))
            return FALSE;
        attempt->patient = FALSE;
    }
    return TRUE;
}

gboolean cb_attempt_make(CbJob *job, GError **error)
{
    CbSubject *subject = job->subject;
    CbEntry *entry = job->entry;
    Attempt attempt = {
        .job = job,
        .subject = subject,
        .entry = entry,
        .outcome = entry->outcome,
        .product = cb_stock_take(subject->lab->stock, entry),
        .patient = job->trial.patient,
    };
    if (is_stale(subject, entry)) {
        g_clear_pointer(&attempt.product, cb_product_free);
        forget_runs(entry->outcome);
    }
    gboolean satisfied = satisfy(&attempt, error);

    if (satisfied && attempt.product && is_runnable(&attempt))
        cb_stock_put(subject->lab->stock, entry, attempt.product,
                     subject->c->project ? PROJECT_WEIGHT : 1);
    else if (attempt.product)
        cb_product_free(attempt.product);
    return satisfied;
}
