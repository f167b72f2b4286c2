#include "cudabisect/slurm/sweep.h"

#include "commands.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

#include <string.h>
#include <unistd.h>

enum {
    CELLS_PER_SHARD =
        64, /* by default; each shard builds its own baselines, so tiny ones waste time */
    MAX_DEFAULT_SHARDS = 16,
    MAX_REPORTED_SHARDS = 3, /* of those that did not finish */
    MAX_FAILED_POLLS = 40,   /* long enough for a controller to restart */
    NFS_DELAY_S = 60,        /* how long NFS may go on denying that a new file exists */
};

/* Every poll is a call to the controller, which all users of a cluster share. */
static const double FIRST_PAUSE_S = 0.5;
static const double PAUSE_GROWTH = 1.2;
static const double LONGEST_PAUSE_S = 30;

typedef struct {
    CbSlurmSweep *sweep;
    const char *folder; /* of the stored run */
    char *id;
    const GArray *shards;    /* guint; task T runs those at T, T + n_tasks and so on */
    guint n_tasks;           /* 0 for a job that an earlier process left */
    const char **end_states; /* for each task, the state that it was seen to end in, or NULL */
    const char *wait_reason; /* why the job was last seen waiting */
} Job;

char **cb_slurm_parse_options(char **values, GError **error)
{
    g_autofree char *text = values ? g_strjoinv("\n", values) : g_strdup("");
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) misquoted = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, &misquoted)) {
        if (g_error_matches(misquoted, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
            return g_new0(char *, 1);
        return cb_fail_null(error, CB_ERROR_INPUT, "--sbatch: %s", misquoted->message);
    }
    for (char **word = words; *word; word++) {
        if (g_regex_match_simple("^(-a|-W$|--(array|wrap|wait|test-only)(=|$))", *word, G_REGEX_RAW,
                                 0))
            return cb_fail_null(
                error, CB_ERROR_INPUT,
                "--sbatch cannot take '%s', since cudabisect makes the array and waits for it\n"
                "hint: --shards N sets the number of tasks",
                *word);
    }
    return g_steal_pointer(&words);
}

gboolean cb_slurm_sweep_plan(CbSlurmSweep *sweep, GError **error)
{
    if (!cb_slurm_array_limit(&sweep->array_limit, error))
        return FALSE;
    guint by_size = CLAMP(sweep->n_cells / CELLS_PER_SHARD, 2, MAX_DEFAULT_SHARDS);
    if (!sweep->n_shards)
        sweep->n_shards = MAX(MIN(by_size, MIN(sweep->n_cells, sweep->array_limit)), 1);
    return TRUE;
}

static char *job_file(const Job *job, const char *suffix)
{
    return g_strconcat(job->folder, "/job", suffix, NULL);
}

static guint shard_at(const Job *job, guint i)
{
    return g_array_index(job->shards, guint, i);
}

static char *shard_file(const Job *job, guint i, const char *suffix)
{
    return g_strdup_printf("%s/shards/%u%s", job->folder, shard_at(job, i), suffix);
}

/* The text of the file; empty if there is none. */
static char *read_text(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : g_strdup("");
}

/* The trap makes the shell wait for a shard that is told to stop: once the script has ended, Slurm
 * kills what is left of it. */
static char *batch_script(const Job *job, const char *shards_dir)
{
    g_autofree char *quoted = g_shell_quote(shards_dir);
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
                           quoted, job->sweep->command, job->sweep->n_shards, CB_EXIT_UNJUDGED,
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
        g_autofree char *old_log = shard_file(job, i, ".log");
        g_autofree char *old_status = shard_file(job, i, ".exit");
        unlink(old_log);
        unlink(old_status);
    }
    g_autofree char *shards = g_build_filename(job->folder, "shards", NULL);
    g_autofree char *script = job_file(job, ".sh");
    g_autofree char *text = batch_script(job, shards);
    if (!cb_folder_make(shards, error) || !g_file_set_contents(script, text, -1, error))
        return FALSE;

    g_autofree char *run_id = g_path_get_basename(job->folder);
    g_autofree char *name = g_strconcat("cudabisect-", run_id, NULL);
    g_autofree char *log = job_file(job, ".log");
    job->id = cb_slurm_submit(
        &(CbSlurmRequest){ name, script, log, job->n_tasks, cb_words_of(job->sweep->options) },
        error);
    if (!job->id)
        return FALSE;

    g_autofree char *id_file = job_file(job, ".id");
    if (!g_file_set_contents(id_file, job->id, -1, error)) {
        cancel(job);
        return FALSE;
    }
    g_message("Submitted %u of %u shards as Slurm job %s, in %u %s.", job->shards->len,
              job->sweep->n_shards, job->id, job->n_tasks, job->n_tasks == 1 ? "task" : "tasks");
    return TRUE;
}

static void count_verdicts(Job *job)
{
    g_autoptr(CbRun) run = cb_run_load(job->folder, NULL);
    guint done = 0;
    guint failed = 0;
    for (guint i = 0; run && i < run->cases->len; i++) {
        const CbRunCase *c = run->cases->pdata[i];
        CB_FOR_EACH_STRUCT (const CbCell, cell, c->cells) {
            const CbOutcome *outcome = cell->outcome;
            done += outcome->verdict != CB_VERDICT_PENDING;
            failed += cb_outcome_failed(outcome);
        }
    }
    g_atomic_int_set(&job->sweep->n_done, done);
    g_atomic_int_set(&job->sweep->n_failed, failed);
}

/* Records the states of the tasks, and returns whether all have ended. */
static gboolean record_states(Job *job, const GArray *tasks)
{
    gboolean running = FALSE;
    const CbSlurmTask *waiting = NULL;
    CB_FOR_EACH_STRUCT (const CbSlurmTask, task, tasks) {
        if (g_str_equal(task->state, "PENDING"))
            waiting = task;
        else if (!task->ended)
            running = TRUE;
        else if (task->index < job->n_tasks)
            job->end_states[task->index] = task->state;
    }
    if (waiting && !running && waiting->reason && waiting->reason != job->wait_reason) {
        job->wait_reason = waiting->reason;
        g_message("Slurm job %s is waiting: %s.", job->id, job->wait_reason);
    }
    return !running && !waiting;
}

static gboolean poll_until_ended(Job *job, GError **error)
{
    double pause_s = FIRST_PAUSE_S;
    for (guint failed_polls = 0;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(GArray) tasks = cb_slurm_tasks(job->id, &failure);
        if (!cb_shutdown_check(error))
            return FALSE;
        if (tasks && record_states(job, tasks))
            return TRUE;
        failed_polls = tasks ? 0 : failed_polls + 1;
        if (failed_polls == 1)
            g_warning("%s; trying again", failure->message);
        if (failed_polls == MAX_FAILED_POLLS)
            return cb_fail(error, CB_ERROR_SYSTEM,
                           "%s\n"
                           "hint: Slurm job %s may still be running; the same command with "
                           "--resume waits for it again",
                           failure->message, job->id);
        count_verdicts(job);
        if (!cb_shutdown_sleep(pause_s, error))
            return FALSE;
        pause_s = MIN(pause_s * PAUSE_GROWTH, LONGEST_PAUSE_S);
    }
}

static gboolean wait_for_job(Job *job, GError **error)
{
    g_autofree char *id_file = job_file(job, ".id");
    job->sweep->start_progress(job->sweep);
    gboolean ended = poll_until_ended(job, error);
    job->sweep->stop_progress();
    if (ended)
        unlink(id_file);
    else if (!cb_shutdown_check(NULL))
        cancel(job);
    return ended;
}

/* A job goes on if the process that submitted it is killed, and no shard may have two writers. */
static gboolean wait_for_earlier_job(CbSlurmSweep *sweep, const char *folder, GError **error)
{
    Job job = { .sweep = sweep, .folder = folder };
    g_autofree char *id_file = job_file(&job, ".id");
    g_autofree char *id = job.id = read_text(id_file);
    if (!*id)
        return TRUE;
    g_message("Waiting for Slurm job %s, which was submitted earlier.", id);
    return wait_for_job(&job, error);
}

static gboolean is_finished(const Job *job, guint i)
{
    g_autofree char *folder = shard_file(job, i, "");
    g_autoptr(CbRun) shard = cb_run_peek(folder, NULL);
    return shard && shard->complete;
}

/* A task that completed has finished its shards, even if their files do not show here yet. */
static gboolean wait_for_journals(const Job *job, GError **error)
{
    guint waited_s = 0;
    for (guint i = 0; i < job->shards->len; i++) {
        if (g_strcmp0(job->end_states[i % job->n_tasks], "COMPLETED") != 0)
            continue;
        for (; waited_s < NFS_DELAY_S && !is_finished(job, i); waited_s++) {
            if (!cb_shutdown_sleep(1, error))
                return FALSE;
        }
    }
    return TRUE;
}

/* The last error message in a shard's log, or the whole log if there is none. */
static const char *last_error(const char *log)
{
    static const char prefix[] = "cudabisect: ";
    const char *message = log;
    for (const char *at = log; (at = strstr(at, prefix)); at++) {
        if (at == log || at[-1] == '\n')
            message = at + strlen(prefix);
    }
    return message;
}

/* Adds a clause about an unfinished shard to `clauses`; or fails, if it was given bad input. */
static gboolean describe_unfinished(const Job *job, guint i, CbWords *clauses, GError **error)
{
    g_autofree char *status_file = shard_file(job, i, ".exit");
    g_autofree char *status = read_text(status_file);
    g_autofree char *log_file = *status ? shard_file(job, i, ".log") : job_file(job, ".log");
    if (g_ascii_strtoull(status, NULL, 10) == CB_EXIT_INPUT) {
        g_autofree char *log = read_text(log_file);
        return cb_fail(error, CB_ERROR_INPUT, "shard %u: %s", shard_at(job, i), last_error(log));
    }

    const char *end_state = job->end_states[i % job->n_tasks];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "shard %u was in task %u of Slurm job %s, which ended", shard_at(job, i),
                    i % job->n_tasks, job->id);
    if (end_state)
        g_string_append_printf(text, " as %s", end_state);
    if (*status)
        g_string_append_printf(text, ", with exit status %s", status);
    if (g_file_test(log_file, G_FILE_TEST_EXISTS))
        g_string_append_printf(text, " (see %s)", log_file);
    else
        g_string_append(text, " (there is no log: can the nodes write to the output folder?)");
    g_ptr_array_add(clauses, g_string_free(text, FALSE));
    return TRUE;
}

static gboolean run_missing_shards(CbSlurmSweep *sweep, const char *folder, CbWords *unfinished,
                                   GError **error)
{
    g_autoptr(CbRun) run =
        wait_for_earlier_job(sweep, folder, error) ? cb_run_peek(folder, error) : NULL;
    if (!run || run->complete)
        return run != NULL;

    Job job = { .sweep = sweep, .folder = folder, .shards = run->missing_shards };
    job.n_tasks = MIN(job.shards->len, MAX(sweep->array_limit, 1));
    job.end_states = g_new0(const char *, job.n_tasks);
    gboolean ok =
        submit(&job, error) && wait_for_job(&job, error) && wait_for_journals(&job, error);
    for (guint i = 0; ok && i < job.shards->len; i++)
        ok = is_finished(&job, i) || describe_unfinished(&job, i, unfinished, error);
    g_free(job.end_states);
    g_free(job.id);
    return ok;
}

gboolean cb_slurm_sweep_run(CbSlurmSweep *sweep, CbJournal *journal, GError **error)
{
    const CbRunStats no_work = { 0 };
    g_autoptr(CbWords) unfinished = cb_words_new();
    g_autoptr(GError) failure = NULL;
    if (!run_missing_shards(sweep, cb_journal_folder(journal), unfinished, &failure)) {
        cb_journal_finish(journal, &no_work, failure->message, NULL);
        return cb_fail_with(error, g_steal_pointer(&failure));
    }
    g_autoptr(GString) why = g_string_new(NULL);
    for (guint i = 0; i < MIN(unfinished->len, MAX_REPORTED_SHARDS); i++)
        g_string_append_printf(why, "%s; ", (const char *)unfinished->pdata[i]);
    g_string_append(why, "add --resume to run what is left");
    return cb_journal_finish(journal, &no_work, unfinished->len ? why->str : NULL, error);
}
