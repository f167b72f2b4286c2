#include "scan.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"
#include "markers.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Runs the preprocessor. Leaves `text` NULL if that fails, which is the step's result. */
static gboolean preprocess(const CbWork *work, const char *const *more, CbStepResult *yield,
                           GBytes **text, GError **error)
{
    const char *name =
        cb_words_value((const char *const *)work->step->argv, "-o") + strlen(CB_WORK);
    return cb_step_result_take_result(yield, cb_work_run(work, more, CB_WORDS(name), text, error));
}

static gboolean check_complete(GBytes *text, GError **error)
{
    return !cb_markers_hide_input(text) ||
           cb_fail(error, CB_ERROR_INPUT,
                   "a source uses a precompiled header, or includes a file from inline assembly");
}

static GBytes *disguise(const CbPlace *place, GBytes *text)
{
    GBytes *disguised = g_bytes_ref(text);
    for (char **root = place->roots; *root; root++) {
        g_autoptr(GBytes) before = disguised;
        disguised = cb_markers_move(before, *root, place->root_as);
    }
    return disguised;
}

gboolean cb_look_at_source(const CbWork *work, CbStepResult *yield, GError **error)
{
    g_autoptr(GBytes) text = NULL;
    if (!preprocess(work, NULL, yield, &text, error))
        return FALSE;
    if (!text)
        return TRUE;
    cb_step_result_add(yield, disguise(work->place, text));
    cb_step_result_add_known(yield, g_bytes_ref(text), work->key);
    return !work->graph->cached || check_complete(text, error);
}

/* Preprocessing loses columns, comments and macros, which debug records and warnings go by. */
static void add_own_files(const CbWork *work, GChecksum *sum, GBytes *text)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    cb_markers_list(text, TRUE, paths);
    for (guint i = 0; i < paths->len; i++)
        cb_prints_add(work->prints, sum, work->place->dir, paths->pdata[i]);
}

gboolean cb_look_at_headers(const CbWork *work, CbStepResult *yield, GError **error)
{
    gboolean generated = work->step->inputs->len > 0;
    g_autoptr(GBytes) text = NULL;
    if (!preprocess(work, generated ? NULL : CB_WORDS("-fpch-preprocess"), yield, &text, error))
        return FALSE;
    if (!text)
        return TRUE;

    g_autoptr(GBytes) disguised = disguise(work->place, text);
    GChecksum *sum = cb_digest_start("headers");
    g_checksum_update(sum, g_bytes_get_data(disguised, NULL), (gssize)g_bytes_get_size(disguised));
    if (!generated)
        add_own_files(work, sum, text);
    cb_step_result_add_digest(yield, cb_digest_finish(sum));
    return generated || check_complete(text, error);
}

/* Such an archive only names its members, so it stays the same when they change. */
static gboolean is_thin_archive(const char *dir, const char *path)
{
    static const char magic[] = "!<thin>";
    g_autofree char *absolute = cb_path_resolve(dir, path);
    int fd = open(absolute, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FALSE;
    char start[sizeof magic] = "";
    gboolean thin = read(fd, start, sizeof start - 1) > 0 && g_str_equal(start, magic);
    close(fd);
    return thin;
}

/* The files that GNU ld or gold says it opened, or lld that it read. */
static GPtrArray *list_opened(const char *report)
{
    g_autoptr(GRegex) opened =
        g_regex_new("[Aa]ttempt to open (.*) succeeded$|^opened script file (.*)$|"
                    "^(?:.*/)?ld\\.lld: (?!error|warning)(.*)$",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(opened, report, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(paths, g_match_info_fetch(match, g_match_info_get_match_count(match) - 1));
    return paths;
}

/* A link without the objects fails, but only after it has opened every library. */
gboolean cb_look_at_libraries(const CbWork *work, CbStepResult *yield, GError **error)
{
    g_autoptr(CbProcessResult) result =
        cb_work_run(work, CB_WORDS("-Wl,--verbose"), NULL, NULL, error);
    if (!result)
        return FALSE;
    g_autofree char *report = g_strconcat(result->out->str, "\n", result->err->str, NULL);
    g_autoptr(GPtrArray) paths = list_opened(report);
    if (paths->len == 0 || result->truncated || result->exit_code < 0 ||
        strstr(report, "terminated with signal"))
        return cb_fail(error, CB_ERROR_INPUT, "the linker does not say which libraries it reads");

    g_autoptr(GChecksum) sum = cb_digest_start("libraries");
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (is_thin_archive(work->place->dir, path))
            return cb_fail(error, CB_ERROR_INPUT, "%s is a thin archive", path);
        cb_digest_add(sum, path);
        cb_prints_add(work->prints, sum, work->place->dir, path);
    }
    cb_step_result_add_digest(yield, cb_digest_finish(g_steal_pointer(&sum)));
    return TRUE;
}

static void add_program(const CbWork *work, GChecksum *sum, const char *name)
{
    g_autofree char *path = cb_place_find_program(work->place, name);
    cb_prints_add(work->prints, sum, work->place->dir, path);
}

/* -### shows the commands that a compile would run, each after a space. That sees through a
 * wrapper, and spells out what "native" stands for on this machine. */
static void add_subcommands(const CbWork *work, GChecksum *sum, const char *report)
{
    static const char specs[] = "Reading specs from ";
    g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = NULL;
        if (g_str_has_prefix(*line, specs))
            cb_prints_add(work->prints, sum, work->place->dir, *line + strlen(specs));
        else if (**line == ' ' && g_shell_parse_argv(*line, NULL, &words, NULL))
            add_program(work, sum, words[0]);
    }
}

gboolean cb_look_at_tools(const CbWork *work, CbStepResult *yield, GError **error)
{
    gboolean links = work->step->stage->kind == CB_NVCC_LINK;
    g_autoptr(CbProcessResult) compile = cb_work_run(
        work, CB_WORDS("-###", "-pipe", "-c", "/dev/null", "-o", "/dev/null"), NULL, NULL, error);
    if (!compile)
        return FALSE;
    g_autoptr(CbProcessResult) linker =
        links ? cb_work_run(work, CB_WORDS("-print-prog-name=ld"), NULL, NULL, error)
              : cb_process_result_new();
    if (!linker)
        return FALSE;
    if (!cb_process_succeeded(compile) || !cb_process_succeeded(linker))
        return cb_fail(error, CB_ERROR_INPUT, "%s does not say which programs it runs",
                       work->step->argv[0]);

    /* Clang names the current folder, which is keyed where it matters. */
    g_autofree char *folder = g_strconcat("-dir=", work->place->dir, NULL);
    g_autofree char *report = cb_word_replace(compile->err->str, folder, "");
    GChecksum *sum = cb_digest_start("tools");
    cb_digest_add(sum, report);
    add_subcommands(work, sum, compile->err->str);
    add_program(work, sum, g_strstrip(linker->out->str));
    cb_step_result_add_digest(yield, cb_digest_finish(sum));
    return TRUE;
}
