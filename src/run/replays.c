#include "resources.h"

#include "cudabisect/base/activity.h"

typedef struct {
    const CbGpu *gpu;
    CbReplayTrial *trial;
    CbReplayer *replayer; /* NULL until it is needed */
} Job;

/* A case that chooses its own GPUs keeps its choice. */
static CbReplayer *make_replayer(const Job *job, GError **error)
{
    g_autofree const char **own = cb_options_env(job->trial->options);
    gboolean selects_gpu = !g_environ_getenv((char **)own, CB_GPU_VISIBLE);
    g_auto(GStrv) selection = selects_gpu ? cb_gpu_environment(job->gpu) : NULL;
    g_auto(GStrv) env = cb_words_concat(own, cb_words_of(selection));
    return cb_replayer_new(job->trial->recording, cb_words_of(env), error);
}

static CbProcessResult *replay(CbReplayer *replayer, CbReplayTrial *trial, GError **error)
{
    if (trial->wrapper)
        return cb_replayer_run_under(replayer, trial->module, trial->wrapper, trial->timeout_s,
                                     error);
    if (!cb_replayer_run(replayer, trial->module, &trial->result, error))
        return NULL;
    CbProcessResult *process = cb_process_result_new();
    g_string_append(process->out, cb_replayer_output(replayer));
    return process;
}

static void do_job(void *data)
{
    Job *job = data;
    g_autoptr(GError) error = NULL;
    job->replayer = job->replayer ? job->replayer : make_replayer(job, &error);
    job->trial->process = job->replayer ? replay(job->replayer, job->trial, &error) : NULL;
    job->trial->reason = error ? cb_intern(error->message) : NULL;
    g_info("replayed a launch%s%s", error ? " in vain: " : "", error ? error->message : "");
}

static void free_job(void *data)
{
    g_clear_pointer(&((Job *)data)->replayer, cb_replayer_free);
    g_free(data);
}

void cb_replays_stop(CbReplays *replays)
{
    g_clear_pointer(&replays->ready, cb_replayer_free);
    g_clear_pointer(&replays->recording, g_free);
    if (replays->gpu)
        cb_devices_give(replays->executor->devices, g_steal_pointer(&replays->gpu));
}

gboolean cb_replays_run(CbReplays *replays, CbReplayTrial *trials, guint n_trials, GError **error)
{
    CB_ACTIVITY activity = cb_activity_begin("replaying a launch");
    if (replays->recording && !g_str_equal(replays->recording, trials->recording))
        cb_replays_stop(replays);
    if (!replays->gpu)
        replays->gpu = cb_devices_take(replays->executor->devices, replays->model);
    if (n_trials == 1 && !trials->wrapper) {
        Job job = { replays->gpu, trials, replays->ready };
        do_job(&job);
        replays->ready = job.replayer;
        replays->recording = replays->recording ? replays->recording : g_strdup(trials->recording);
    } else {
        g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(free_job);
        for (guint i = 0; i < n_trials; i++) {
            g_ptr_array_add(jobs, g_new(Job, 1));
            *(Job *)jobs->pdata[i] = (Job){ replays->gpu, &trials[i], NULL };
        }
        cb_executor_for_each(replays->executor, jobs, replays->executor->settings.jobs, do_job);
    }
    cb_executor_count(replays->executor, (CbExecutorCounts){ .replays = n_trials });
    return cb_executor_check(replays->executor, error);
}
