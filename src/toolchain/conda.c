#include "fetch.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/json.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"

#include <string.h>

/* The folder of an installation in which the manager keeps its records. */
#define RECORDS "conda-meta"

enum { MAX_OUTPUT_BYTES = 64 << 20, QUOTED_LINES = 5, PROGRESS_US = 5 * G_USEC_PER_SEC };

static const char *const managers[] = { "micromamba", "mamba", "conda" };
static const char *const packages[CB_N_TOOLS] = {
    [CB_TOOLKIT_NVCC] = "cuda-nvcc-impl", /* unlike cuda-nvcc, it brings no gcc of its own */
    [CB_TOOLKIT_PTXAS] = "cuda-nvcc-tools",
};

static const char *find_manager(GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(managers); i++) {
        g_autofree char *path = g_find_program_in_path(managers[i]);
        if (path)
            return managers[i];
    }
    return cb_fail_null(error, CB_ERROR_INPUT,
                        "toolkits are fetched by micromamba, mamba or conda, and none is on PATH\n"
                        "hint: micromamba is a single program and needs no root; see "
                        "\"Micromamba Installation\" in the mamba manual, or install Miniforge");
}

static char *last_lines(const CbProcessResult *result)
{
    g_autofree char *text = cb_process_text(result);
    g_auto(GStrv) lines = cb_words_extract("^\\s*(\\S.*)$", text, -1);
    guint count = g_strv_length(lines);
    return count ? g_strjoinv("\n  ", lines + count - MIN(count, QUOTED_LINES))
                 : g_strdup("(it printed nothing)");
}

/* Passes on what the manager says, but no more than a line every few seconds. `data` is the time
 * of the last one. */
static void show_progress(G_GNUC_UNUSED CbStream stream, const char *bytes, gsize length,
                          void *data)
{
    gint64 *shown_us = data;
    g_auto(GStrv) lines = cb_words_extract("^ *(\\w[ -~]*)", bytes, (gssize)length);
    if (!lines[0] || g_get_monotonic_time() - *shown_us < PROGRESS_US)
        return;
    *shown_us = g_get_monotonic_time();
    g_message("  %s", lines[g_strv_length(lines) - 1]);
}

/* Returns the manager's standard output. */
static char *run_manager(const char *verb, const char *const *words, GError **error)
{
    const char *manager = find_manager(error);
    if (!manager)
        return NULL;
    g_auto(GStrv) argv =
        cb_words_concat(CB_WORDS(manager, verb, "--override-channels", "-c", "conda-forge"), words);
    gint64 shown_us = g_get_monotonic_time();
    CbCommand command = { .argv = cb_words_of(argv),
                          .keep_bytes = MAX_OUTPUT_BYTES,
                          .watch = g_strv_contains(words, "--json") ? NULL : show_progress,
                          .watch_data = &shown_us };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    if (cb_process_succeeded(result))
        return g_strdup(result->out->str);
    g_autofree char *end = last_lines(result);
    return cb_fail_null(error, CB_ERROR_SYSTEM, "'%s %s' failed:\n  %s", manager, verb, end);
}

CbWords *cb_conda_versions(CbTool tool, GError **error)
{
    g_autofree char *text = run_manager("search", CB_WORDS("--json", packages[tool]), error);
    if (!text)
        return NULL;
    /* The managers nest their lists of packages differently. */
    g_auto(GStrv) found = cb_words_extract("\"version\": *\"(\\d+\\.\\d+\\.\\d+)\"", text, -1);
    if (!found[0])
        return cb_fail_null(error, CB_ERROR_SYSTEM,
                            "no version of %s was found on conda-forge\n"
                            "hint: check the network",
                            packages[tool]);
    CbWords *versions = cb_words_new();
    for (char **version = found; *version; version++)
        cb_words_add_once(versions, *version);
    cb_versions_sort(versions);
    return versions;
}

static char *create(CbTool tool, const char *version, const char *folder, const char *const *more,
                    GError **error)
{
    g_autofree char *spec = g_strconcat(packages[tool], "=", version, NULL);
    const char *alone = tool == CB_TOOLKIT_PTXAS ? "--no-deps" : NULL;
    g_auto(GStrv) words = cb_words_concat(CB_WORDS("-y", "-p", folder, spec, alone), more);
    return run_manager("create", cb_words_of(words), error);
}

guint64 cb_conda_measure(CbTool tool, const char *version, const char *folder)
{
    g_autofree char *text = create(tool, version, folder, CB_WORDS("--dry-run", "--json"), NULL);
    g_autoptr(cJSON) plan = cJSON_Parse(text);
    const cJSON *downloads = cJSON_GetObjectItem(cJSON_GetObjectItem(plan, "actions"), "FETCH");
    guint64 bytes = 0;
    for (const cJSON *item = downloads ? downloads->child : NULL; item; item = item->next) {
        const cJSON *size = cJSON_GetObjectItem(item, "size");
        bytes += cJSON_IsNumber(size) ? (guint64)size->valuedouble : 0;
    }
    return bytes;
}

gboolean cb_conda_install(CbTool tool, const char *version, const char *folder, GError **error)
{
    g_autofree char *text = create(tool, version, folder, NULL, error);
    return text != NULL;
}

char **cb_conda_installed_files(const char *folder, const char *prefix_end)
{
    g_autofree char *records = g_build_filename(folder, RECORDS, NULL);
    g_autofree char *history = cb_folder_read(records, "history", NULL);
    g_auto(GStrv) commands = cb_words_extract("^# cmd: (.*)$", history, -1);
    g_autofree char *prefix_and_package = g_strconcat(prefix_end, " cuda-nvcc-", NULL);
    if (g_strv_length(commands) != 1 || !strstr(commands[0], prefix_and_package))
        return NULL;

    g_autoptr(CbWords) files = cb_words_new();
    g_autoptr(GDir) dir = g_dir_open(records, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *text = cb_folder_read(records, name, NULL);
        g_autoptr(cJSON) package = cJSON_Parse(text);
        const cJSON *listed = cJSON_GetObjectItem(package, "files");
        cb_words_add_printf(files, RECORDS "/%s", name);
        for (const cJSON *file = listed ? listed->child : NULL; file; file = file->next)
            if (cJSON_IsString(file))
                cb_words_add(files, file->valuestring);
    }
    return cb_words_copy(files);
}
