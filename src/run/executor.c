/* The executor: the threads, cores and GPUs that all cases share. */
#include "cudabisect/base/activity.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "resources.h"

#include <math.h>

enum {
    SPARE_WORKERS = 512,    /* most wait: for a core, a GPU, or a stage that another is building */
    RUN_PRIORITY = 1000000, /* above every build, so that results come early */
    LOGGED_BYTES = 64 << 10,
    COMPARED_BYTES = 256 << 20,
};

typedef struct {
    void (*work)(void *item);
    void *item;
    GAsyncQueue *finished; /* gets the task when it is done */
} Task;

static void do_task(void *data, G_GNUC_UNUSED void *unused)
{
    Task *task = data;
    task->work(task->item);
    g_async_queue_push(task->finished, task);
}

CbExecutor *cb_executor_new(const CbExecutorSettings *settings, GError **error)
{
    g_autoptr(CbSlots) cores = cb_slots_new(settings->jobs);
    CbBuilderSettings building = {
        .slots = cores,
        .nvcc = settings->nvcc,
        .cache_dir = settings->cache_dir,
        .out_dir = settings->out_dir,
    };
    CbBuilder *builder = cb_builder_new(&building, error);
    if (!builder)
        return NULL;

    CbExecutor *executor = g_new0(CbExecutor, 1);
    executor->settings = *settings;
    executor->settings.build = settings->build ? settings->build : cb_builder_build;
    executor->cores = g_steal_pointer(&cores);
    executor->run_slots = cb_slots_new(G_MAXINT);
    executor->builder = builder;
    executor->devices = cb_devices_new(settings->gpus);
    executor->recent_builds = cb_recent_builds_new();
    g_mutex_init(&executor->lock);
    executor->workers =
        g_thread_pool_new(do_task, NULL, (int)settings->jobs + SPARE_WORKERS, FALSE, NULL);
    return executor;
}

void cb_executor_free(CbExecutor *executor)
{
    g_thread_pool_free(executor->workers, FALSE, TRUE);
    cb_recent_builds_free(executor->recent_builds);
    g_mutex_clear(&executor->lock);
    cb_devices_free(executor->devices);
    cb_builder_free(executor->builder);
    cb_slots_free(executor->run_slots);
    cb_slots_free(executor->cores);
    g_clear_error(&executor->first_error);
    g_free(executor);
}

CbBuilder *cb_executor_builder(CbExecutor *executor)
{
    return executor->builder;
}

const CbExecutorSettings *cb_executor_settings(const CbExecutor *executor)
{
    return &executor->settings;
}

CbExecutorCounts cb_executor_counts(CbExecutor *executor)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->lock);
    return executor->counts;
}

void cb_executor_count(CbExecutor *executor, CbExecutorCounts more)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->lock);
    executor->counts.asked += more.asked;
    executor->counts.done += more.done;
    executor->counts.failed += more.failed;
    executor->counts.builds += more.builds;
    executor->counts.runs += more.runs;
    executor->counts.replays += more.replays;
}

void cb_executor_expect(CbExecutor *executor, int trials)
{
    cb_executor_count(executor, (CbExecutorCounts){ .asked = (guint)trials });
}

void cb_executor_abandon(CbExecutor *executor, const GError *error)
{
    GError *copy = g_error_copy(error);
    if (!g_atomic_pointer_compare_and_exchange(&executor->first_error, NULL, copy))
        g_error_free(copy);
    if (!g_error_matches(error, CB_ERROR, CB_ERROR_BUDGET))
        cb_shutdown_request();
}

gboolean cb_executor_check(CbExecutor *executor, GError **error)
{
    const GError *first = g_atomic_pointer_get(&executor->first_error);
    if (!first)
        return cb_shutdown_check(error);
    g_propagate_error(error, g_error_copy(first));
    return FALSE;
}

gboolean cb_executor_is_spent(CbExecutor *executor)
{
    return g_error_matches(g_atomic_pointer_get(&executor->first_error), CB_ERROR, CB_ERROR_BUDGET);
}

gboolean cb_executor_check_faults(CbExecutor *executor, GError **error)
{
    return cb_executor_is_spent(executor) || cb_executor_check(executor, error);
}

static gboolean allows_run(const CbExecutor *executor, guint made, GError **error)
{
    guint most = executor->settings.budget.runs;
    return !most || made < most ||
           cb_fail(error, CB_ERROR_BUDGET, "it has made the %u run%s of --max-runs", most,
                   most == 1 ? "" : "s");
}

gboolean cb_executor_check_runs_left(CbExecutor *executor, GError **error)
{
    return allows_run(executor, (guint)g_atomic_int_get(&executor->runs_asked), error);
}

void cb_executor_for_each(CbExecutor *executor, const GPtrArray *items, guint limit,
                          void (*work)(void *item))
{
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    g_autofree Task *tasks = g_new(Task, items->len);
    for (guint started = 0, ended = 0; ended < items->len; ended++) {
        for (; started < items->len && started - ended < limit; started++) {
            tasks[started] = (Task){ work, items->pdata[started], finished };
            g_thread_pool_push(executor->workers, &tasks[started], NULL);
        }
        g_async_queue_pop(finished);
    }
}

CbBuildFolder *cb_executor_build(CbExecutor *executor, CbBuildRequest request, GError **error)
{
    char *path = cb_folder_make_unique(cb_shutdown_scratch(), "cell", error);
    if (!path)
        return NULL;
    request.folder = path;
    request.only_builds = executor->settings.build_only || cb_case_only_builds(request.c);
    CB_ACTIVITY activity = cb_activity_begin("building %s", request.c->name);
    CbBuildFolder *folder = CB_NEW(
        CbBuildFolder, executor->settings.build(executor->builder, &request, error), path, 1);
    if (!folder->build)
        g_clear_pointer(&folder, cb_build_folder_unref);
    return folder;
}

static CbActivity *begin_run_activity(const CbTrial *trial)
{
    const char *verb = trial->confirms ? "confirming" : "trying";
    if (trial->plan || trial->alteration)
        verb = "experimenting with";
    const CbOutcome *outcome = trial->outcome;
    g_autofree char *joined = g_strjoinv(" ", (char **)outcome->flags);
    const char *flags = *joined ? joined : "no flags";
    guint run = outcome->runs + 1;
    if (trial->runs > 1 && run <= trial->runs)
        return cb_activity_begin("%s %s, run %u of %u", verb, flags, run, trial->runs);
    return run > 1 ? cb_activity_begin("%s %s, run %u", verb, flags, run)
                   : cb_activity_begin("%s %s", verb, flags);
}

/* Gives the run a folder for its hook, and adds to `env` what loads that. */
static char *prepare_hook(const CbHookPlan *plan, char ***env, GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "hook", error);
    g_auto(GStrv) own = g_steal_pointer(env);
    g_auto(GStrv) added = folder ? cb_hook_prepare(plan, folder, cb_words_of(own), error) : NULL;
    *env = cb_words_concat(cb_words_of(own), cb_words_of(added));
    return added ? g_steal_pointer(&folder) : NULL;
}

static CbProcessResult *execute(CbExecutor *executor, CbExecution *execution, const CbGpu *gpu,
                                GError **error)
{
    const CbBuild *build = execution->build;
    const CbCase *c = execution->c;
    const CbAlteration *alteration =
        execution->trial->alteration ? execution->trial->alteration : &(CbAlteration){ 0 };

    /* A case that chooses its own GPUs, as one that needs several must, keeps its choice. */
    gboolean selects_gpu = gpu && !g_environ_getenv(build->env, CB_GPU_VISIBLE);
    g_auto(GStrv) selection = selects_gpu ? cb_gpu_environment(gpu) : NULL;
    g_auto(GStrv) added = cb_words_concat(cb_words_of(build->watch_env), cb_words_of(selection));
    g_auto(GStrv) own_env = cb_words_concat(cb_words_of(build->env), cb_words_of(added));
    g_auto(GStrv) env = cb_words_concat(cb_words_of(own_env), alteration->env);
    g_auto(GStrv) argv = cb_words_concat(alteration->wrapper, cb_words_of(build->argv));
    g_autofree char *hook_folder = NULL;
    const CbHookPlan *hook = execution->hook ? execution->hook : alteration->hook;
    if (hook && !(hook_folder = prepare_hook(hook, &env, error)))
        return NULL;

    double factor = alteration->timeout_factor > 0 ? alteration->timeout_factor : 1;
    const CbOptions *options = execution->trial->options;
    double limit_s = cb_time_limit(execution->time_limits, options, execution->patience);
    gboolean shortened = limit_s < cb_time_limit(execution->time_limits, options, CB_WAIT_IN_FULL);

    g_autoptr(CbJudge) judge = cb_judge_new(c, execution->extras);
    CbCommand command = {
        .argv = cb_words_of(argv),
        .dir = alteration->dir ? alteration->dir : build->dir,
        .env = cb_words_of(env),
        .timeout_s = isfinite(limit_s) ? limit_s * factor : 0,
        .keep_bytes = c->compare.enabled ? COMPARED_BYTES : LOGGED_BYTES,
        .watch = cb_judge_watch,
        .poll = cb_judge_poll,
        .watch_data = judge,
    };
    CB_ACTIVITY activity = begin_run_activity(execution->trial);
    int started = g_atomic_int_add(&executor->runs_started, 1);
    execution->overlapped = g_atomic_int_get(&executor->runs_ended) != started;
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    execution->overlapped |= g_atomic_int_get(&executor->runs_started) != started + 1;
    g_atomic_int_inc(&executor->runs_ended);
    g_clear_pointer(&execution->report, cb_hook_report_free);
    if (!result ||
        (hook_folder && result->timed_out && !cb_hook_note_timeout(hook_folder, error)) ||
        (hook_folder && !(execution->report = cb_hook_read(hook_folder, error))))
        return NULL;
    execution->judgement = cb_judge_decide(judge, result);
    if (alteration->must_replace && !execution->judgement.reason)
        execution->judgement.reason = cb_hook_why_not_replaced(execution->report);
    execution->cut_short = shortened && result->timed_out;
    if (execution->numbers) {
        cb_numbers_set(execution->numbers, CB_METRIC_TIME, cb_estimate_exact(result->seconds));
        execution->refused_number = cb_judge_read_numbers(judge, execution->numbers);
    }
    return g_steal_pointer(&result);
}

/* Calls off all work if the run has left `gpu` broken. */
static void check_gpu(CbExecutor *executor, const CbExecution *execution, const CbGpu *gpu)
{
    g_autoptr(GError) error = NULL;
    if (cb_devices_check(executor->devices, gpu, execution->judgement.gpu_suspect, &error))
        return;
    g_autofree char *flags = g_strjoinv(" ", (char **)execution->trial->outcome->flags);
    g_prefix_error(&error, "after running %s with '%s': ", execution->c->name, flags);
    cb_executor_abandon(executor, error);
}

CbProcessResult *cb_executor_run(CbExecutor *executor, CbExecution *execution, GError **error)
{
    gboolean needs_core = !execution->c->gpu || cb_case_traits(execution->c)->builds_as_it_runs;
    gboolean takes_machine = execution->retry_alone || execution->numbers;
    guint cores = takes_machine ? cb_slots_size(executor->cores) : (guint)needs_core;
    guint run_slots = execution->alone || takes_machine ? cb_slots_size(executor->run_slots) : 1;

    /* All runs take these in the same order, so none can deadlock. */
    const CbGpu *gpu = execution->gpu ? cb_devices_take(executor->devices, execution->gpu) : NULL;
    cb_slots_take(executor->run_slots, run_slots, 0);
    if (cores)
        cb_slots_take(executor->cores, cores, RUN_PRIORITY);
    guint made = (guint)g_atomic_int_add(&executor->runs_asked, 1);
    g_autoptr(CbProcessResult) result =
        allows_run(executor, made, error) ? execute(executor, execution, gpu, error) : NULL;
    if (result && gpu && !cb_judgement_passed(&execution->judgement))
        check_gpu(executor, execution, gpu);
    cb_slots_give(executor->cores, cores);
    cb_slots_give(executor->run_slots, run_slots);
    if (gpu)
        cb_devices_give(executor->devices, gpu);

    if (!result || !cb_executor_check_faults(executor, error))
        return NULL;
    cb_executor_count(executor, (CbExecutorCounts){ .runs = 1 });
    return g_steal_pointer(&result);
}
