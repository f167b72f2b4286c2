/* Decides what a private copy of a project is to hold. */
#include "tree.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"
#include "stale.h"

#include <string.h>
#include <unistd.h>

#define LINKED_LEVELS 3
#define LARGEST_BUILD_FILE (1 << 20)
#define LARGEST_COPIED_NEIGHBOUR (16 << 20)

typedef struct {
    CbTree *tree;
    CbNeighbours neighbours;
    CbWords *left_out;
    GRegex *upward;   /* a path that starts with ".." */
    GQueue waiting;   /* paths */
    GHashTable *seen; /* owns every path that was ever waiting */
} Survey;

static void entry_free(void *data)
{
    CbEntry *entry = data;
    g_free(entry->path);
    g_free(entry->target);
    g_free(entry);
}

static CbEntry *add_entry(Survey *survey, CbEntryKind kind, const char *path, const char *target)
{
    CbEntry *entry = g_new0(CbEntry, 1);
    entry->kind = kind;
    entry->path = g_strdup(path);
    entry->target = g_strdup(target);
    g_ptr_array_add(survey->tree->entries, entry);
    return entry;
}

/* Takes `path`. */
static void enqueue(Survey *survey, char *path)
{
    if (g_hash_table_contains(survey->seen, path) ||
        g_strv_contains(cb_words_view(survey->left_out), path)) {
        g_free(path);
        return;
    }
    g_hash_table_add(survey->seen, path);
    g_queue_push_tail(&survey->waiting, path);
}

static gboolean holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* What CMake generates is tied to its folder by absolute paths. Built from a copy, it would write
 * to the original. */
static gboolean is_generated_by_cmake(const char *folder, const char *name)
{
    static const char *const names[] = {
        "CMakeCache.txt",      "CMakeFiles",          "Makefile", "build.ninja",
        "cmake_install.cmake", "CTestTestfile.cmake", NULL
    };
    return g_strv_contains(names, name) && holds(folder, "cmake_install.cmake") &&
           holds(folder, "CMakeFiles");
}

static gboolean list_folder(Survey *survey, const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    if (!dir)
        return FALSE;
    if (holds(folder, "CMakeCache.txt") && !holds(folder, "CMakeLists.txt"))
        return TRUE;
    for (const char *name; (name = g_dir_read_name(dir));)
        if (!is_generated_by_cmake(folder, name))
            enqueue(survey, g_build_filename(folder, name, NULL));
    return TRUE;
}

static gboolean may_name_neighbours(const Survey *survey, const char *path)
{
    if (cb_path_is_cmake(path))
        return TRUE;
    if (survey->neighbours == CB_NEIGHBOURS_LINKED)
        return FALSE;
    static const char *const suffixes[] = { ".h",  ".hh",  ".hpp", ".cuh",   ".inl", ".inc",
                                            ".mk", ".mak", ".sh",  ".ninja", NULL };
    return cb_path_is_source(path) || g_strv_contains(suffixes, cb_path_suffix(path)) ||
           g_regex_match_simple("makefile|^make\\.", basename(path), G_REGEX_CASELESS | G_REGEX_RAW,
                                0);
}

/* Takes in the neighbour that holds `path`: the first step of it that leaves the way to the root.
 */
static void take_neighbour(Survey *survey, const char *path)
{
    const char *root = survey->tree->root;
    if (cb_path_below(root, path) || cb_path_below(path, root))
        return;
    g_autofree char *neighbour = g_strdup(path);
    g_autofree char *parent = g_path_get_dirname(path);
    while (!cb_path_below(parent, root)) {
        g_free(neighbour);
        neighbour = parent;
        parent = g_path_get_dirname(neighbour);
    }
    if (!g_str_equal(parent, "/"))
        enqueue(survey, g_steal_pointer(&neighbour));
}

static void follow_references(Survey *survey, const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(survey->upward, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *reference = g_match_info_fetch(match, 0);
        g_autofree char *climb = g_match_info_fetch(match, 1);
        g_autofree char *above = cb_path_real(folder, climb);
        g_autofree char *named = g_build_filename(above, reference + strlen(climb), NULL);
        take_neighbour(survey, named);
    }
}

static gboolean holds_objects(const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (g_str_has_suffix(name, ".o"))
            return TRUE;
    return FALSE;
}

static gboolean visit_link(Survey *survey, const char *path, GError **error)
{
    const char *root = survey->tree->root;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = g_file_read_link(path, error);
    if (!text)
        return FALSE;
    g_autofree char *target = cb_path_real(folder, text);
    if (cb_path_below(root, target) || cb_path_below(target, root)) {
        add_entry(survey, CB_ENTRY_INNER_LINK, path, target);
    } else if (holds_objects(target)) {
        /* The build's own folder, kept on another disk: each copy needs one to itself. */
        add_entry(survey, CB_ENTRY_FOLDER, path, NULL);
        return list_folder(survey, path, error);
    } else {
        add_entry(survey, CB_ENTRY_OUTER_LINK, path, target);
    }
    return TRUE;
}

static void visit_file(Survey *survey, const char *path, const struct stat *status)
{
    if (status->st_size > LARGEST_COPIED_NEIGHBOUR && !cb_path_below(survey->tree->root, path)) {
        add_entry(survey, CB_ENTRY_OUTER_LINK, path, path);
        return;
    }
    CbEntry *entry = add_entry(survey, CB_ENTRY_FILE, path, NULL);
    entry->mode = status->st_mode;
    entry->modified = status->st_mtim;
    if (status->st_size <= LARGEST_BUILD_FILE && may_name_neighbours(survey, path))
        follow_references(survey, path);
}

static gboolean visit(Survey *survey, const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return TRUE; /* a neighbour that is named but not there */
    if (S_ISLNK(status.st_mode))
        return visit_link(survey, path, error);
    if (access(path, R_OK) != 0) {
        g_info("%s cannot be read, and is left out of the project's copies", path);
    } else if (S_ISREG(status.st_mode)) {
        visit_file(survey, path, &status);
    } else if (S_ISDIR(status.st_mode)) {
        gboolean borrowed = g_str_has_suffix(path, "/.git/objects");
        add_entry(survey, borrowed ? CB_ENTRY_GIT_OBJECTS : CB_ENTRY_FOLDER, path, NULL);
        return borrowed || list_folder(survey, path, error);
    }
    return TRUE;
}

static void link_neighbours(Survey *survey)
{
    g_autofree char *inner = g_strdup(survey->tree->root);
    for (guint level = 0; level < LINKED_LEVELS && !g_str_equal(inner, "/"); level++) {
        char *folder = g_path_get_dirname(inner);
        g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
        for (const char *name; dir && (name = g_dir_read_name(dir));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            if (!g_str_equal(path, inner) && !g_hash_table_contains(survey->seen, path))
                add_entry(survey, CB_ENTRY_OUTER_LINK, path, path);
        }
        g_free(inner);
        inner = folder;
    }
}

CbTree *cb_tree_survey(const char *root, CbNeighbours neighbours, const char *const *left_out,
                       GError **error)
{
    if (!g_file_test(root, G_FILE_TEST_IS_DIR)) {
        cb_fail(error, CB_ERROR_INPUT, "the project %s is not a folder", root);
        return NULL;
    }
    g_autoptr(CbTree) tree = g_new0(CbTree, 1);
    tree->root = cb_path_real(NULL, root);
    tree->entries = g_ptr_array_new_with_free_func(entry_free);

    g_autoptr(CbWords) unwanted = cb_words_new();
    g_autoptr(GRegex) upward =
        g_regex_new("((?:\\.\\./)+)\\w[\\w.+-]*(?:/\\w[\\w.+-]*)*", G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Survey survey = { tree, neighbours, unwanted, upward, G_QUEUE_INIT, seen };
    enqueue(&survey, g_strdup(tree->root));
    for (; left_out && *left_out; left_out++)
        g_ptr_array_add(unwanted, cb_path_real(NULL, *left_out));

    gboolean ok = TRUE;
    for (const char *path; (path = g_queue_pop_head(&survey.waiting));)
        ok = ok && visit(&survey, path, error);
    if (!ok)
        return NULL;
    cb_stale_mark(tree);
    if (neighbours == CB_NEIGHBOURS_LINKED)
        link_neighbours(&survey);
    return g_steal_pointer(&tree);
}

void cb_tree_free(CbTree *tree)
{
    if (!tree)
        return;
    g_ptr_array_unref(tree->entries);
    g_free(tree->root);
    g_free(tree);
}
