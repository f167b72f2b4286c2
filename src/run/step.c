#include "step.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/search/odds.h"

#include <string.h>

enum { LONGEST_LOG = 256 << 10, SHELL_SYNTAX = 2, SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };

/* A failure beside other runs gets this long to show itself alone, and at least this many runs. */
enum { RECHECK_S = 5, FEWEST_RECHECKS = 3 };

/* The first run of a program, which other sets that build the same bytes need not repeat. */
typedef struct {
    CbTaken step;
    gboolean done;
} SharedRun;

gboolean cb_step_build(CbAttempt *attempt, GError **error)
{
    CbCaseRunner *runner = attempt->runner;
    CbExecutor *executor = runner->executor;
    const CbTrial *trial = &attempt->job->trial;
    attempt->piece = cb_workpiece_new(error);
    if (!attempt->piece)
        return FALSE;

    const CbCase *copy = trial->variant ? trial->variant->c : NULL;
    CbBuildRequest request = {
        .c = copy ? copy : runner->c,
        .options = trial->options,
        .plan = trial->plan,
        .folder = attempt->piece->folder,
        .plain = copy || attempt->entry->rebuilt || cb_runner_distrusts_cache(runner),
        .retry_alone = attempt->retry_alone,
    };
    CbBuild *made = executor->settings.build(executor->builder, &request, error);
    attempt->piece->build = made;
    if (!made || !cb_inputs_check(runner->inputs, error))
        return FALSE;
    if (!cb_case_traits(runner->c)->builds_as_it_runs)
        g_atomic_int_inc(&executor->builds);

    CbOutcome *outcome = attempt->outcome;
    attempt->entry->staged = made->staged != FALSE;
    attempt->entry->broken = made->status == CB_BUILD_FAILED;
    outcome->built = made->status == CB_BUILD_DONE;
    outcome->machine_code = made->machine_code != FALSE;
    outcome->nvcc = made->toolkit ? cb_intern(made->toolkit->version) : NULL;
    if (!outcome->binary) /* Plain nvcc never makes the same bytes twice. */
        outcome->binary = cb_intern(made->binary);
    return TRUE;
}

static gboolean store_log(CbAttempt *attempt, char *text, CbTaken *step, GError **error)
{
    if (!attempt->entry->own || attempt->outcome->log || !text)
        return TRUE;
    if (strlen(text) > LONGEST_LOG)
        *g_utf8_find_prev_char(text, text + LONGEST_LOG) = '\0';
    CbCaseRunner *runner = attempt->runner;
    if (!cb_journal_put_log(runner->executor->settings.journal, runner->c->name, attempt->outcome,
                            text, error))
        return FALSE;
    step->log = attempt->outcome->log;
    return TRUE;
}

void cb_step_observe(const CbAttempt *attempt, const CbProcessResult *run)
{
    const CbVariant *variant = attempt->job->trial.variant;
    if (variant && variant->observe)
        variant->observe(attempt->piece->build, run, variant->data);
}

/* The step for a build that is not followed by a run. */
static gboolean judge_build(CbAttempt *attempt, CbTaken *step, GError **error)
{
    CbBuild *made = attempt->piece->build;
    const CbExecutorSettings *settings = &attempt->runner->executor->settings;
    *step = (CbTaken){ .final = TRUE, .invalid = made->status == CB_BUILD_INVALID };
    cb_step_observe(attempt, NULL);

    g_autofree char *reason = NULL;
    if (made->status == CB_BUILD_FAILED) {
        step->judgement.failure = made->failure;
        step->judgement.detail = cb_intern(made->reason);
    } else if (made->status != CB_BUILD_DONE) {
        reason = g_strdup(made->reason);
    } else if (settings->build_only && cb_case_traits(attempt->runner->c)->builds_as_it_runs) {
        reason = g_strdup("a script cannot be built without being run");
    } else if (made->argv && !settings->build_only) {
        reason = g_strconcat("no GPU: ", settings->gpus->absence, NULL);
    }
    step->judgement.reason = cb_intern(reason);
    return made->status == CB_BUILD_DONE || store_log(attempt, made->log, step, error);
}

/* As dash and bash word it. */
static gboolean has_syntax_error(const CbProcessResult *result)
{
    return result->exit_code == SHELL_SYNTAX &&
           g_regex_match_simple("^\\S+: (?:line )?\\d+: [Ss]yntax error", result->err->str,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A command that never starts would fail in every cell, and look like a result. */
static gboolean check_started(const CbAttempt *attempt, const CbProcessResult *result,
                              const CbJudgement *judgement, GError **error)
{
    const CbCase *c = attempt->runner->c;
    gboolean first = attempt->outcome->id == 0 && !attempt->outcome->runs;
    gboolean unstarted = result->exit_code == SHELL_CANNOT_RUN ||
                         result->exit_code == SHELL_NOT_FOUND || has_syntax_error(result);
    if (!cb_case_traits(c)->started_by_shell || !first || !judgement->failure || !unstarted)
        return TRUE;
    return cb_fail(error, CB_ERROR_INPUT,
                   "case '%s': cannot run '%s' (exit %d): %s\n"
                   "hint: it starts in %s, and must be a valid, executable program",
                   c->name, cb_case_shell_text(c), result->exit_code,
                   judgement->detail ? judgement->detail : "it printed nothing",
                   cb_case_traits(c)->builds_as_it_runs ? c->dir : "the folder of the build");
}

static gboolean chooses_gpus(const CbAttempt *attempt)
{
    return attempt->gpu && g_environ_getenv(attempt->piece->build->env, CB_GPU_VISIBLE);
}

static gboolean find_gpu(CbAttempt *attempt, GError **error)
{
    const CbCaseRunner *runner = attempt->runner;
    CbDevices *devices = runner->executor->devices;
    char **env = attempt->piece->build->env;
    attempt->gpu = runner->c->gpu ? runner->gpu : NULL;
    if (chooses_gpus(attempt) && !cb_devices_seen_with(devices, env, &attempt->gpu, error))
        return FALSE;
    return !attempt->gpu || cb_devices_have(devices, attempt->gpu) ||
           cb_fail(error, CB_ERROR_INPUT,
                   "case '%s': its " CB_GPU_VISIBLE "=%s chooses a GPU (%s) that this run does not "
                   "use\nhint: leave the choice to --gpus, or let the run use that GPU too",
                   runner->c->name, g_environ_getenv(env, CB_GPU_VISIBLE), attempt->gpu->name);
}

/* A script builds as it runs, and is promised an empty folder each time. */
static void discard_used_folder(CbAttempt *attempt)
{
    if (cb_case_traits(attempt->runner->c)->builds_as_it_runs)
        g_clear_pointer(&attempt->piece, cb_workpiece_free);
}

/* Whether a failure may be the doing of another run. Timeouts have a check of their own. */
static gboolean may_be_disturbed(const CbAttempt *attempt, const CbLaunch *launch)
{
    const CbJudgement *judgement = &launch->judgement;
    return launch->overlapped && judgement->failure && !judgement->reason &&
           judgement->failure != attempt->entry->fails_alone &&
           !cb_failure_is(judgement->failure, CB_FAILURE_TIMEOUT);
}

static gboolean stop_overlapping(CbAttempt *attempt, const CbFailure *failure, guint passes,
                                 GError **error)
{
    CbCaseRunner *runner = attempt->runner;
    g_atomic_int_set(&runner->runs_alone, TRUE);
    g_autofree char *flags = g_strjoinv(" ", (char **)attempt->outcome->flags);
    g_autofree char *note = g_strdup_printf(
        "With %s, %s failed (%s) while another program ran, then passed %u runs out of %u alone. "
        "That failure is not counted, and the case's later runs were made alone. If its runs "
        "share a file, set 'parallel: false' or use -j 1; if the failure may be a rare one, add "
        "--repeat.",
        *flags ? flags : "no flags", runner->c->name, failure->signature, passes, passes);
    return cb_journal_add_note(runner->executor->settings.journal, note, error);
}

/* Repeats, alone, a `launch` that failed beside another run, until it fails again or has passed too
 * often for chance. The last of these runs takes its place. */
static CbProcessResult *repeat_alone(CbAttempt *attempt, CbLaunch *launch, GError **error)
{
    const CbFailure *failure = launch->judgement.failure;
    double seconds = 0;
    launch->alone = TRUE;
    for (guint runs = 1;; runs++) {
        discard_used_folder(attempt);
        if (!attempt->piece && !cb_step_build(attempt, error))
            return NULL;
        launch->piece = attempt->piece;
        g_autoptr(CbProcessResult) result = cb_launch(attempt->job, launch, error);
        if (!result || launch->judgement.failure || launch->judgement.reason ||
            g_atomic_int_get(&attempt->runner->runs_alone))
            return g_steal_pointer(&result);
        seconds += result->seconds;
        if (runs == CB_ODDS_BAD_END_RUNS || (runs >= FEWEST_RECHECKS && seconds >= RECHECK_S))
            return stop_overlapping(attempt, failure, runs, error) ? g_steal_pointer(&result)
                                                                   : NULL;
    }
}

static CbProcessResult *launch_undisturbed(CbAttempt *attempt, CbJudgement *judgement,
                                           GError **error)
{
    CbCaseRunner *runner = attempt->runner;
    gboolean sets_reference = attempt->entry == runner->reference && !runner->reference_output;
    CbLaunch launch = {
        .piece = attempt->piece,
        .gpu = attempt->gpu,
        .alone = sets_reference || chooses_gpus(attempt),
        .retry_alone = attempt->retry_alone,
    };
    CbProcessResult *result = cb_launch(attempt->job, &launch, error);
    if (result && may_be_disturbed(attempt, &launch)) {
        cb_process_result_free(result);
        cb_slots_take(runner->recheck, 1, 0);
        result = repeat_alone(attempt, &launch, error);
        cb_slots_give(runner->recheck, 1);
    }
    if (!launch.overlapped && launch.judgement.failure)
        attempt->entry->fails_alone = launch.judgement.failure;
    *judgement = launch.judgement;
    return result;
}

static gboolean run(CbAttempt *attempt, CbTaken *step, GError **error)
{
    CbCaseRunner *runner = attempt->runner;
    *step = (CbTaken){ 0 };
    g_autoptr(CbProcessResult) result = launch_undisturbed(attempt, &step->judgement, error);
    if (!result || !check_started(attempt, result, &step->judgement, error))
        return FALSE;
    if (cb_case_traits(runner->c)->builds_as_it_runs &&
        !cb_inputs_check_after_script(runner->inputs, error))
        return FALSE;
    attempt->outcome->seconds += (float)result->seconds;
    cb_step_observe(attempt, result);
    g_autofree char *text =
        step->judgement.failure || step->judgement.reason ? cb_process_text(result) : NULL;
    return store_log(attempt, text, step, error);
}

static gboolean run_or_share(CbAttempt *attempt, CbTaken *step, GError **error)
{
    CbCaseRunner *runner = attempt->runner;
    const char *binary = attempt->piece->build->binary;
    if (!binary || attempt->outcome->runs || !attempt->entry->own || attempt->entry->rebuilt ||
        attempt->entry == runner->reference || attempt->retry_alone)
        return run(attempt, step, error);

    g_autofree const char **env = cb_options_env(attempt->job->trial.options);
    g_autofree char *joined = g_strjoinv("\n", (char **)env);
    g_autofree char *key = g_strconcat(binary, joined, NULL);
    g_mutex_lock(&runner->lock);
    SharedRun *shared = g_hash_table_lookup(runner->shared_runs, key);
    gboolean ours = !shared;
    if (ours) {
        shared = g_new0(SharedRun, 1);
        g_hash_table_insert(runner->shared_runs, g_steal_pointer(&key), shared);
    }
    while (!ours && !shared->done)
        g_cond_wait(&runner->shared_run_done, &runner->lock);
    *step = shared->step;
    g_mutex_unlock(&runner->lock);
    if (!ours)
        return cb_executor_check(runner->executor, error);

    g_autoptr(GError) failure = NULL;
    if (!run(attempt, step, &failure))
        cb_executor_abandon(runner->executor,
                            failure); /* before those who wait can take it for a pass */
    g_mutex_lock(&runner->lock);
    *shared = (SharedRun){ *step, TRUE };
    g_cond_broadcast(&runner->shared_run_done);
    g_mutex_unlock(&runner->lock);
    return cb_executor_check(runner->executor, error);
}

gboolean cb_step_can_run(const CbAttempt *attempt)
{
    const CbCaseRunner *runner = attempt->runner;
    const CbBuild *made = attempt->piece->build;
    return made->status == CB_BUILD_DONE && made->argv && !runner->executor->settings.build_only &&
           (runner->gpu || !runner->c->gpu);
}

static void note_gpu(CbAttempt *attempt)
{
    const CbCaseRunner *runner = attempt->runner;
    const CbBuild *made = attempt->piece->build;
    if (!attempt->gpu)
        return;
    g_autoptr(CbOptions) options = cb_options_layer(attempt->job->trial.options, made->targets);
    attempt->outcome->gpu = cb_intern(attempt->gpu->name);
    attempt->outcome->jit =
        !cb_case_traits(runner->c)->hides_compiles && made->toolkit &&
        cb_options_need_jit(options, attempt->gpu->sm, made->toolkit->default_sm);
}

gboolean cb_step_take(CbAttempt *attempt, CbTaken *step, GError **error)
{
    if (!attempt->piece && !cb_step_build(attempt, error))
        return FALSE;
    if (!cb_step_can_run(attempt))
        return judge_build(attempt, step, error);
    if (!find_gpu(attempt, error) || !run_or_share(attempt, step, error))
        return FALSE;
    note_gpu(attempt);

    CbJudgement *judgement = &step->judgement;
    if (judgement->no_image && attempt->job->trial.no_image_fails)
        g_atomic_int_set(&attempt->runner->no_image_fails, TRUE);
    if (judgement->no_image && g_atomic_int_get(&attempt->runner->no_image_fails))
        judgement->reason = NULL;
    step->final = judgement->reason != NULL;
    discard_used_folder(attempt);
    return TRUE;
}
