#include "project.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

#define DENIED_LINE "^.*Permission denied.*$"

static CbWords *list_temporary_folders(void)
{
    CbWords *folders = cb_words_new();
    for (const char *const *path = CB_WORDS("/tmp", "/var/tmp", g_get_tmp_dir()); *path; path++)
        g_ptr_array_add(folders, cb_path_real(NULL, *path));
    return folders;
}

CbWatch *cb_project_watch_build(const CbBuilder *builder, const CbCase *c)
{
    CbWatch *watch = cb_builder_new_watch(builder, CB_WRITES_STOPPED);
    g_autofree char *root = cb_path_real(NULL, c->project);
    g_autoptr(CbWords) temporary = list_temporary_folders();
    /* The kernel cannot guard a project inside a folder that may be written. */
    CB_FOR_EACH (const char, folder, temporary)
        if (!cb_path_below(folder, root))
            cb_watch_set_rule(watch, folder, CB_WRITES_SAVED_BUT_CODE);
    return watch;
}

static gboolean is_in_place(const CbBuild *build)
{
    return !cb_path_below(build->copy_root, build->sources);
}

/* Where the sources are read in place, a path from them to a neighbour looks like any other. */
CbWatch *cb_project_watch_test(const CbBuilder *builder, const CbBuild *build)
{
    CbWatch *watch = cb_builder_new_watch(builder, CB_WRITES_SAVED_BUT_CODE);
    cb_watch_record_also(watch, CB_EVENT_EXAMINED);
    g_autoptr(CbWords) temporary = list_temporary_folders();
    g_autofree char *folder = g_strdup(build->tree->root);
    cb_watch_set_rule(watch, folder, CB_WRITES_STOPPED);
    for (guint level = 0; level < CB_TREE_NEIGHBOUR_LEVELS; level++) {
        *strrchr(folder, '/') = '\0';
        if (!*folder || cb_words_have(temporary, folder) ||
            cb_path_below(cb_shutdown_scratch(), folder))
            break;
        cb_watch_set_rule(watch, folder,
                          is_in_place(build) ? CB_WRITES_STOPPED : CB_WRITES_ONLY_ADDED);
    }
    return watch;
}

static gboolean refuse(const CbCase *c, const char *who, const char *path, GError **error)
{
    return cb_fail(error, CB_ERROR_INPUT,
                   "%s: the %s would write %s, outside its private folder\n"
                   "hint: cudabisect works in a folder of its own, so name what is written by a "
                   "relative path, or put it under $TMPDIR",
                   c->name, who, path);
}

/* A tool such as pip or git can do without its hidden folder, and has if the build succeeded. */
static gboolean was_dispensable(const CbBuild *build, const char *path)
{
    g_autofree char *way = cb_path_relate(build->tree->root, path);
    return g_regex_match_simple("^(?:\\.\\./)+\\.(?!\\./)", way, G_REGEX_RAW, 0);
}

gboolean cb_project_has_missed_write(const CbProjectBuild *state)
{
    g_autoptr(CbFileRecord) record = cb_watch_read_record(state->watch);
    CB_FOR_EACH (const CbFileUse, file, record->files)
        if ((file->uses & CB_USE_STOPPED) && !was_dispensable(state->build, file->path))
            return TRUE;
    return FALSE;
}

/* Sets `must_repeat` if later builds can take a write to `path` that `build` could not. */
static gboolean widen_copy(CbBuilder *builder, const CbCase *c, CbBuild *build, const char *path,
                           GError **error)
{
    if (!is_in_place(build) && !cb_tree_links_to(build->tree, path))
        return TRUE;
    const CbTree *tree = cb_project_tree(builder, c, path, error);
    if (tree && (is_in_place(build) || !cb_tree_links_to(tree, path))) {
        g_info("%s: it writes %s, so each set gets a copy of its own", c->name, path);
        build->must_repeat = TRUE;
    }
    return tree != NULL;
}

static gboolean check_stopped(CbBuilder *builder, const CbCase *c, CbBuild *build,
                              const CbFileRecord *record, gboolean succeeded, GError **error)
{
    const char *first = NULL;
    CB_FOR_EACH (const CbFileUse, file, record->files) {
        if (!(file->uses & CB_USE_STOPPED) || (succeeded && was_dispensable(build, file->path)))
            continue;
        first = first ? first : file->path;
        if (!widen_copy(builder, c, build, file->path, error))
            return FALSE;
    }
    return build->must_repeat || !first ||
           refuse(c, record == build->record ? "build" : "test", first, error);
}

/* The kernel stops the writes of a program that loads no library, and tells us nothing. */
static gboolean check_denied(CbProjectBuild *state, const CbProcessResult *result, GError **error)
{
    g_autofree char *log = cb_process_text(result);
    g_autofree char *line = cb_word_extract(DENIED_LINE, log);
    if (!line)
        return TRUE;
    if (!is_in_place(state->build))
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: the build was not allowed to use a file: %s\n"
                       "hint: it may write only in its private folder, so name what is written by "
                       "a relative path, or put it under $TMPDIR",
                       state->request->c->name, line);
    return widen_copy(state->builder, state->request->c, state->build, state->build->tree->root,
                      error);
}

gboolean cb_project_check_build_writes(CbProjectBuild *state, const CbProcessResult *result,
                                       GError **error)
{
    const CbCase *c = state->request->c;
    CbBuild *build = state->build;
    g_autoptr(CbWords) code = cb_build_put_back(build->record, c->project, error);
    if (!code)
        return FALSE;
    if (code->len > 0) /* in a temporary folder, where the builds of all sets would meet */
        return refuse(c, "build", code->pdata[0], error);
    gboolean succeeded = cb_process_succeeded(result);
    return check_stopped(state->builder, c, build, build->record, succeeded, error) &&
           (succeeded || build->must_repeat || check_denied(state, result, error));
}

gboolean cb_project_check_test_writes(CbBuilder *builder, const CbCase *c, CbBuild *build,
                                      GError **error)
{
    return check_stopped(builder, c, build, build->run_record, FALSE, error);
}
