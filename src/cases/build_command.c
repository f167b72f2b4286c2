/* A `build` case: the user's own command, in a private copy of the project. */
#include "project.h"

#include "cudabisect/base/shell.h"

static CbProcessResult *copy_and_build(CbProjectBuild *state, GError **error)
{
    const CbTree *tree = cb_project_tree(state, CB_NEIGHBOURS_COPIED, error);
    if (!tree || !cb_tree_copy(tree, state->copy_root, error))
        return NULL;
    state->sources = cb_tree_copy_path(tree, state->copy_root, tree->root);
    state->root = g_strdup(state->sources);
    state->root_as = g_strdup(tree->root);
    state->build->dir = g_strdup(state->sources);
    const char *argv[] = { "/bin/sh", "-c", state->request->c->build, NULL };
    return cb_project_run_captured(state, argv, state->sources, error);
}

static gboolean build_in_copy(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                              GError **error)
{
    return cb_project_build(builder, request, build, copy_and_build, error);
}

static char *paste_build(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autoptr(CbWords) env = cb_project_pasted_env(c, options, nvcc);
    cb_words_add(env, "MAKEFLAGS=-B");
    g_autofree char *cd = cb_shell_join(NULL, CB_WORDS("cd", c->project));
    g_autofree char *line = cb_shell_join(cb_words_view(env), CB_WORDS("sh", "-c", c->build));
    return g_strdup_printf("(%s && %s)", cd, line);
}

static char *paste_run(const CbCase *c, const CbOptions *options)
{
    g_autofree char *cd = cb_shell_join(NULL, CB_WORDS("cd", c->project));
    return cb_project_paste_run(c, options, cd);
}

const CbKind cb_kind_build_command = {
    .traits = { .started_by_shell = TRUE, .copies_tree = TRUE },
    .find_inputs = cb_project_find_inputs,
    .build = build_in_copy,
    .command = paste_build,
    .run_command = paste_run,
    .list_sources = cb_project_files,
    .workaround = cb_workaround_for_make,
};
