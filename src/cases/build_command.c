/* A `build` case: the user's own command, in a private copy of the project. */
#include "project.h"

#include "cudabisect/base/shell.h"
#include "workaround.h"

static CbProcessResult *make_copy(CbSite *site, GError **error)
{
    const CbTree *tree = cb_site_tree(site, CB_NEIGHBOURS_COPIED, error);
    if (!tree || !cb_tree_copy(tree, site->mirror, error))
        return NULL;
    site->sources = cb_tree_place(tree, site->mirror, tree->root);
    site->root = g_strdup(site->sources);
    site->root_as = g_strdup(tree->root);
    site->build->dir = g_strdup(site->sources);
    const char *argv[] = { "/bin/sh", "-c", site->request->c->build, NULL };
    return cb_site_intercept(site, argv, site->sources, error);
}

static gboolean custom_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                             GError **error)
{
    return cb_project_build(builder, request, build, make_copy, error);
}

/* "(cd PROJECT && NAME=value ... sh -c COMMAND)" */
static char *paste(const CbCase *c, CbWords *env, const char *command)
{
    g_autofree char *go = cb_shell_join(NULL, CB_WORDS("cd", c->project));
    g_autofree char *line = cb_shell_join(cb_words_view(env), CB_WORDS("sh", "-c", command));
    return g_strdup_printf("(%s && %s)", go, line);
}

static CbWords *variables_of(const CbOptions *options)
{
    g_autofree const char **variables = cb_options_env(options);
    CbWords *env = cb_words_new();
    cb_words_add_all(env, variables);
    return env;
}

static char *custom_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autoptr(CbWords) env = variables_of(options);
    if (nvcc)
        cb_words_add_printf(env, "NVCC=%s", nvcc);
    g_autofree char *flags = cb_project_appended_flags(c, options);
    if (*flags)
        cb_words_add_printf(env, "NVCC_APPEND_FLAGS=%s", flags);
    cb_words_add(env, "MAKEFLAGS=-B");
    return paste(c, env, c->build);
}

static char *custom_run_command(const CbCase *c, const CbOptions *options)
{
    if (!c->run)
        return NULL;
    g_autoptr(CbWords) env = variables_of(options);
    g_autofree char *line = cb_project_run_line(c);
    return paste(c, env, line);
}

const CbKind cb_kind_custom = {
    .traits = { .started_by_shell = TRUE, .copies_tree = TRUE },
    .find_inputs = cb_project_find_inputs,
    .build = custom_build,
    .command = custom_command,
    .run_command = custom_run_command,
    .workaround = cb_remedy_for_make,
};
