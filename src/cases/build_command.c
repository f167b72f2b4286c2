/* A `build` case: the user's own command, in a private copy of the project. */
#include "project.h"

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

const CbKind cb_kind_build_command = {
    .traits = { .started_by_shell = TRUE, .copies_tree = TRUE },
    .find_inputs = cb_project_find_inputs,
    .build = build_in_copy,
    .command = cb_project_command,
    .list_sources = cb_project_files,
    .workaround = cb_workaround_for_make,
};
