/* The lab: what all subjects share. */
#include "cudabisect/shutdown.h"
#include "trial.h"

/* Workers mostly wait: for a core, for a GPU, or for a stage that another is building. */
enum { SPARE_WORKERS = 512, RACK_CAPACITY = 256 };

static void work(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    CbJob *job = data;
    CbLab *lab = job->subject->lab;
    g_autoptr(GError) error = NULL;
    if (!cb_lab_check(lab, &error) || !cb_attempt_make(job, &error))
        cb_lab_abandon(lab, error);
    g_atomic_int_inc(&lab->done);
    g_async_queue_push(job->finished, job);
}

CbLab *cb_lab_new(const CbLabSettings *settings, GError **error)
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

    CbLab *lab = g_new0(CbLab, 1);
    lab->settings = *settings;
    lab->cores = g_steal_pointer(&cores);
    lab->run_slots = cb_slots_new(G_MAXINT);
    lab->builder = builder;
    lab->devices = cb_devices_new(settings->gpus);
    lab->rack = cb_rack_new(RACK_CAPACITY);
    lab->workers = g_thread_pool_new(work, NULL, (int)settings->jobs + SPARE_WORKERS, FALSE, NULL);
    return lab;
}

void cb_lab_free(CbLab *lab)
{
    g_thread_pool_free(lab->workers, FALSE, TRUE);
    cb_rack_free(lab->rack);
    cb_devices_free(lab->devices);
    cb_builder_free(lab->builder);
    cb_slots_free(lab->run_slots);
    cb_slots_free(lab->cores);
    g_clear_error(&lab->failure);
    g_free(lab);
}

CbBuilder *cb_lab_builder(CbLab *lab)
{
    return lab->builder;
}

const CbLabSettings *cb_lab_settings(const CbLab *lab)
{
    return &lab->settings;
}

guint cb_lab_jobs(const CbLab *lab)
{
    return lab->settings.jobs;
}

CbLabCounts cb_lab_counts(CbLab *lab)
{
    return (CbLabCounts){
        .asked = (guint)g_atomic_int_get(&lab->asked),
        .done = (guint)g_atomic_int_get(&lab->done),
        .failed = (guint)g_atomic_int_get(&lab->failed),
        .builds = (guint)g_atomic_int_get(&lab->builds),
        .runs = (guint)g_atomic_int_get(&lab->runs),
    };
}

void cb_lab_forecast(CbLab *lab, int trials)
{
    g_atomic_int_add(&lab->asked, trials);
}

void cb_lab_abandon(CbLab *lab, const GError *error)
{
    GError *copy = g_error_copy(error);
    if (!g_atomic_pointer_compare_and_exchange(&lab->failure, NULL, copy))
        g_error_free(copy);
    cb_shutdown_request();
}

gboolean cb_lab_check(CbLab *lab, GError **error)
{
    const GError *failure = g_atomic_pointer_get(&lab->failure);
    if (!failure)
        return cb_shutdown_check(error);
    g_propagate_error(error, g_error_copy(failure));
    return FALSE;
}
