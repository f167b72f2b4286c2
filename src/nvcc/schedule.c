#include "steps.h"

enum {
    MAX_REMEMBERED_BYTES = 512 << 20,
    TASK_BYTES = 16 << 10, /* charged for each task, which bounds their number too */
};

/* A graph that is being run. */
typedef struct {
    const CbStepEnv *env;
    guint pending;        /* steps that are ready and not done */
    const CbStep *failed; /* the first so far that did not succeed */
    GCond done;
} Build;

/* A step whose inputs have been made. */
typedef struct {
    Build *build;
    CbStep *step;
    guint64 serial;
} Job;

/* The one run of all the steps that have the same key, and then its result. */
typedef struct {
    CbDigest name;
    CbStepResult *result; /* NULL while it runs */
    GSList *waiting;      /* Job */
    GList use;            /* in `by_use`, once it has its result */
} Task;

struct CbSchedule {
    CbSlots *slots;
    CbDiskCache *cache;
    CbFingerprints *fingerprints;
    GThreadPool *pool;

    GMutex lock; /* for what follows, and for every Build */
    GHashTable *tasks;
    GQueue by_use; /* the oldest first */
    gsize remembered_bytes;
    guint64 jobs_made;
};

static void task_free(void *data)
{
    Task *task = data;
    cb_step_result_unref(task->result);
    g_free(task);
}

static void enqueue(CbSchedule *schedule, Build *build, CbStep *step)
{
    Job *job = CB_NEW(Job, build, step, schedule->jobs_made++);
    build->pending++;
    g_thread_pool_push(schedule->pool, job, NULL);
}

static void start_readers(CbSchedule *schedule, Build *build, const CbStep *step)
{
    for (guint i = 0; i < step->outputs->len; i++)
        ((CbFile *)step->outputs->pdata[i])->blob = &g_array_index(step->result->blobs, CbBlob, i);
    CB_FOR_EACH (CbStep, reader, step->readers) {
        /* Steps that nvcc would take before a failed one go on: one of them may fail first. */
        if (--reader->missing == 0 && (!build->failed || reader->order < build->failed->order))
            enqueue(schedule, build, reader);
    }
}

/* Frees the job. Call it with the lock held. */
static void finish(CbSchedule *schedule, Job *job, CbStepResult *result)
{
    Build *build = job->build;
    job->step->result = cb_step_result_ref(result);
    if (cb_step_result_succeeded(result))
        start_readers(schedule, build, job->step);
    else if (!build->failed || job->step->order < build->failed->order)
        build->failed = job->step;
    if (--build->pending == 0)
        g_cond_signal(&build->done);
    g_free(job);
}

/* Adds the job to the task with that name. Returns the task if it is new: the caller runs it. */
static Task *join_task(CbSchedule *schedule, Job *job, const CbDigest *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
    Task *task = g_hash_table_lookup(schedule->tasks, name->hex);
    if (task && task->result) {
        g_queue_unlink(&schedule->by_use, &task->use);
        g_queue_push_tail_link(&schedule->by_use, &task->use);
        finish(schedule, job, task->result);
        return NULL;
    }
    gboolean is_new = !task;
    if (is_new) {
        task = g_new0(Task, 1);
        task->name = *name;
        task->use.data = task;
        g_hash_table_insert(schedule->tasks, task->name.hex, task);
    }
    task->waiting = g_slist_prepend(task->waiting, job);
    return is_new ? task : NULL;
}

/* Takes `result`. */
static void complete_task(CbSchedule *schedule, Task *task, CbStepResult *result)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
    task->result = result;
    g_autoptr(GSList) waiting = g_slist_reverse(g_steal_pointer(&task->waiting));
    for (GSList *link = waiting; link; link = link->next)
        finish(schedule, link->data, result);

    g_queue_push_tail_link(&schedule->by_use, &task->use);
    schedule->remembered_bytes += TASK_BYTES + cb_step_result_size(result);
    while (schedule->remembered_bytes > MAX_REMEMBERED_BYTES) {
        Task *oldest = g_queue_pop_head_link(&schedule->by_use)->data;
        schedule->remembered_bytes -= TASK_BYTES + cb_step_result_size(oldest->result);
        g_hash_table_remove(schedule->tasks, oldest->name.hex);
    }
}

static CbStepResult *load(CbSchedule *schedule, const CbStep *step, const CbDigest *key)
{
    CbStepResult *result = cb_disk_cache_load(schedule->cache, key);
    if (result && result->blobs->len != step->outputs->len)
        g_clear_pointer(&result, cb_step_result_unref);
    return result;
}

static void log_stage(const CbStep *step, const CbStepResult *result)
{
    const GPtrArray *files = step->outputs->len > 0 ? step->outputs : step->inputs;
    const CbFile *file = files->len > 0 ? files->pdata[0] : NULL;
    g_autofree char *tool = g_path_get_basename(step->argv[0]);
    g_info("ran %s for %s in %.2f s", tool, file ? file->name : "nothing",
           result->process->seconds);
}

static CbStepResult *load_or_run(CbSchedule *schedule, const CbStepEnv *env, const CbStep *step,
                                 CbDigest key)
{
    CbStepResult *result = load(schedule, step, &key);
    if (result)
        return result;
    int lock = cb_disk_cache_lock(schedule->cache, &key);
    result = load(schedule, step, &key);
    if (!result) {
        result = cb_step_run(env, step, key);
        log_stage(step, result);
        if (cb_step_result_succeeded(result) && cb_fingerprints_unchanged(schedule->fingerprints))
            cb_disk_cache_store(schedule->cache, &key, result);
    }
    cb_disk_cache_unlock(lock);
    return result;
}

static void do_job(void *data, void *schedule_data)
{
    Job *job = data;
    CbSchedule *schedule = schedule_data;
    const CbStepEnv *env = job->build->env;
    const CbStep *step = job->step;
    CbDigest key = cb_step_key(env, step);
    /* Few builds share a patched file, and remembering it would push out what they do share. */
    if (!env->graph->cached || step->kind == CB_STEP_PATCH || step->kind == CB_STEP_REPLACE) {
        g_autoptr(CbStepResult) result = cb_step_run(env, step, key);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
        finish(schedule, job, result);
        return;
    }
    /* A step that timed out may finish under another limit, so the limit is part of the name. */
    GChecksum *sum = cb_digest_start(key.hex);
    cb_digest_add_number(sum, (gint64)(env->graph->call->timeout_s * G_USEC_PER_SEC));
    CbDigest name = cb_digest_finish(sum);
    Task *task = join_task(schedule, job, &name);
    if (task)
        complete_task(schedule, task,
                      step->kind == CB_STEP_STAGE ? load_or_run(schedule, env, step, key)
                                                  : cb_step_run(env, step, key));
}

static int compare_priority(const void *a, const void *b, void *unused)
{
    (void)unused;
    const Job *first = a;
    const Job *second = b;
    if (first->step->priority != second->step->priority)
        return second->step->priority - first->step->priority;
    return first->serial < second->serial ? -1 : 1;
}

CbSchedule *cb_schedule_new(CbSlots *slots, CbDiskCache *cache)
{
    CbSchedule *schedule = g_new0(CbSchedule, 1);
    schedule->slots = slots;
    schedule->cache = cache;
    schedule->fingerprints = cb_fingerprints_new();
    schedule->pool = g_thread_pool_new(do_job, schedule, (int)cb_slots_size(slots), FALSE, NULL);
    g_thread_pool_set_sort_function(schedule->pool, compare_priority, NULL);
    g_mutex_init(&schedule->lock);
    schedule->tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_free);
    return schedule;
}

void cb_schedule_free(CbSchedule *schedule)
{
    g_thread_pool_free(schedule->pool, FALSE, TRUE);
    cb_fingerprints_free(schedule->fingerprints);
    g_mutex_clear(&schedule->lock);
    g_hash_table_unref(schedule->tasks);
    g_free(schedule);
}

const CbStep *cb_schedule_run(CbSchedule *schedule, CbGraph *graph)
{
    g_autoptr(CbStepEnv) env = cb_step_env_new(graph, schedule->slots, schedule->fingerprints);
    Build build = { .env = env };
    g_cond_init(&build.done);

    g_mutex_lock(&schedule->lock);
    CB_FOR_EACH (CbStep, step, graph->steps)
        if (step->missing == 0)
            enqueue(schedule, &build, step);
    while (build.pending > 0)
        g_cond_wait(&build.done, &schedule->lock);
    g_mutex_unlock(&schedule->lock);

    g_cond_clear(&build.done);
    return build.failed;
}
