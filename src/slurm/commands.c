#include "commands.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"

#include <string.h>
#include <unistd.h>

enum {
    TIMEOUT_S = 300, /* sbatch itself retries for two minutes when the queue is full */
    KEEP_BYTES = 64 << 20,
};

/* A task in any other state may yet run. One that is preempted and requeued shows as pending. */
static const char *const final_states[] = {
    "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT",  NULL,
};

/* Settings in the user's environment that would hide a job, or change how it is submitted. */
static const char *const unwanted_variables = "^(SQUEUE_|SCANCEL_|SBATCH_(WAIT|ARRAY_INX)$)";

/* Returns the command's standard output. If it fails, the error holds all that it printed. */
static char *call(const char *const *argv, GError **error)
{
    g_auto(GStrv) names = g_listenv();
    g_autoptr(CbWords) unset = cb_words_new();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple(unwanted_variables, *name, G_REGEX_RAW, 0))
            cb_words_add(unset, *name);

    const CbCommand command = {
        .argv = argv,
        .env = cb_words_view(unset),
        .timeout_s = TIMEOUT_S,
        .keep_bytes = KEEP_BYTES,
        .leaves_daemon = TRUE,
    };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    if (cb_process_succeeded(result))
        return g_strdup(result->out->str);
    g_autofree char *printed = cb_process_text(result);
    return cb_fail_null(error, CB_ERROR_SYSTEM, "%s failed: %s", argv[0],
                        result->timed_out ? "it did not answer" : g_strstrip(printed));
}

/* `program`, the option that names the cluster of `job` if it has one, and `prefix` with its id. */
static CbWords *new_job_command(const char *program, const char *prefix, const char *job)
{
    CbWords *words = cb_words_new();
    cb_words_add(words, program);
    const char *cluster = strchr(job, ';');
    if (cluster)
        cb_words_add_printf(words, "--clusters=%s", cluster + 1);
    cb_words_add_printf(words, "%s%.*s", prefix, (int)strcspn(job, ";"), job);
    return words;
}

static guint find_limit(const char *pattern, const char *text)
{
    g_autofree char *digits = cb_word_extract(pattern, text);
    return digits ? (guint)g_ascii_strtoull(digits, NULL, 10) : G_MAXUINT;
}

gboolean cb_slurm_array_limit(guint *limit, GError **error)
{
    g_autofree char *sbatch = g_find_program_in_path("sbatch");
    if (!sbatch)
        return cb_fail(error, CB_ERROR_SYSTEM,
                       "--slurm needs sbatch, which is not on PATH\n"
                       "hint: run this on a login node of the cluster, or leave out --slurm");
    g_autofree char *config = call(CB_WORDS("scontrol", "show", "config"), error);
    if (!config)
        return FALSE;
    guint indexes = find_limit("^MaxArraySize *= *(\\d+)", config);
    guint tasks = find_limit("^SchedulerParameters *=.*\\bmax_array_tasks=(\\d+)", config);
    *limit = MIN(indexes, tasks);
    return TRUE;
}

/* sbatch takes a file name as a pattern. A backslash anywhere in it turns that off, and is itself
 * dropped unless it is doubled. */
static char *quote_pattern(const char *path)
{
    return strchr(path, '\\') ? cb_word_replace(path, "\\", "\\\\")
                              : cb_word_replace(path, "%", "%%");
}

static gboolean call_scancel(const char *const *argv, GError **error)
{
    cb_shutdown_allow_children();
    g_autofree char *printed = call(argv, error);
    return printed != NULL;
}

static void cancel_by_name(const char *name)
{
    g_autofree char *by_user = g_strdup_printf("--user=%u", (guint)getuid());
    g_autofree char *by_name = g_strconcat("--name=", name, NULL);
    call_scancel(CB_WORDS("scancel", by_user, by_name, "--quiet"), NULL);
}

char *cb_slurm_submit(const CbSlurmRequest *request, GError **error)
{
    /* The last of two options wins: our defaults come first, then the user's, then ours that must
     * hold. */
    g_autofree char *log = quote_pattern(request->log);
    g_autoptr(CbWords) words = cb_words_new();
    cb_words_add(words, "sbatch");
    cb_words_add_printf(words, "--job-name=%s", request->name);
    cb_words_add_printf(words, "--output=%s", log);
    cb_words_add(words, "--open-mode=append");
    cb_words_add_all(words, request->options);
    if (request->n_tasks > 1)
        cb_words_add_printf(words, "--array=0-%u", request->n_tasks - 1);
    cb_words_add_all(words, CB_WORDS("--parsable", request->script));

    g_autofree char *printed = call(cb_words_view(words), error);
    if (!printed) {
        if (!cb_shutdown_check(NULL))
            cancel_by_name(request->name);
        else if (*request->options && error)
            (*error)->code = CB_ERROR_INPUT;
        return NULL;
    }
    /* A site's wrapper may print more than the id. */
    char *job = cb_word_extract("^(\\d+(?:;\\S+)?)$", printed);
    if (!job)
        cb_fail(error, CB_ERROR_SYSTEM, "sbatch named no job; it printed '%s'",
                g_strstrip(printed));
    return job;
}

/* Each line is "INDEX STATE REASON", where a plain job's index is "N/A". */
static GArray *parse_tasks(const char *text)
{
    GArray *tasks = g_array_new(FALSE, FALSE, sizeof(CbSlurmTask));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 3);
        if (g_strv_length(fields) < 3)
            continue;
        CbSlurmTask task = {
            .index = (guint)g_ascii_strtoull(fields[0], NULL, 10),
            .state = cb_intern(fields[1]),
            .reason = g_str_equal(fields[2], "None") ? NULL : cb_intern(fields[2]),
            .ended = g_strv_contains(final_states, fields[1]),
        };
        g_array_append_val(tasks, task);
    }
    return tasks;
}

GArray *cb_slurm_tasks(const char *job, GError **error)
{
    g_autoptr(CbWords) words = new_job_command("squeue", "--jobs=", job);
    cb_words_add_all(words, CB_WORDS("--array", "--states=all", "--noheader", "--format=%K %T %r"));

    g_autoptr(GError) failure = NULL;
    g_autofree char *printed = call(cb_words_view(words), &failure);
    if (printed || strstr(failure->message, "Invalid job id"))
        return parse_tasks(printed ? printed : "");
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

gboolean cb_slurm_cancel(const char *job, GError **error)
{
    g_autoptr(CbWords) words = new_job_command("scancel", "", job);
    cb_words_add(words, "--quiet");
    return call_scancel(cb_words_view(words), error);
}
