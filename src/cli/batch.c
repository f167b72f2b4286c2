#include "batch.h"

#include "cli.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/slurm/slurm.h"
#include "cudabisect/store/stored_run.h"
#include "progress.h"

#include <string.h>
#include <unistd.h>

enum {
    MAX_SILENT_POLLS = 40, /* long enough for a controller to restart */
    NFS_DELAY_S = 60,      /* how long NFS may go on denying that a new file exists */
};

/* Every poll is a call to the controller, which all users of a cluster share. */
static const double FIRST_PAUSE_S = 0.5;
static const double PAUSE_GROWTH = 1.2;
static const double LONGEST_PAUSE_S = 30;

typedef struct {
    const CbBatch *batch;
    char *id;
    GArray *shards;        /* guint; task T runs those at T, T + n_tasks and so on */
    guint n_tasks;         /* 0 for a job that an earlier submitter left */
    const char **endings;  /* for each task, the state that it was seen to end in, or NULL */
    const char *hindrance; /* why the job was last seen waiting */
    CbProgress progress;   /* atomic, since the progress line has its own thread */
} Job;

static void job_clear(Job *job)
{
    g_free(job->id);
    g_clear_pointer(&job->shards, g_array_unref);
    g_free(job->endings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static char *job_file(const Job *job, const char *suffix)
{
    return g_strconcat(job->batch->folder, "/job", suffix, NULL);
}

static guint shard_at(const Job *job, guint i)
{
    return g_array_index(job->shards, guint, i);
}

static char *shard_file(const Job *job, guint i, const char *suffix)
{
    return g_strdup_printf("%s/shards/%u%s", job->batch->folder, shard_at(job, i), suffix);
}

/* The text of `path`, which it frees; empty if there is no such file. */
static char *take_contents(char *path)
{
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_free(path);
    return text ? g_strstrip(text) : g_strdup("");
}

static void take_away(char *path)
{
    unlink(path);
    g_free(path);
}

/* The trap makes the shell wait for a shard that is told to stop: once the script has ended, Slurm
 * kills what is left of it. */
static char *compose_script(const Job *job)
{
    g_autofree char *shards = g_build_filename(job->batch->folder, "shards", NULL);
    g_autofree char *quoted = g_shell_quote(shards);
    GString *script = g_string_new("#!/bin/sh\ntrap 'exit 143' TERM\n");
    g_string_append_printf(script, "case %s in\n", job->n_tasks > 1 ? "$SLURM_ARRAY_TASK_ID" : "0");
    for (guint task = 0; task < job->n_tasks; task++) {
        g_string_append_printf(script, "%u) set --", task);
        for (guint i = task; i < job->shards->len; i += job->n_tasks)
            g_string_append_printf(script, " %u", shard_at(job, i));
        g_string_append(script, " ;;\n");
    }
    g_string_append_printf(script,
                           "esac\n"
                           "result=0\n"
                           "for shard; do\n"
                           "    into=%s/$shard\n"
                           "    %s --shard \"$shard/%u\" --into \"$into\" \\\n"
                           "        >/dev/null 2>\"$into.log\"\n"
                           "    status=$?\n"
                           "    echo \"$status\" >\"$into.exit\" || status=%d\n"
                           "    [ \"$status\" -le %d ] || result=$status\n"
                           "done\n"
                           "exit \"$result\"\n",
                           quoted, job->batch->command, job->batch->n_shards, CB_EXIT_UNJUDGED,
                           CB_EXIT_NO);
    return g_string_free(script, FALSE);
}

static void cancel(const Job *job)
{
    g_autoptr(GError) error = NULL;
    if (cb_slurm_cancel(job->id, &error))
        g_message("Cancelled Slurm job %s. --resume goes on from here.", job->id);
    else
        g_warning("Slurm job %s may still be running: %s", job->id, error->message);
}

static gboolean submit(Job *job, GError **error)
{
    for (guint i = 0; i < job->shards->len; i++) {
        take_away(shard_file(job, i, ".log"));
        take_away(shard_file(job, i, ".exit"));
    }
    g_autofree char *shards = g_build_filename(job->batch->folder, "shards", NULL);
    g_autofree char *script = job_file(job, ".sh");
    g_autofree char *text = compose_script(job);
    if (!cb_folder_make(shards, error) || !g_file_set_contents(script, text, -1, error))
        return FALSE;

    g_autofree char *run_id = g_path_get_basename(job->batch->folder);
    g_autofree char *name = g_strconcat("cudabisect-", run_id, NULL);
    g_autofree char *log = job_file(job, ".log");
    job->id = cb_slurm_submit(
        &(CbSlurmRequest){ name, script, log, job->n_tasks, job->batch->options }, error);
    if (!job->id)
        return FALSE;

    g_autofree char *id_file = job_file(job, ".id");
    if (!g_file_set_contents(id_file, job->id, -1, error)) {
        cancel(job);
        return FALSE;
    }
    g_message("Submitted %u of %u shards as Slurm job %s, in %u %s.", job->shards->len,
              job->batch->n_shards, job->id, job->n_tasks, job->n_tasks == 1 ? "task" : "tasks");
    return TRUE;
}

static void count_cells(Job *job)
{
    g_autoptr(CbRun) run = cb_run_load(job->batch->folder, NULL);
    guint done = 0;
    guint failed = 0;
    for (guint i = 0; run && i < run->cases->len; i++) {
        const CbRunCase *c = run->cases->pdata[i];
        for (guint j = 0; j < c->cells->len; j++) {
            const CbOutcome *outcome = g_array_index(c->cells, CbCell, j).outcome;
            done += outcome->verdict != CB_VERDICT_PENDING;
            failed += cb_outcome_failed(outcome);
        }
    }
    g_atomic_int_set(&job->progress.done, done);
    g_atomic_int_set(&job->progress.failed, failed);
}

static CbProgress read_progress(void *data)
{
    Job *job = data;
    guint done = g_atomic_int_get(&job->progress.done);
    return (CbProgress){ .done = done,
                         .asked = MAX(done, job->batch->n_cells),
                         .failed = g_atomic_int_get(&job->progress.failed) };
}

/* Takes note of how the tasks stand, and tells whether all have ended. */
static gboolean review(Job *job, const GArray *tasks)
{
    gboolean running = FALSE;
    const CbSlurmTask *waiting = NULL;
    for (guint i = 0; i < tasks->len; i++) {
        const CbSlurmTask *task = &g_array_index(tasks, CbSlurmTask, i);
        if (g_str_equal(task->state, "PENDING"))
            waiting = task;
        else if (!task->ended)
            running = TRUE;
        else if (task->index < job->n_tasks)
            job->endings[task->index] = task->state;
    }
    if (waiting && !running && waiting->reason && waiting->reason != job->hindrance) {
        job->hindrance = waiting->reason;
        g_message("Slurm job %s is waiting: %s.", job->id, job->hindrance);
    }
    return !running && !waiting;
}

static gboolean poll_until_ended(Job *job, GError **error)
{
    double pause_s = FIRST_PAUSE_S;
    for (guint silent_polls = 0;;) {
        g_autoptr(GError) silence = NULL;
        g_autoptr(GArray) tasks = cb_slurm_tasks(job->id, &silence);
        if (!cb_shutdown_check(error))
            return FALSE;
        if (tasks && review(job, tasks))
            return TRUE;
        silent_polls = tasks ? 0 : silent_polls + 1;
        if (silent_polls == 1)
            g_warning("%s; trying again", silence->message);
        if (silent_polls == MAX_SILENT_POLLS)
            return cb_fail(
                error, CB_ERROR_SYSTEM,
                "%s\nhint: Slurm job %s may still be running; --resume takes it up again",
                silence->message, job->id);
        count_cells(job);
        if (!cb_shutdown_sleep(pause_s, error))
            return FALSE;
        pause_s = MIN(pause_s * PAUSE_GROWTH, LONGEST_PAUSE_S);
    }
}

static gboolean follow(Job *job, GError **error)
{
    cb_progress_start(read_progress, job);
    gboolean ended = poll_until_ended(job, error);
    cb_progress_stop();
    if (ended)
        take_away(job_file(job, ".id"));
    else if (!cb_shutdown_check(NULL))
        cancel(job);
    return ended;
}

/* A job outlives a submitter that is killed, and no shard may have two writers. */
static gboolean follow_leftover(const CbBatch *batch, GError **error)
{
    g_auto(Job) job = { .batch = batch };
    job.id = take_contents(job_file(&job, ".id"));
    if (!*job.id)
        return TRUE;
    g_message("Waiting for Slurm job %s, which was submitted earlier.", job.id);
    return follow(&job, error);
}

static gboolean is_finished(const Job *job, guint i)
{
    g_autofree char *folder = shard_file(job, i, "");
    g_autoptr(CbRun) shard = cb_run_peek(folder, NULL);
    return shard && shard->complete;
}

/* A task that completed has finished its shards, even if their files do not show here yet. */
static gboolean await_files(const Job *job, GError **error)
{
    guint waited_s = 0;
    for (guint i = 0; i < job->shards->len; i++) {
        if (g_strcmp0(job->endings[i % job->n_tasks], "COMPLETED") != 0)
            continue;
        for (; waited_s < NFS_DELAY_S && !is_finished(job, i); waited_s++) {
            if (!cb_shutdown_sleep(1, error))
                return FALSE;
        }
    }
    return TRUE;
}

/* What a shard said as it gave up: the last error in its log, or else all of that. */
static const char *last_words(const char *log)
{
    static const char prefix[] = "cudabisect: ";
    const char *words = log;
    for (const char *at = log; (at = strstr(at, prefix)); at++) {
        if (at == log || at[-1] == '\n')
            words = at + strlen(prefix);
    }
    return words;
}

static gboolean report_loss(const Job *job, guint i, GPtrArray *losses, GError **error)
{
    g_autofree char *status = take_contents(shard_file(job, i, ".exit"));
    g_autofree char *log = take_contents(shard_file(job, i, ".log"));
    if (g_ascii_strtoull(status, NULL, 10) == CB_EXIT_INPUT)
        return cb_fail(error, CB_ERROR_INPUT, "shard %u: %s", shard_at(job, i), last_words(log));

    const char *ending = job->endings[i % job->n_tasks];
    g_autofree char *where = *status ? shard_file(job, i, ".log") : job_file(job, ".log");
    GString *loss = g_string_new(NULL);
    g_string_printf(loss, "shard %u was in task %u of Slurm job %s, which ended", shard_at(job, i),
                    i % job->n_tasks, job->id);
    if (ending)
        g_string_append_printf(loss, " as %s", ending);
    if (*status)
        g_string_append_printf(loss, ", with exit status %s", status);
    if (g_file_test(where, G_FILE_TEST_EXISTS))
        g_string_append_printf(loss, " (see %s)", where);
    else
        g_string_append(loss, " (there is no log: can the nodes write to the output folder?)");
    g_ptr_array_add(losses, g_string_free(loss, FALSE));
    return TRUE;
}

gboolean cb_batch_run(const CbBatch *batch, GPtrArray *losses, GError **error)
{
    if (!follow_leftover(batch, error))
        return FALSE;
    g_auto(Job) job = { .batch = batch };
    g_autoptr(CbRun) run = cb_run_peek(batch->folder, error);
    if (!run || run->complete)
        return run != NULL;

    job.shards = g_array_ref(run->missing_shards);
    job.n_tasks = MIN(job.shards->len, MAX(batch->array_limit, 1));
    job.endings = g_new0(const char *, job.n_tasks);
    if (!submit(&job, error) || !follow(&job, error) || !await_files(&job, error))
        return FALSE;
    for (guint i = 0; i < job.shards->len; i++) {
        if (!is_finished(&job, i) && !report_loss(&job, i, losses, error))
            return FALSE;
    }
    return TRUE;
}
