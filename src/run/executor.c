/* The lab: what all subjects share. */
#include "cudabisect/base/shutdown.h"
#include "trial.h"

/* Workers mostly wait: for a core, for a GPU, or for a stage that another is building. */
enum { SPARE_WORKERS = 512, RACK_CAPACITY = 256 };

static void work(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    CbJob *job = data;
    CbExecutor *executor = job->runner->executor;
    g_autoptr(GError) error = NULL;
    if (!cb_executor_check(executor, &error) || !cb_attempt_make(job, &error))
        cb_executor_abandon(executor, error);
    g_atomic_int_inc(&executor->done);
    g_async_queue_push(job->finished, job);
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
    executor->rack = cb_rack_new(RACK_CAPACITY);
    executor->workers =
        g_thread_pool_new(work, NULL, (int)settings->jobs + SPARE_WORKERS, FALSE, NULL);
    return executor;
}

void cb_executor_free(CbExecutor *executor)
{
    g_thread_pool_free(executor->workers, FALSE, TRUE);
    cb_rack_free(executor->rack);
    cb_devices_free(executor->devices);
    cb_builder_free(executor->builder);
    cb_slots_free(executor->run_slots);
    cb_slots_free(executor->cores);
    g_clear_error(&executor->failure);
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

guint cb_executor_jobs(const CbExecutor *executor)
{
    return executor->settings.jobs;
}

CbExecutorCounts cb_executor_counts(CbExecutor *executor)
{
    return (CbExecutorCounts){
        .asked = (guint)g_atomic_int_get(&executor->asked),
        .done = (guint)g_atomic_int_get(&executor->done),
        .failed = (guint)g_atomic_int_get(&executor->failed),
        .builds = (guint)g_atomic_int_get(&executor->builds),
        .runs = (guint)g_atomic_int_get(&executor->runs),
    };
}

void cb_executor_expect(CbExecutor *executor, int trials)
{
    g_atomic_int_add(&executor->asked, trials);
}

void cb_executor_abandon(CbExecutor *executor, const GError *error)
{
    GError *copy = g_error_copy(error);
    if (!g_atomic_pointer_compare_and_exchange(&executor->failure, NULL, copy))
        g_error_free(copy);
    cb_shutdown_request();
}

gboolean cb_executor_check(CbExecutor *executor, GError **error)
{
    const GError *failure = g_atomic_pointer_get(&executor->failure);
    if (!failure)
        return cb_shutdown_check(error);
    g_propagate_error(error, g_error_copy(failure));
    return FALSE;
}
