#include "schedule.h"

#include "key.h"
#include "work.h"

enum {
    MAX_MEMO_BYTES = 512 << 20,
    TASK_BYTES = 16 << 10, /* charged for each task, which bounds their number too */
};

/* One graph on its way. */
typedef struct {
    CbGraph *graph;
    const CbPlace *place;
    guint *missing;     /* by step: how many of its inputs are yet to be made */
    guint pending;      /* steps that are ready and not done */
    const CbStep *stop; /* the first so far that did not succeed */
    GCond done;
} Build;

/* A step that is ready. */
typedef struct {
    Build *build;
    CbStep *step;
    guint64 ticket;
} Job;

/* A distinct step, being taken or remembered. */
typedef struct {
    CbDigest name;
    CbStepResult *yield; /* NULL while it is being taken */
    GSList *waiting;     /* Job */
    GList use;           /* in `by_use`, once it has its yield */
} Task;

struct CbSchedule {
    CbSlots *slots;
    CbDiskCache *shelf;
    CbPrints *prints;
    GThreadPool *pool;

    GMutex lock; /* for what follows, and for every Build */
    GHashTable *tasks;
    GQueue by_use; /* the oldest first */
    gsize memo_bytes;
    guint64 tickets;
};

static void task_free(void *data)
{
    Task *task = data;
    cb_step_result_unref(task->yield);
    g_free(task);
}

static void enqueue(CbSchedule *schedule, Build *build, CbStep *step)
{
    Job *job = g_new(Job, 1);
    *job = (Job){ build, step, schedule->tickets++ };
    build->pending++;
    g_thread_pool_push(schedule->pool, job, NULL);
}

static void pass_on(CbSchedule *schedule, Build *build, const CbStep *step)
{
    for (guint i = 0; i < step->outputs->len; i++)
        ((CbFile *)step->outputs->pdata[i])->blob = &g_array_index(step->yield->blobs, CbBlob, i);
    for (guint i = 0; i < step->readers->len; i++) {
        CbStep *reader = step->readers->pdata[i];
        /* Steps that nvcc would take before a failed one go on: one of them may fail first. */
        if (--build->missing[reader->order] == 0 &&
            (!build->stop || reader->order < build->stop->order))
            enqueue(schedule, build, reader);
    }
}

/* Frees the job. Call it with the lock held. */
static void finish(CbSchedule *schedule, Job *job, CbStepResult *yield)
{
    Build *build = job->build;
    job->step->yield = cb_step_result_ref(yield);
    if (cb_step_result_succeeded(yield))
        pass_on(schedule, build, job->step);
    else if (!build->stop || job->step->order < build->stop->order)
        build->stop = job->step;
    if (--build->pending == 0)
        g_cond_signal(&build->done);
    g_free(job);
}

/* Hands the job to the task of that name, and returns the task if it is new and so the caller's. */
static Task *join_task(CbSchedule *schedule, Job *job, const CbDigest *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
    Task *task = g_hash_table_lookup(schedule->tasks, name->hex);
    if (task && task->yield) {
        g_queue_unlink(&schedule->by_use, &task->use);
        g_queue_push_tail_link(&schedule->by_use, &task->use);
        finish(schedule, job, task->yield);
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

/* Takes `yield`. */
static void complete_task(CbSchedule *schedule, Task *task, CbStepResult *yield)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
    task->yield = yield;
    g_autoptr(GSList) waiting = g_slist_reverse(g_steal_pointer(&task->waiting));
    for (GSList *link = waiting; link; link = link->next)
        finish(schedule, link->data, yield);

    g_queue_push_tail_link(&schedule->by_use, &task->use);
    schedule->memo_bytes += TASK_BYTES + cb_step_result_size(yield);
    while (schedule->memo_bytes > MAX_MEMO_BYTES) {
        Task *oldest = g_queue_pop_head_link(&schedule->by_use)->data;
        schedule->memo_bytes -= TASK_BYTES + cb_step_result_size(oldest->yield);
        g_hash_table_remove(schedule->tasks, oldest->name.hex);
    }
}

static CbStepResult *load(CbSchedule *schedule, const CbWork *work)
{
    CbStepResult *yield = cb_disk_cache_load(schedule->shelf, &work->key);
    if (yield && yield->blobs->len != work->step->outputs->len)
        g_clear_pointer(&yield, cb_step_result_unref);
    return yield;
}

static void announce(const CbStep *step, const CbStepResult *yield)
{
    const GPtrArray *files = step->outputs->len > 0 ? step->outputs : step->inputs;
    const CbFile *file = files->len > 0 ? files->pdata[0] : NULL;
    g_autofree char *tool = g_path_get_basename(step->argv[0]);
    g_info("ran %s for %s in %.2f s", tool, file ? file->name : "nothing", yield->result->seconds);
}

static CbStepResult *load_or_run(CbSchedule *schedule, const CbWork *work)
{
    CbStepResult *yield = load(schedule, work);
    if (yield)
        return yield;
    int claim = cb_disk_cache_claim(schedule->shelf, &work->key);
    yield = load(schedule, work);
    if (!yield) {
        yield = cb_work_do(work);
        announce(work->step, yield);
        if (cb_step_result_succeeded(yield) && cb_prints_still_hold(schedule->prints))
            cb_disk_cache_store(schedule->shelf, &work->key, yield);
    }
    cb_disk_cache_release(claim);
    return yield;
}

/* A step that ran out of time may not under another limit. */
static CbDigest name_task(const CbWork *work)
{
    GChecksum *sum = cb_digest_start(work->key.hex);
    cb_digest_add_number(sum, (gint64)(work->graph->call->timeout_s * G_USEC_PER_SEC));
    return cb_digest_finish(sum);
}

static void do_job(void *data, void *schedule_data)
{
    Job *job = data;
    CbSchedule *schedule = schedule_data;
    const CbPlace *place = job->build->place;
    CbWork work = {
        job->build->graph, job->step,       place,
        schedule->prints,  schedule->slots, cb_key_of(job->step, place, schedule->prints)
    };
    /* Few builds share a fill, and remembering them would crowd out what they do share. */
    if (!work.graph->cached || work.step->kind == CB_STEP_FILL ||
        work.step->kind == CB_STEP_REPLACE) {
        g_autoptr(CbStepResult) yield = cb_work_do(&work);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
        finish(schedule, job, yield);
        return;
    }
    CbDigest name = name_task(&work);
    Task *task = join_task(schedule, job, &name);
    if (task)
        complete_task(schedule, task,
                      work.step->kind == CB_STEP_STAGE ? load_or_run(schedule, &work)
                                                       : cb_work_do(&work));
}

static int compare_urgency(const void *a, const void *b, void *unused)
{
    (void)unused;
    const Job *first = a;
    const Job *second = b;
    if (first->step->priority != second->step->priority)
        return second->step->priority - first->step->priority;
    return first->ticket < second->ticket ? -1 : 1;
}

CbSchedule *cb_schedule_new(CbSlots *slots, CbDiskCache *shelf)
{
    CbSchedule *schedule = g_new0(CbSchedule, 1);
    schedule->slots = slots;
    schedule->shelf = shelf;
    schedule->prints = cb_prints_new();
    schedule->pool = g_thread_pool_new(do_job, schedule, (int)cb_slots_size(slots), FALSE, NULL);
    g_thread_pool_set_sort_function(schedule->pool, compare_urgency, NULL);
    g_mutex_init(&schedule->lock);
    schedule->tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, task_free);
    return schedule;
}

void cb_schedule_free(CbSchedule *schedule)
{
    g_thread_pool_free(schedule->pool, FALSE, TRUE);
    cb_prints_free(schedule->prints);
    g_mutex_clear(&schedule->lock);
    g_hash_table_unref(schedule->tasks);
    g_free(schedule);
}

const CbStep *cb_schedule_run(CbSchedule *schedule, CbGraph *graph)
{
    g_autoptr(CbPlace) place = cb_place_new(graph);
    g_autofree guint *missing = g_new(guint, graph->steps->len);
    Build build = { .graph = graph, .place = place, .missing = missing };
    g_cond_init(&build.done);

    g_mutex_lock(&schedule->lock);
    for (guint i = 0; i < graph->steps->len; i++) {
        CbStep *step = graph->steps->pdata[i];
        missing[i] = step->inputs->len;
        if (missing[i] == 0)
            enqueue(schedule, &build, step);
    }
    while (build.pending > 0)
        g_cond_wait(&build.done, &schedule->lock);
    g_mutex_unlock(&schedule->lock);

    g_cond_clear(&build.done);
    return build.stop;
}
