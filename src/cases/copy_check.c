#include "project.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#define MISSING_FILE                                                                               \
    "(?|([^\\s:'\"]+)['\"]?(?:: No such file|: not found|, needed by)|"                            \
    "(?:No rule to make target|[Cc]annot open source file|Could not open input file) "             \
    "['\"]?([^\\s'\"]+))"
#define MISSING_LIBRARY "cannot find -l:?([^\\s:]+)"

/* The files that `log` says were not found, by the names that were looked for. */
static CbWords *list_missed_names(const char *log)
{
    CbWords *names = cb_words_new();
    g_auto(GStrv) files = cb_words_extract(MISSING_FILE, log, -1);
    g_auto(GStrv) libraries = cb_words_extract(MISSING_LIBRARY, log, -1);
    cb_words_add_all(names, cb_words_of(files));
    for (char **library = libraries; *library; library++) {
        cb_words_add(names, *library);
        cb_words_add_printf(names, "lib%s.a", *library);
        cb_words_add_printf(names, "lib%s.so", *library);
    }
    return names;
}

static CbWords *list_searched_folders(const CbTree *tree, const char *copy_root,
                                      const GPtrArray *records)
{
    CbWords *folders = cb_words_new();
    g_ptr_array_add(folders, cb_tree_copy_path(tree, copy_root, tree->root));
    CB_FOR_EACH (const CbCallRecord, record, records)
        for (char **folder = record->search_dirs; *folder; folder++)
            cb_words_add_once(folders, *folder);
    return folders;
}

/* The user's file that `name` under `folder` stands for, if the copy lacks it; or NULL. */
static char *find_uncopied(const char *copy_root, const char *folder, const char *name)
{
    g_autofree char *copy = cb_path_real(folder, name);
    const char *below = cb_path_below(copy_root, copy);
    if (!below || g_file_test(copy, G_FILE_TEST_EXISTS) || !cb_path_exists("/", below))
        return NULL;
    return g_strconcat("/", below, NULL);
}

static gboolean fail_uncopied(const CbTree *tree, const char *path, GError **error)
{
    if (cb_path_below(tree->root, path))
        return cb_fail(error, CB_ERROR_INPUT,
                       "the build needs %s, which cudabisect leaves out when it copies the project "
                       "to build it\n"
                       "hint: give a build command that makes it too",
                       path);
    return cb_fail(
        error, CB_ERROR_INPUT,
        "the build needs %s, which is outside the folder that cudabisect copies to build in\n"
        "hint: set --dir, or `dir` in a matrix, to a folder that holds this file and the project, "
        "and build with `make -C FOLDER`",
        path);
}

gboolean cb_copy_check(const CbTree *tree, const char *copy_root, const char *log,
                       const GPtrArray *records, GError **error)
{
    const CbEntry *stale = cb_tree_missed_stale(tree, copy_root, log);
    if (stale)
        return cb_fail(error, CB_ERROR_INPUT,
                       "the build needs %s, which an earlier build made from the project's "
                       "sources. This build does not make it again, so no flag could change it\n"
                       "hint: give a build command that makes it too",
                       stale->path);

    g_autoptr(CbWords) names = list_missed_names(log);
    g_autoptr(CbWords) folders = list_searched_folders(tree, copy_root, records);
    CB_FOR_EACH (const char, name, names) {
        CB_FOR_EACH (const char, folder, folders) {
            g_autofree char *path = find_uncopied(copy_root, folder, name);
            if (path)
                return fail_uncopied(tree, path, error);
        }
    }
    return TRUE;
}
