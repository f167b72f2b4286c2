#include "run_once.h"

#include "compare_launches.h"
#include "compare_output.h"
#include "cudabisect/base/error.h"
#include "measure.h"
#include "nan.h"

#include <string.h>

enum { LONGEST_LOG = 256 << 10, SHELL_SYNTAX = 2, SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };

/* A failure beside other runs gets this long to show itself alone, and at least this many runs. */
enum { RECHECK_S = 5, FEWEST_RECHECKS = 3 };

static gboolean build_in_new_folder(CbJob *job, GError **error)
{
    CbCaseRuns *runs = job->runs;
    gint64 started_us = g_get_monotonic_time();
    const CbCase *copy = job->trial.alteration ? job->trial.alteration->c : NULL;
    CbBuildRequest request = {
        .c = copy ? copy : runs->c,
        .options = job->trial.options,
        .plan = job->trial.plan,
        .plain = copy || job->set->rebuilt || job->no_cache,
        .retry_alone = job->trial.retry_alone,
    };
    if (!copy && !request.plan && !request.retry_alone)
        job->folder = cb_early_builds_take(runs->early_builds, request.options, request.plain);
    if (!job->folder)
        job->folder = cb_executor_build(runs->executor, request, error);
    const CbBuild *build = job->folder ? job->folder->build : NULL;
    /* A copy of the case has files of its own, which are no inputs. */
    if (!build || !cb_inputs_update(runs->inputs, build, copy ? NULL : build->record, error))
        return FALSE;
    if (!cb_case_traits(runs->c)->builds_as_it_runs && (!build->partial || build->made_base))
        cb_executor_count(runs->executor, (CbExecutorCounts){ .builds = 1 });
    g_atomic_int_compare_and_exchange(&runs->first_build_ms, 0,
                                      (gint)((g_get_monotonic_time() - started_us) / 1000) + 1);
    job->set->cached = FALSE;
    return TRUE;
}

/* Keeps with the set what its trial asks for of the job's build. */
static void keep_build(const CbJob *job)
{
    CbSet *set = job->set;
    if (job->trial.keeps_build && set->kept != job->folder) {
        g_clear_pointer(&set->kept, cb_build_folder_unref);
        set->kept = job->folder;
        g_atomic_int_inc(&set->kept->references);
    }
    if (set->output) {
        g_free(set->output->log);
        g_free(set->output->nvcc_output);
        set->output->log = g_strdup(job->folder->build->log);
        set->output->nvcc_output = g_strdup(job->folder->build->nvcc_output);
    }
}

gboolean cb_job_build(CbJob *job, GError **error)
{
    if (!job->folder && !build_in_new_folder(job, error))
        return FALSE;
    keep_build(job);
    const CbBuild *build = job->folder->build;
    CbOutcome *outcome = job->set->outcome;
    job->set->cached |= build->staged != FALSE;
    job->set->outcome->partial = build->partial && !build->is_unchanged;
    job->set->build_failed = build->status == CB_BUILD_FAILED;
    outcome->built = build->status == CB_BUILD_DONE;
    outcome->machine_code = build->machine_code != FALSE;
    outcome->nvcc = build->toolkit ? cb_intern(build->toolkit->version) : NULL;
    if (!outcome->binary) /* Plain nvcc never makes the same bytes twice. */
        outcome->binary = cb_intern(build->binary);
    return TRUE;
}

CbBuild *cb_job_build_aside(const CbJob *job, CbBuildRequest request, GError **error)
{
    const CbCaseRuns *runs = job->runs;
    request.c = runs->c;
    CbBuildFolder *folder = cb_executor_build(runs->executor, request, error);
    if (!folder)
        return NULL;
    g_autoptr(CbBuild) build = g_steal_pointer(&folder->build);
    cb_build_folder_unref(folder);
    if (!cb_inputs_update(runs->inputs, build, build->record, error))
        return NULL;
    cb_executor_count(runs->executor, (CbExecutorCounts){ .builds = 1 });
    return g_steal_pointer(&build);
}

static gboolean store_log(CbJob *job, char *text, CbRunResult *result, GError **error)
{
    if (!job->set->own || job->set->outcome->log || !text)
        return TRUE;
    if (strlen(text) > LONGEST_LOG)
        *g_utf8_find_prev_char(text, text + LONGEST_LOG) = '\0';
    CbCaseRuns *runs = job->runs;
    if (!cb_journal_put_log(runs->settings->journal, runs->c->name, job->set->outcome, text, error))
        return FALSE;
    result->log = job->set->outcome->log;
    return TRUE;
}

/* The result of a build that is not followed by a run. */
static gboolean judge_build(CbJob *job, CbRunResult *result, GError **error)
{
    CbBuild *build = job->folder->build;
    const CbExecutorSettings *settings = job->runs->settings;
    *result = (CbRunResult){ .final = TRUE, .invalid = build->status == CB_BUILD_INVALID };

    g_autofree char *reason = NULL;
    if (build->status == CB_BUILD_FAILED) {
        result->judgement.failure = build->failure;
        result->judgement.detail = cb_intern(build->reason);
    } else if (build->status != CB_BUILD_DONE) {
        reason = g_strdup(build->reason);
    } else if (settings->build_only && cb_case_traits(job->runs->c)->builds_as_it_runs) {
        reason = g_strdup("the case cannot be built without being run");
    } else if (build->argv && !settings->build_only) {
        reason = g_strconcat("no GPU: ", settings->gpus->absence, NULL);
    }
    result->judgement.reason = cb_intern(reason);
    return build->status == CB_BUILD_DONE || store_log(job, build->log, result, error);
}

/* Whether dash or bash reported a syntax error. */
static gboolean has_syntax_error(const CbProcessResult *process)
{
    return process->exit_code == SHELL_SYNTAX &&
           g_regex_match_simple("^\\S+: (?:line )?\\d+: [Ss]yntax error", process->err->str,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A command that never starts would fail in every cell, and look like a result. */
static gboolean check_started(const CbJob *job, const CbProcessResult *process,
                              const CbJudgement *judgement, GError **error)
{
    const CbCase *c = job->runs->c;
    gboolean first = job->set->outcome->id == 0 && !job->set->outcome->runs;
    gboolean unstarted = process->exit_code == SHELL_CANNOT_RUN ||
                         process->exit_code == SHELL_NOT_FOUND || has_syntax_error(process);
    if (cb_case_traits(c)->has_loose_sources || !first || !judgement->failure || !unstarted)
        return TRUE;
    return cb_fail(error, CB_ERROR_INPUT,
                   "case '%s': cannot run '%s' (exit %d): %s\n"
                   "hint: it starts in %s, and must be a valid, executable program",
                   c->name, cb_case_shell_text(c), process->exit_code,
                   judgement->detail ? judgement->detail : "it printed nothing",
                   cb_case_traits(c)->builds_as_it_runs ? c->dir : "the folder of the build");
}

/* Sets the model of GPU that the job's build runs on, or NULL. */
static gboolean find_gpu(const CbJob *job, const CbGpu **gpu, GError **error)
{
    const CbCaseRuns *runs = job->runs;
    CbDevices *devices = runs->executor->devices;
    char **env = job->folder->build->env;
    const char *choice = g_environ_getenv(env, CB_GPU_VISIBLE);
    *gpu = runs->c->gpu ? runs->gpu : NULL;
    if (*gpu && choice && !cb_devices_seen_with(devices, env, gpu, error))
        return FALSE;
    return !*gpu || cb_devices_have(devices, *gpu) ||
           cb_fail(error, CB_ERROR_INPUT,
                   "case '%s': its " CB_GPU_VISIBLE "=%s chooses a GPU (%s) that this run does not "
                   "use\nhint: leave the choice to --gpus, or let the run use that GPU too",
                   runs->c->name, choice, (*gpu)->name);
}

static gboolean build_again(CbJob *job, GError **error)
{
    g_clear_pointer(&job->folder, cb_build_folder_unref);
    return cb_job_build(job, error) &&
           (cb_job_can_run(job) ||
            cb_fail(error, CB_ERROR_INPUT,
                    "%s: its test writes among the sources, and a copy of them does not build: %s",
                    job->runs->c->name, job->folder->build->reason));
}

static CbProcessResult *run_and_compare(CbJob *job, CbExecution *execution, GError **error)
{
    CbCaseRuns *runs = job->runs;
    g_autoptr(CbHookPlan) listing = cb_launches_plan_listing(job);
    execution->hook = listing;
    g_autoptr(CbNanLabels) labels = runs->labels ? cb_nan_labels_new() : NULL;
    execution->extras = (CbJudgeExtras){ g_atomic_pointer_get(&runs->usual_lines), labels };
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    CbProcessResult *process = cb_job_execute(job, execution, files, error);
    while (process && job->folder->build->must_repeat) {
        cb_process_result_free(process);
        process = build_again(job, error) ? cb_job_execute(job, execution, files, error) : NULL;
    }
    if (process && labels && cb_judgement_passed(&execution->judgement))
        cb_nan_judge(job, execution);
    execution->extras.labels = NULL;
    if (process && runs->c->compare.enabled && cb_judgement_passed(&execution->judgement) &&
        !cb_output_compare(job, execution, process, files, error))
        g_clear_pointer(&process, cb_process_result_free);
    if (process && runs->c->compare.launches && cb_judgement_passed(&execution->judgement) &&
        !cb_launches_compare(job, execution, error))
        g_clear_pointer(&process, cb_process_result_free);
    if (!job->trial.alteration || !job->trial.alteration->hook)
        g_clear_pointer(&execution->report, cb_hook_report_free);
    execution->hook = NULL;
    return process;
}

/* A script is promised an empty folder each time. */
static void discard_used_folder(CbJob *job)
{
    if (cb_case_traits(job->runs->c)->builds_as_it_runs && !job->folder->build->reusable)
        g_clear_pointer(&job->folder, cb_build_folder_unref);
}

CbProcessResult *cb_job_run_again_alone(CbJob *job, CbExecution *execution, GError **error)
{
    execution->alone = TRUE;
    discard_used_folder(job);
    return cb_job_build(job, error) ? run_and_compare(job, execution, error) : NULL;
}

/* Whether a failure may be the doing of another run. Timeouts and the order of lines have checks of
 * their own. */
static gboolean may_be_disturbed(const CbJob *job, const CbExecution *execution)
{
    const CbJudgement *judgement = &execution->judgement;
    return execution->overlapped && judgement->failure && !judgement->reason &&
           judgement->failure != job->set->fails_alone && !judgement->reordered &&
           !cb_failure_is(judgement->failure, CB_FAILURE_TIMEOUT);
}

static gboolean stop_overlapping(CbJob *job, const CbFailure *failure, guint passes, GError **error)
{
    CbCaseRuns *runs = job->runs;
    g_atomic_int_set(&runs->runs_alone, TRUE);
    g_autofree char *flags = g_strjoinv(" ", (char **)job->set->outcome->flags);
    g_autofree char *note = g_strdup_printf(
        "With %s, %s failed (%s) while another program ran, then passed %u runs out of %u alone. "
        "That failure is not counted, and the case's later runs were made alone. If its runs "
        "share a file, set 'parallel: false' or use -j 1; if the failure may be a rare one, add "
        "--repeat.",
        *flags ? flags : "no flags", runs->c->name, failure->signature, passes, passes);
    return cb_journal_add_note(runs->settings->journal, note, error);
}

/* Repeats, alone, an `execution` that failed beside another run, until it fails again or has passed
 * too often for chance. The last of these runs takes its place. */
static CbProcessResult *repeat_alone(CbJob *job, CbExecution *execution, GError **error)
{
    const CbFailure *failure = execution->judgement.failure;
    double seconds = 0;
    for (guint passes = 1;; passes++) {
        g_autoptr(CbProcessResult) process = cb_job_run_again_alone(job, execution, error);
        if (!process || !cb_judgement_passed(&execution->judgement) ||
            g_atomic_int_get(&job->runs->runs_alone))
            return g_steal_pointer(&process);
        seconds += process->seconds;
        if (passes == CB_ODDS_BAD_END_RUNS || (passes >= FEWEST_RECHECKS && seconds >= RECHECK_S))
            return stop_overlapping(job, failure, passes, error) ? g_steal_pointer(&process) : NULL;
    }
}

/* Only a set's first run is put aside. To drop a later one would hide an occasional hang. */
static gboolean may_put_aside(const CbJob *job)
{
    return job->trial.may_put_aside && job->set->outcome->runs == 0;
}

/* Whether the job runs code that an experiment has made. A tool around it may be far slower. */
static gboolean is_experiment(const CbJob *job)
{
    const CbAlteration *alteration = job->trial.alteration;
    return alteration ? !alteration->wrapper && (job->trial.plan || alteration->hook)
                      : job->trial.plan != NULL;
}

/* A set that is known to hang gets the brief wait, since the full one would tell nothing new. So do
 * the steps of a search for a hang, whose result is then given the full one, and all experiments on
 * a program that is known to hang. */
static CbPatience choose_patience(const CbJob *job)
{
    CbRunsSeen seen = cb_time_limits_seen(job->runs->time_limits);
    gboolean may_hang =
        job->trial.alteration ? seen.any_hung : cb_failure_is(job->trial.until, CB_FAILURE_TIMEOUT);
    gboolean seeks_hang = may_hang && seen.sets_limits && seen.any_passed;
    if (job->trial.retry_alone)
        return CB_WAIT_AGAIN;
    if (job->set->is_good && !seen.any_passed)
        return CB_WAIT_FOR_PASS;
    gboolean is_brief = may_put_aside(job) || job->set->outcome->hung_after_s > 0 ||
                        is_experiment(job) || seeks_hang;
    return is_brief && !job->numbers ? CB_WAIT_BRIEFLY : CB_WAIT_IN_FULL;
}

/* Learns from a run of the program as the user would have it. */
static void note_time(const CbJob *job, const CbExecution *execution,
                      const CbProcessResult *process)
{
    CbTimeLimits *limits = job->runs->time_limits;
    const CbAlteration *alteration = job->trial.alteration;
    if (is_experiment(job) || (alteration && alteration->wrapper))
        return;
    if (!process->timed_out) {
        cb_time_limits_add_run(limits, job->trial.options, process->seconds,
                               cb_judgement_passed(&execution->judgement));
    } else if (execution->retry_alone || (cb_time_limits_seen(limits).sets_limits &&
                                          !execution->cut_short && !execution->overlapped)) {
        job->set->outcome->hung_after_s = (float)process->seconds;
        cb_time_limits_add_hang(limits);
    }
}

static CbRunResult put_aside(double seconds)
{
    return (CbRunResult){
        .judgement.reason = cb_intern("not waited for: it ran far longer than all that finished"),
        .put_aside_after_s = seconds,
    };
}

static CbProcessResult *run_undisturbed(CbJob *job, const CbGpu *gpu, CbRunResult *result,
                                        CbHookReport **report, GError **error)
{
    CbCaseRuns *runs = job->runs;
    gboolean sets_reference =
        cb_job_is_reference(job) && !runs->reference->results && !runs->reference->modules;
    gboolean chooses_gpus = gpu && g_environ_getenv(job->folder->build->env, CB_GPU_VISIBLE);
    CbExecution execution = {
        .c = runs->c,
        .trial = &job->trial,
        .gpu = gpu,
        .alone = sets_reference || chooses_gpus,
        .retry_alone = job->trial.retry_alone,
        .patience = choose_patience(job),
        .numbers = job->numbers,
    };
    CbProcessResult *process = run_and_compare(job, &execution, error);
    if (process && may_be_disturbed(job, &execution)) {
        cb_process_result_free(process);
        cb_slots_take(runs->recheck_lock, 1, 0);
        process = repeat_alone(job, &execution, error);
        cb_slots_give(runs->recheck_lock, 1);
    }
    if (process && execution.judgement.reordered && job->set->order != CB_ORDER_OWN)
        process = cb_job_check_order(job, &execution, process, error);
    *report = execution.report;
    if (!process)
        return NULL;
    *result = execution.cut_short && may_put_aside(job)
                  ? put_aside(process->seconds)
                  : (CbRunResult){ .judgement = execution.judgement };
    result->refused_number = execution.refused_number;
    if (!execution.overlapped && result->judgement.failure)
        job->set->fails_alone = result->judgement.failure;
    note_time(job, &execution, process);
    return process;
}

/* Lets the builder see what the run has compiled and used. */
static gboolean update_build(CbJob *job, const CbProcessResult *process, gboolean failed,
                             GError **error)
{
    CbBuildRequest request = { .c = job->runs->c,
                               .options = job->trial.options,
                               .plan = job->trial.plan,
                               .folder = job->folder->path };
    return cb_builder_read_run(job->runs->executor->builder, &request, job->folder->build, process,
                               failed, error) &&
           cb_job_build(job, error);
}

static gboolean run(CbJob *job, const CbGpu *gpu, CbRunResult *result, GError **error)
{
    CbCaseRuns *runs = job->runs;
    *result = (CbRunResult){ 0 };
    g_autoptr(CbHookReport) report = NULL;
    g_autoptr(CbProcessResult) process = run_undisturbed(job, gpu, result, &report, error);
    if (!process || !check_started(job, process, &result->judgement, error))
        return FALSE;
    const CbBuild *build = job->folder->build;
    if (!cb_inputs_update(runs->inputs, build, job->trial.alteration ? NULL : build->run_record,
                          error) ||
        !update_build(job, process, !cb_judgement_passed(&result->judgement), error))
        return FALSE;
    if (result->put_aside_after_s > 0)
        return TRUE;
    result->seconds = process->seconds;
    job->set->outcome->seconds += (float)process->seconds;
    if (job->folder->build->status != CB_BUILD_DONE)
        return judge_build(job, result, error);
    if (cb_judgement_passed(&result->judgement))
        cb_job_note_pass(job, process);
    g_autofree char *text =
        cb_judgement_passed(&result->judgement) ? NULL : cb_process_text(process);
    if (job->set->output)
        g_ptr_array_add(job->set->output->runs, g_steal_pointer(&process));
    if (job->set->output && report)
        g_ptr_array_add(job->set->output->reports, g_steal_pointer(&report));
    return store_log(job, text, result, error);
}

/* Names the job's program and its environment; NULL if its runs are not to be shared. */
static char *program_key(const CbJob *job)
{
    const CbBuild *build = job->folder->build;
    const char *binary = build->is_unchanged ? "unchanged" : build->binary;
    gboolean is_spare = !job->set->own && !job->trial.plan; /* Its first run is a warm-up. */
    if (!binary || job->trial.alteration || is_spare || job->set->rebuilt ||
        cb_job_is_reference(job) || job->trial.retry_alone || job->numbers)
        return NULL;
    g_autofree const char **env = cb_options_env(job->trial.options);
    g_autofree char *joined = g_strjoinv("\n", (char **)env);
    return g_strdup_printf("%d %s%s", g_atomic_int_get(&job->runs->corrections), binary, joined);
}

/* An experiment whose plan left the program as it was takes over all the runs that it has had. The
 * case's own sets share only the first, so that each one's count of runs is a sample of its own. */
static gboolean find_shared_run(const CbJob *job, const char *program, CbRunResult *result)
{
    CbSharedRuns *shared = job->runs->shared_runs;
    const CbOutcome *outcome = job->set->outcome;
    if (!job->set->own)
        return cb_shared_runs_get(shared, program, outcome->runs, result) &&
               !result->judgement.reason;
    return outcome->runs == 0 && !outcome->put_aside &&
           cb_shared_runs_await_first(shared, program, result) &&
           (may_put_aside(job) || result->put_aside_after_s <= 0);
}

static gboolean run_or_share(CbJob *job, const CbGpu *gpu, CbRunResult *result, GError **error)
{
    CbCaseRuns *runs = job->runs;
    g_autofree char *program = program_key(job);
    if (!program)
        return run(job, gpu, result, error);
    if (find_shared_run(job, program, result))
        return cb_executor_check(runs->executor, error);

    /* Work is called off before those who wait can take a run that was never made for a pass. */
    g_autoptr(GError) run_error = NULL;
    gboolean ran = run(job, gpu, result, &run_error);
    if (!ran)
        cb_executor_abandon(runs->executor, run_error);
    if (job->set->own)
        cb_shared_runs_add(runs->shared_runs, program, job->set->outcome->runs, result);
    return ran || cb_executor_check(runs->executor, error);
}

gboolean cb_job_can_run(const CbJob *job)
{
    const CbCaseRuns *runs = job->runs;
    const CbBuild *build = job->folder->build;
    return build->status == CB_BUILD_DONE && build->argv && !runs->settings->build_only &&
           (runs->gpu || !runs->c->gpu);
}

static void note_gpu(CbJob *job, const CbGpu *gpu)
{
    const CbCaseRuns *runs = job->runs;
    const CbBuild *build = job->folder->build;
    g_autoptr(CbOptions) options = cb_options_layer(job->trial.options, build->targets);
    job->set->outcome->gpu = cb_intern(gpu->name);
    job->set->outcome->jit = !cb_case_traits(runs->c)->builds_as_it_runs && build->toolkit &&
                             cb_options_need_jit(options, gpu->sm, build->toolkit->default_sm);
}

gboolean cb_job_run_once(CbJob *job, CbRunResult *result, GError **error)
{
    if (!cb_job_build(job, error))
        return FALSE;
    if (!cb_job_can_run(job))
        return judge_build(job, result, error);
    if (job->set->outcome->runs == 0)
        job->set->corrections = g_atomic_int_get(&job->runs->corrections);
    const CbGpu *gpu;
    if (!find_gpu(job, &gpu, error) || !run_or_share(job, gpu, result, error))
        return FALSE;
    if (gpu)
        note_gpu(job, gpu);
    float *fastest_s = &job->set->outcome->fastest_run_s;
    if (result->seconds > 0 && (*fastest_s <= 0 || result->seconds < *fastest_s))
        *fastest_s = (float)result->seconds;

    CbJudgement *judgement = &result->judgement;
    job->set->has_nan |= judgement->has_nan != FALSE;
    if (judgement->no_image && job->trial.no_image_fails)
        g_atomic_int_set(&job->runs->no_image_fails, TRUE);
    if (judgement->no_image && g_atomic_int_get(&job->runs->no_image_fails))
        judgement->reason = NULL;
    result->final |= judgement->reason != NULL;
    discard_used_folder(job);
    return TRUE;
}
