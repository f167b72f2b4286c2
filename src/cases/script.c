/* A `script` case builds by itself, so its "build" only says how to start it. */
#include "builder.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/cases/script.h"
#include "cudabisect/options/variables.h"
#include "cudabisect/toolchain/ptxas.h"

#define SHELL "/bin/sh"

CbScript *cb_script_of(const CbCase *c)
{
    return c->script ? cb_script_read(c->script) : NULL;
}

gboolean cb_script_check(const CbCase *c, GError **error)
{
    g_autoptr(CbScript) script = cb_script_of(c);
    if (!script)
        return TRUE;
    CbCommand parse = { .argv = CB_WORDS(SHELL, "-n", "-c", script->text, "sh") };
    g_autoptr(CbProcessResult) result = cb_process_run(&parse, error);
    if (!result)
        return FALSE;
    g_autofree char *complaint = g_strstrip(cb_process_text(result));
    if (!cb_process_succeeded(result))
        return cb_fail(error, CB_ERROR_INPUT,
                       "case '%s': the script has a syntax error: %s\nhint: it is read by " SHELL,
                       c->name, complaint);
    if (script->background)
        return cb_fail(error, CB_ERROR_INPUT,
                       "case '%s': the script ends in '&', so it would pass without waiting for "
                       "'%s'\nhint: leave out the '&'",
                       c->name, script->last);
    return TRUE;
}

static char **script_words(const CbScript *script, const CbOptions *options)
{
    g_autofree const char **flags = cb_options_plain_words(options);
    return cb_words_concat(CB_WORDS(SHELL, "-c", script->text, "sh"), flags);
}

static gboolean check_takes_flags(const CbCase *c, const CbScript *script, GError **error)
{
    switch (script->use) {
    case CB_SCRIPT_REJECTS_FLAGS:
        return cb_fail(error, CB_ERROR_INPUT,
                       "case '%s': the script does not use its arguments, and ends in '%s', which "
                       "cannot take the flags\nhint: write \"$@\" where the flags belong",
                       c->name, script->last);
    case CB_SCRIPT_DROPS_FLAGS:
        return cb_fail(
            error, CB_ERROR_INPUT,
            "case '%s': the script would lose the first flag, since in `sh -c TEXT ARGS...` the "
            "first of ARGS becomes $0\n"
            "hint: put a name before the flags, as in: bash -c './test \"$@\"' bash \"$@\"",
            c->name);
    case CB_SCRIPT_RUNS_FLAGS:
        return cb_fail(
            error, CB_ERROR_INPUT,
            "case '%s': the script calls nvcc without the flags, which would go to '%s' "
            "instead\nhint: write \"$@\" where the flags belong, as in: $NVCC \"$@\" a.cu",
            c->name, script->last);
    default:
        return TRUE;
    }
}

/* What cuda= and ptxas= put before the script's PATH, each folder with a colon after it; often
 * empty. `nvcc` is the one that `options` call for, or NULL. */
static char *tool_folders(const CbCase *c, const CbOptions *options, const char *nvcc,
                          GError **error)
{
    const char *ptxas_name = cb_options_value_of(options, CB_OPTION_PTXAS);
    const CbPtxas *ptxas = ptxas_name ? cb_ptxas_get(ptxas_name, c->dir, error) : NULL;
    if (ptxas_name && !ptxas)
        return NULL;
    const char *programs[] = { ptxas ? ptxas->script : NULL,
                               ptxas || cb_options_find(options, "cuda") ? nvcc : NULL };
    GString *folders = g_string_new(NULL);
    for (guint i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *bin = programs[i] ? g_path_get_dirname(programs[i]) : NULL;
        if (bin)
            g_string_append_printf(folders, "%s:", bin);
    }
    return g_string_free(folders, FALSE);
}

/* Sets $NVCC, and $PATH where the options choose a version. */
static gboolean offer_tools(const CbBuildRequest *request, CbBuild *build, GError **error)
{
    const char *nvcc = NULL;
    if (build->toolkit) {
        nvcc = cb_ptxas_nvcc(build->toolkit->nvcc, request->options, request->c->dir, error);
        if (!nvcc)
            return FALSE;
        build->env = g_environ_setenv(build->env, "NVCC", nvcc, TRUE);
    }
    g_autofree char *folders = tool_folders(request->c, request->options, nvcc, error);
    if (folders && *folders) {
        g_autofree char *path = g_strconcat(folders, cb_build_getenv(build, "PATH"), NULL);
        build->env = g_environ_setenv(build->env, "PATH", path, TRUE);
    }
    return folders != NULL;
}

/* A folder for these flags of the case, which is made before their first run. */
static char *watch_folder(const CbBuilder *builder, const CbCase *c, const CbOptions *options)
{
    g_autofree const char **flags = cb_options_words(options);
    g_autofree char *line = cb_shell_join(NULL, flags);
    g_autofree char *key = g_strjoin("\n", c->name, line, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, key, -1);
    return g_strconcat(builder->scratch, "/script-", digest, NULL);
}

CbNvccUse cb_builder_nvcc_use(const CbBuilder *builder, const CbCase *c, const CbOptions *options)
{
    g_autofree char *folder = watch_folder(builder, c, options);
    if (!cb_path_exists(folder, "."))
        return CB_NVCC_NOT_WATCHED;
    return cb_path_exists(folder, CB_NVCC_MARK) ? CB_NVCC_CALLED : CB_NVCC_NOT_CALLED;
}

static gboolean watch_for_nvcc(const CbBuilder *builder, const CbBuildRequest *request,
                               CbBuild *build, GError **error)
{
    g_autofree char *folder = watch_folder(builder, request->c, request->options);
    return cb_folder_make(folder, error) && cb_build_watch_for_nvcc(build, folder, error);
}

static gboolean script_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                             GError **error)
{
    g_autoptr(CbScript) script = cb_script_read(request->c->script);
    g_autofree const char **flags = cb_options_plain_words(request->options);
    if (*flags && !check_takes_flags(request->c, script, error))
        return FALSE;
    build->argv = script_words(script, request->options);
    build->dir = g_strdup(request->c->dir);
    g_autoptr(CbOptions) options = cb_options_trim_variables(request->options, request->c->dir);
    g_autofree const char **env = cb_options_env(options);
    build->env = cb_words_apply_env(build->env, env);
    build->env = g_environ_setenv(build->env, "TMPDIR", request->folder, FALSE);
    return offer_tools(request, build, error) &&
           (!builder->watch_scripts || watch_for_nvcc(builder, request, build, error));
}

static char *script_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autoptr(CbOptions) with_variables = cb_options_trim_variables(options, c->dir);
    g_autofree const char **variables = cb_options_env(with_variables);
    g_autoptr(CbWords) env = cb_words_new();
    cb_words_add_all(env, variables);
    cb_words_add_printf(env, "NVCC=%s", nvcc ? nvcc : "nvcc");
    g_autoptr(CbScript) script = cb_script_read(c->script);
    g_auto(GStrv) words = script_words(script, options);
    g_autofree char *line = cb_shell_join(cb_words_view(env), cb_words_of(words));
    /* A script may count on its private folder. */
    GString *command = g_string_new("TMPDIR=$(mktemp -d) ");
    g_autofree char *folders = tool_folders(c, options, nvcc, NULL);
    if (folders && *folders) {
        g_autofree char *quoted = g_shell_quote(folders);
        g_string_append_printf(command, "PATH=%s$PATH ", quoted);
    }
    return g_string_free(g_string_append(command, line), FALSE);
}

static void script_find_inputs(CbFinder *finder, const CbCase *c)
{
    const char *dir = c->dir;
    g_auto(GStrv) words = cb_finder_split_command(c->script);
    for (char **word = words; *word; word++)
        if (word[1] && g_strv_contains(CB_WORDS("-o", ">", ">>"), *word) &&
            cb_finder_is_source(finder, word[1]))
            cb_finder_add_file(finder, dir, word[1], CB_INPUT_MAYBE_OUTPUT);

    /* The libraries that only the script names, it may also make, and not on every run. */
    cb_finder_add_linked(finder, CB_INPUT_UNDECIDED);
    cb_finder_read_flags(finder, dir, words);
    cb_finder_add_linked(finder, CB_INPUT_MAYBE_OUTPUT);

    for (char **word = words; *word; word++) {
        if (word == words || cb_word_matches(*word, CB_WORDS("*.sh", "*.py")))
            cb_finder_add_file(finder, dir, *word, CB_INPUT_FIXED);
        else if (g_str_has_suffix(*word, ".ptx"))
            cb_finder_add_file(finder, dir, *word, CB_INPUT_MAYBE_OUTPUT);
        else if (cb_finder_is_source(finder, *word))
            cb_finder_add_source(finder, dir, *word, CB_INPUT_UNDECIDED);
    }
    cb_finder_add_compiled(finder, CB_INPUT_UNDECIDED);
    cb_finder_add_arguments(finder, dir, words);
}

const CbKind cb_kind_script = {
    .traits = { .builds_as_it_runs = TRUE,
                .hides_compiles = TRUE,
                .skips_with_125 = TRUE,
                .started_by_shell = TRUE },
    .find_inputs = script_find_inputs,
    .build = script_build,
    .command = script_command,
};
