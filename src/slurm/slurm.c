#include "cudabisect/slurm/slurm.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"

#include <stdarg.h>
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
static const char *const meddling_variables = "^(SQUEUE_|SCANCEL_|SBATCH_(WAIT|ARRAY_INX)$)";

static void add_word(GPtrArray *words, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void add_word(GPtrArray *words, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, values));
    va_end(values);
}

static GPtrArray *new_command(const char *program)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    add_word(words, "%s", program);
    return words;
}

static GPtrArray *new_job_command(const char *program, const char *job)
{
    GPtrArray *words = new_command(program);
    const char *cluster = strchr(job, ';');
    if (cluster)
        add_word(words, "--clusters=%s", cluster + 1);
    return words;
}

/* Returns what the command printed. If it fails, the error holds its complaint. */
static char *call(GPtrArray *words, GError **error)
{
    g_auto(GStrv) names = g_listenv();
    g_autoptr(GPtrArray) unset = g_ptr_array_new();
    for (char **name = names; *name; name++) {
        if (g_regex_match_simple(meddling_variables, *name, G_REGEX_RAW, 0))
            g_ptr_array_add(unset, *name);
    }
    g_ptr_array_add(unset, NULL);
    g_ptr_array_add(words, NULL);

    const CbCommand command = {
        .argv = (const char *const *)words->pdata,
        .env = (const char *const *)unset->pdata,
        .timeout_s = TIMEOUT_S,
        .keep_bytes = KEEP_BYTES,
        .hands_off = TRUE,
    };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    if (cb_process_succeeded(result))
        return g_strdup(result->out->str);
    g_autofree char *complaint = cb_process_text(result);
    cb_fail(error, CB_ERROR_SYSTEM, "%s failed: %s", command.argv[0],
            result->timed_out ? "it did not answer" : g_strstrip(complaint));
    return NULL;
}

/* The first group of the first match of `pattern` in the lines of `text`, or NULL. */
static char *find(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static guint find_limit(const char *pattern, const char *text)
{
    g_autofree char *digits = find(pattern, text);
    return digits ? (guint)g_ascii_strtoull(digits, NULL, 10) : G_MAXUINT;
}

gboolean cb_slurm_array_limit(guint *limit, GError **error)
{
    g_autofree char *sbatch = g_find_program_in_path("sbatch");
    if (!sbatch)
        return cb_fail(error, CB_ERROR_SYSTEM,
                       "--slurm needs sbatch, which is not on PATH\n"
                       "hint: run this on a login node of the cluster, or leave out --slurm");
    g_autoptr(GPtrArray) words = new_command("scontrol");
    add_word(words, "show");
    add_word(words, "config");
    g_autofree char *config = call(words, error);
    if (!config)
        return FALSE;
    guint indexes = find_limit("^MaxArraySize *= *(\\d+)", config);
    guint tasks = find_limit("^SchedulerParameters *=.*\\bmax_array_tasks=(\\d+)", config);
    *limit = MIN(indexes, tasks);
    return TRUE;
}

char **cb_slurm_parse_options(const char *text, GError **error)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) misquoted = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, &misquoted)) {
        if (g_error_matches(misquoted, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
            return g_new0(char *, 1);
        cb_fail(error, CB_ERROR_INPUT, "--sbatch: %s", misquoted->message);
        return NULL;
    }
    for (char **word = words; *word; word++) {
        if (g_regex_match_simple("^(-a|-W$|--(array|wrap|wait|test-only)(=|$))", *word, G_REGEX_RAW,
                                 0)) {
            cb_fail(error, CB_ERROR_INPUT,
                    "--sbatch cannot take '%s', since cudabisect makes the array and waits for it\n"
                    "hint: --shards N sets the number of tasks",
                    *word);
            return NULL;
        }
    }
    return g_steal_pointer(&words);
}

/* sbatch takes a file name as a pattern. A backslash anywhere in it turns that off, and is itself
 * dropped unless it is doubled. */
static char *quote_pattern(const char *path)
{
    char special = strchr(path, '\\') ? '\\' : '%';
    GString *pattern = g_string_new(NULL);
    for (; *path; path++) {
        if (*path == special)
            g_string_append_c(pattern, special);
        g_string_append_c(pattern, *path);
    }
    return g_string_free(pattern, FALSE);
}

static gboolean call_scancel(GPtrArray *words, GError **error)
{
    cb_shutdown_allow_children();
    add_word(words, "--quiet");
    g_autofree char *printed = call(words, error);
    return printed != NULL;
}

static void cancel_by_name(const char *name)
{
    g_autoptr(GPtrArray) words = new_command("scancel");
    add_word(words, "--user=%u", (guint)getuid());
    add_word(words, "--name=%s", name);
    call_scancel(words, NULL);
}

char *cb_slurm_submit(const CbSlurmRequest *request, GError **error)
{
    /* The last of two options wins, so the site's come after our defaults and before our needs. */
    g_autofree char *log = quote_pattern(request->log);
    g_autoptr(GPtrArray) words = new_command("sbatch");
    add_word(words, "--job-name=%s", request->name);
    add_word(words, "--output=%s", log);
    add_word(words, "--open-mode=append");
    for (const char *const *option = request->options; *option; option++)
        add_word(words, "%s", *option);
    if (request->n_tasks > 1)
        add_word(words, "--array=0-%u", request->n_tasks - 1);
    add_word(words, "--parsable");
    add_word(words, "%s", request->script);

    g_autofree char *printed = call(words, error);
    if (!printed) {
        if (!cb_shutdown_check(NULL))
            cancel_by_name(request->name);
        else if (*request->options && error)
            (*error)->code = CB_ERROR_INPUT;
        return NULL;
    }
    /* A site's wrapper may print more than the id. */
    char *job = find("^(\\d+(;\\S+)?)$", printed);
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
    g_autoptr(GPtrArray) words = new_job_command("squeue", job);
    add_word(words, "--jobs=%.*s", (int)strcspn(job, ";"), job);
    add_word(words, "--array");
    add_word(words, "--states=all");
    add_word(words, "--noheader");
    add_word(words, "--format=%s", "%K %T %r");

    g_autoptr(GError) failure = NULL;
    g_autofree char *printed = call(words, &failure);
    if (printed || strstr(failure->message, "Invalid job id"))
        return parse_tasks(printed ? printed : "");
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

gboolean cb_slurm_cancel(const char *job, GError **error)
{
    g_autoptr(GPtrArray) words = new_job_command("scancel", job);
    add_word(words, "%.*s", (int)strcspn(job, ";"), job);
    return call_scancel(words, error);
}
