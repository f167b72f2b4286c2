/* A `script` case builds by itself, so its "build" only says how to start it. */
#include "builder.h"

#include "argv.h"
#include "cudabisect/shell.h"

static CbArgv *script_words(const CbCase *c, const CbOptions *options)
{
    /* A YAML block ends in a newline, after which the flags would be a command of their own. */
    g_autofree char *script = g_strchomp(g_strdup(c->script));
    g_autofree const char **flags = cb_options_plain_words(options);
    CbArgv *words = cb_argv_new();
    cb_argv_add(words, "/bin/sh");
    cb_argv_add(words, "-c");
    cb_argv_add_printf(words, "%s \"$@\"", script);
    cb_argv_add(words, "sh");
    cb_argv_add_all(words, flags);
    return words;
}

static gboolean script_build(G_GNUC_UNUSED CbBuilder *builder, const CbBuildRequest *request,
                             CbBuild *build, G_GNUC_UNUSED GError **error)
{
    g_autoptr(CbArgv) words = script_words(request->c, request->options);
    build->argv = cb_argv_copy(words);
    build->dir = g_strdup(request->c->dir);
    build->env = g_environ_setenv(build->env, "TMPDIR", request->folder, FALSE);
    if (build->toolkit)
        build->env = g_environ_setenv(build->env, "NVCC", build->toolkit->nvcc, TRUE);
    return TRUE;
}

static char *script_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autofree const char **variables = cb_options_env(options);
    g_autoptr(CbArgv) env = cb_argv_new();
    cb_argv_add_all(env, variables);
    cb_argv_add_printf(env, "NVCC=%s", nvcc ? nvcc : "nvcc");
    g_autoptr(CbArgv) words = script_words(c, options);
    g_autofree char *line = cb_shell_join(cb_argv_view(env), cb_argv_view(words));
    /* A script may count on its private folder. */
    return g_strconcat("TMPDIR=$(mktemp -d) ", line, NULL);
}

const CbKind cb_kind_script = { .build = script_build, .command = script_command };
