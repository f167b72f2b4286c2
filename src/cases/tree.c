#include "tree.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/json.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/capture/watch_format.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <utime.h>

/* The name of nvcc's host file for X.cu stays in the symbol table of all that is made from it. */
#define HOST_FILE_SUFFIX ".cudafe1.cpp"
#define HOST_FILE_PATTERN "^(?:tmpxft_[0-9a-f_]+-\\d+_)?(.*?)(?:\\.compute_\\w+)?$"

/* nvcc would have a shell expand these in the path of each source. */
#define SHELL_CHARACTERS "$`\""

#define LARGEST_BUILD_FILE (1 << 20)
#define LARGEST_COPIED_NEIGHBOUR (16 << 20)

/* The date given to copied binaries: a day after the epoch, since make warns of times nearer to it.
 */
#define OLD_DATE_S 86400

static gboolean is_binary(const char *path)
{
    char start[8] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return FALSE;
    gsize length = fread(start, 1, sizeof start, file);
    (void)fclose(file);
    return cb_watch_is_binary(start, length);
}

static gboolean is_device_code(const char *path)
{
    static const char *const suffixes[] = { ".ptx", ".cubin", ".fatbin", ".optixir", NULL };
    return g_strv_contains(suffixes, cb_path_suffix(path));
}

/* x.o or x.cu.o, where the project has an x.cu. */
static gboolean is_object_of(const char *path, GHashTable *stems)
{
    if (!g_str_has_suffix(path, ".o"))
        return FALSE;
    g_autofree char *stem = cb_path_stem(path);
    g_autofree char *inner = cb_path_stem(stem);
    return g_hash_table_contains(stems, cb_path_is_source(stem) ? inner : stem);
}

/* Whether it names files that end in `ending`, all the project's. A vendor's library has others. */
static gboolean is_linked_from(const char *path, const char *ending, GHashTable *stems)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file)
        return FALSE;
    g_autoptr(GRegex) host_file = g_regex_new(HOST_FILE_PATTERN, G_REGEX_RAW, 0, NULL);
    const char *at = g_mapped_file_get_contents(file);
    const char *end = at + g_mapped_file_get_length(file);
    gboolean any = FALSE;
    gsize size = strlen(ending) + 1;
    for (const char *suffix; (suffix = memmem(at, (gsize)(end - at), ending, size));
         at = suffix + size) {
        const char *start = suffix;
        while (start > at && start[-1] != '\0' && start[-1] != '/')
            start--;
        g_autofree char *name = g_strndup(start, (gsize)(suffix - start));
        g_autofree char *stem = g_regex_replace(host_file, name, -1, 0, "\\1", 0, NULL);
        if (!g_hash_table_contains(stems, stem))
            return FALSE;
        any = TRUE;
    }
    return any;
}

static gboolean is_in_cmake_build_folder(const CbTree *tree, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    while (cb_path_below(tree->root, folder) && !cb_path_exists(folder, "CMakeCache.txt"))
        *strrchr(folder, '/') = '\0';
    return cb_path_below(tree->root, folder) && !cb_path_exists(folder, "CMakeLists.txt");
}

static gboolean is_stale(const CbTree *tree, const char *binary, GHashTable *stems)
{
    if (is_object_of(binary, stems) || is_linked_from(binary, HOST_FILE_SUFFIX, stems))
        return TRUE;
    /* nvcc leaves no mark on the C++ files that it compiles, so any may have been its work. But
     * CMake builds C++ with the host compiler, and would make its libraries again if it ran. */
    return cb_word_matches(binary, CB_WORDS("*.a", "*.so")) &&
           !is_in_cmake_build_folder(tree, binary) &&
           (is_linked_from(binary, ".cpp", stems) || is_linked_from(binary, ".cc", stems) ||
            is_linked_from(binary, ".cxx", stems));
}

/* Finds the files that an earlier build left in the project, and sets their kinds. */
static void mark_build_outputs(CbTree *tree)
{
    g_autoptr(GHashTable) stems = cb_table_new(NULL);
    CB_FOR_EACH (const CbEntry, entry, tree->entries)
        if (cb_path_is_source(entry->path))
            g_hash_table_add(stems, cb_path_stem(entry->path));
    CB_FOR_EACH (CbEntry, entry, tree->entries) {
        if (entry->kind == CB_ENTRY_OUTER_LINK && is_object_of(entry->path, stems))
            entry->kind = CB_ENTRY_STALE;
        if (entry->kind != CB_ENTRY_FILE)
            continue;
        gboolean binary = is_binary(entry->path);
        if (binary && is_stale(tree, entry->path, stems))
            entry->kind = CB_ENTRY_STALE;
        else if (binary || is_device_code(entry->path))
            entry->kind = CB_ENTRY_BINARY;
    }
}

static gboolean complains_of(const char *log, const char *path)
{
    const char *name = basename(path);
    g_autofree char *file = g_regex_escape_string(name, -1);
    g_autofree char *stem =
        cb_path_stem(g_str_has_prefix(name, "lib") ? name + strlen("lib") : name);
    g_autofree char *library = g_regex_escape_string(stem, -1);
    g_autofree char *pattern = g_strdup_printf(
        "(?:No rule to make target|cannot find|Could not open input file) \\S*(?<![\\w.-])%s\\b|"
        "(?<![\\w.-])%s'?(?:: No such file|, needed by)|cannot find -l%s\\b",
        file, file, library);
    return g_regex_match_simple(pattern, log, G_REGEX_RAW, 0);
}

const CbEntry *cb_tree_missed_stale(const CbTree *tree, const char *copy_root, const char *log)
{
    CB_FOR_EACH (const CbEntry, entry, tree->entries) {
        if (entry->kind != CB_ENTRY_STALE)
            continue;
        g_autofree char *copy = cb_tree_copy_path(tree, copy_root, entry->path);
        if (!g_file_test(copy, G_FILE_TEST_EXISTS) && complains_of(log, entry->path))
            return entry;
    }
    return NULL;
}

typedef struct {
    CbTree *tree;
    CbNeighbours neighbours;
    CbWords *left_out;
    GQueue waiting;   /* paths */
    GHashTable *seen; /* owns every path that was ever waiting */
} Scan;

static void entry_free(void *data)
{
    CbEntry *entry = data;
    g_free(entry->path);
    g_free(entry->target);
    g_free(entry);
}

static CbEntry *add_entry(Scan *scan, CbEntryKind kind, const char *path, const char *target)
{
    CbEntry *entry =
        CB_NEW(CbEntry, .kind = kind, .path = g_strdup(path), .target = g_strdup(target));
    g_ptr_array_add(scan->tree->entries, entry);
    return entry;
}

/* Takes `path`. */
static void enqueue(Scan *scan, char *path)
{
    if (g_hash_table_contains(scan->seen, path) || cb_words_have(scan->left_out, path)) {
        g_free(path);
        return;
    }
    g_hash_table_add(scan->seen, path);
    g_queue_push_tail(&scan->waiting, path);
}

/* What CMake generates is tied to its folder by absolute paths. Built from a copy, it would write
 * to the original. */
static gboolean is_generated_by_cmake(const char *folder, const char *name)
{
    static const char *const names[] = {
        "CMakeCache.txt",      "CMakeFiles",          "Makefile", "build.ninja",
        "cmake_install.cmake", "CTestTestfile.cmake", NULL
    };
    /* A configure that failed has made no Makefile, so one that is there is the user's. */
    const char *sign = g_str_has_prefix(name, "CMake") ? name : "cmake_install.cmake";
    return g_strv_contains(names, name) && cb_path_exists(folder, sign) &&
           cb_path_exists(folder, "CMakeFiles");
}

/* Ninja would go by the dates in its log for what a custom target has made, and not make it again.
 */
static gboolean is_meson_ninja_log(const char *folder, const char *name)
{
    return g_str_equal(name, ".ninja_log") && cb_path_exists(folder, "meson-info");
}

static gboolean list_folder(Scan *scan, const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    if (!dir)
        return FALSE;
    for (const char *name; (name = g_dir_read_name(dir));)
        if (!is_generated_by_cmake(folder, name) && !is_meson_ninja_log(folder, name))
            enqueue(scan, g_build_filename(folder, name, NULL));
    return TRUE;
}

static gboolean may_name_neighbours(const Scan *scan, const char *path)
{
    if (cb_path_is_cmake(path))
        return TRUE;
    if (scan->neighbours == CB_NEIGHBOURS_LINKED)
        return FALSE;
    static const char *const suffixes[] = { ".h",  ".hh",  ".hpp", ".cuh",   ".inl", ".inc",
                                            ".mk", ".mak", ".sh",  ".ninja", NULL };
    return cb_path_is_source(path) || g_strv_contains(suffixes, cb_path_suffix(path)) ||
           g_regex_match_simple("makefile|^make\\.", basename(path), G_REGEX_CASELESS | G_REGEX_RAW,
                                0);
}

/* Queues the outermost folder or file of `path` that is neither in nor above the project. */
static void take_neighbour(Scan *scan, const char *path)
{
    const char *root = scan->tree->root;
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
        enqueue(scan, g_steal_pointer(&neighbour));
}

/* Takes the neighbours that `text` names by paths from `folder`. */
static void follow_references(Scan *scan, const char *folder, const char *text)
{
    g_autoptr(GPtrArray) references =
        cb_words_match("((?:\\.\\./)+)(\\w[\\w.+-]*(?:/\\w[\\w.+-]*)*)", text);
    CB_FOR_EACH (char *, reference, references) {
        g_autofree char *above = cb_path_real(folder, reference[1]);
        g_autofree char *named = g_build_filename(above, reference[2], NULL);
        take_neighbour(scan, named);
    }
}

static gboolean holds_objects(const char *folder)
{
    g_autoptr(CbWords) objects = cb_folder_list(folder, "*.o", NULL);
    return objects && objects->len > 0;
}

static gboolean visit_link(Scan *scan, const char *path, GError **error)
{
    const char *root = scan->tree->root;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = g_file_read_link(path, error);
    if (!text)
        return FALSE;
    g_autofree char *target = cb_path_real(folder, text);
    if (cb_path_below(root, target) || cb_path_below(target, root)) {
        add_entry(scan, CB_ENTRY_INNER_LINK, path, target);
    } else if (holds_objects(target)) {
        /* The build's own folder, kept on another disk: each copy needs one to itself. */
        add_entry(scan, CB_ENTRY_FOLDER, path, NULL);
        return list_folder(scan, path, error);
    } else {
        add_entry(scan, CB_ENTRY_OUTER_LINK, path, target);
    }
    return TRUE;
}

static void visit_file(Scan *scan, const char *path, const struct stat *status)
{
    if (status->st_size > LARGEST_COPIED_NEIGHBOUR && !cb_path_below(scan->tree->root, path)) {
        g_autofree char *target = cb_path_real(NULL, path);
        add_entry(scan, CB_ENTRY_OUTER_LINK, path, target);
        return;
    }
    CbEntry *entry = add_entry(scan, CB_ENTRY_FILE, path, NULL);
    entry->mode = status->st_mode;
    entry->modified = status->st_mtim;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = NULL;
    if (status->st_size <= LARGEST_BUILD_FILE && may_name_neighbours(scan, path) &&
        g_file_get_contents(path, &text, NULL, NULL))
        follow_references(scan, folder, text);
}

static gboolean visit(Scan *scan, const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return TRUE; /* a neighbour that is named but not there */
    if (S_ISLNK(status.st_mode))
        return visit_link(scan, path, error);
    if (access(path, R_OK) != 0) {
        g_info("%s cannot be read, and is left out of the project's copies", path);
    } else if (S_ISREG(status.st_mode)) {
        visit_file(scan, path, &status);
    } else if (S_ISDIR(status.st_mode)) {
        gboolean borrowed = g_str_has_suffix(path, "/.git/objects");
        add_entry(scan, borrowed ? CB_ENTRY_GIT_OBJECTS : CB_ENTRY_FOLDER, path, NULL);
        return borrowed || list_folder(scan, path, error);
    }
    return TRUE;
}

static void link_neighbours(Scan *scan)
{
    g_autofree char *inner = g_strdup(scan->tree->root);
    for (guint level = 0; level < CB_TREE_NEIGHBOUR_LEVELS && !g_str_equal(inner, "/"); level++) {
        char *folder = g_path_get_dirname(inner);
        g_autoptr(CbWords) paths = cb_folder_list(folder, "*", NULL);
        CB_FOR_EACH (const char, path, paths) {
            if (g_str_equal(path, inner) || g_hash_table_contains(scan->seen, path))
                continue;
            g_autofree char *target = cb_path_real(NULL, path);
            gboolean leads_back =
                cb_path_below(target, scan->tree->root) || cb_path_below(scan->tree->root, target);
            add_entry(scan, leads_back ? CB_ENTRY_INNER_LINK : CB_ENTRY_OUTER_LINK, path, target);
        }
        g_free(inner);
        inner = folder;
    }
}

static gboolean holds_any(const char *folder, const char *const *paths)
{
    while (*paths && !cb_path_below(folder, *paths))
        paths++;
    return *paths != NULL;
}

/* Turns the link `entry` into a file or a folder. Of what such a folder holds, the small files are
 * copied too, as the next to be written may be among them. A link to a folder stays one there,
 * since it may lead in a circle. */
static void replace_link(Scan *scan, CbEntry *entry, const char *const *written)
{
    struct stat status;
    if (stat(entry->path, &status) < 0 || access(entry->path, R_OK) < 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return;
    entry->kind = S_ISDIR(status.st_mode) ? CB_ENTRY_FOLDER : CB_ENTRY_FILE;
    entry->mode = status.st_mode;
    entry->modified = status.st_mtim;
    g_autoptr(CbWords) paths = cb_folder_list(entry->path, "*", NULL);
    CB_FOR_EACH (const char, path, paths) {
        g_autofree char *target = cb_path_real(NULL, path);
        CbEntry *inner = add_entry(scan, CB_ENTRY_OUTER_LINK, path, target);
        if (stat(path, &status) < 0 ||
            (S_ISDIR(status.st_mode) && g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
            continue;
        if (holds_any(target, written) ||
            (S_ISREG(status.st_mode) && status.st_size <= LARGEST_COPIED_NEIGHBOUR))
            replace_link(scan, inner, written);
    }
}

static void replace_written_links(Scan *scan, const char *const *written)
{
    GPtrArray *entries = scan->tree->entries;
    for (guint i = 0, count = entries->len; i < count; i++) {
        CbEntry *entry = entries->pdata[i];
        if (entry->kind == CB_ENTRY_OUTER_LINK && holds_any(entry->target, written))
            replace_link(scan, entry, written);
    }
}

gboolean cb_tree_links_to(const CbTree *tree, const char *path)
{
    CB_FOR_EACH (const CbEntry, entry, tree->entries)
        if (entry->kind == CB_ENTRY_OUTER_LINK && cb_path_below(entry->target, path))
            return TRUE;
    return FALSE;
}

CbTree *cb_tree_scan(const char *root, CbNeighbours neighbours, const char *commands,
                     const char *const *left_out, const char *const *written, GError **error)
{
    if (!g_file_test(root, G_FILE_TEST_IS_DIR))
        return cb_fail_null(error, CB_ERROR_INPUT, "the project %s is not a folder", root);
    g_autoptr(CbTree) tree = g_new0(CbTree, 1);
    tree->root = cb_path_real(NULL, root);
    tree->entries = g_ptr_array_new_with_free_func(entry_free);

    g_autoptr(CbWords) unwanted = cb_words_new();
    g_autoptr(GHashTable) seen = cb_table_new(NULL);
    Scan scan = { tree, neighbours, unwanted, G_QUEUE_INIT, seen };
    enqueue(&scan, g_strdup(tree->root));
    for (; left_out && *left_out; left_out++)
        g_ptr_array_add(unwanted, cb_path_real(NULL, *left_out));
    if (neighbours == CB_NEIGHBOURS_COPIED)
        follow_references(&scan, tree->root, commands);

    gboolean ok = TRUE;
    for (const char *path; (path = g_queue_pop_head(&scan.waiting));)
        ok = ok && visit(&scan, path, error);
    if (!ok)
        return NULL;
    if (neighbours == CB_NEIGHBOURS_LINKED)
        link_neighbours(&scan);
    tree->is_written = *written != NULL;
    replace_written_links(&scan, written);
    mark_build_outputs(tree);
    return g_steal_pointer(&tree);
}

void cb_tree_free(CbTree *tree)
{
    g_ptr_array_unref(tree->entries);
    g_free(tree->root);
    g_free(tree);
}

char *cb_tree_copy_path(const CbTree *tree, const char *copy_root, const char *path)
{
    g_autofree char *plain = g_strdup(path);
    for (gsize i = 0; path[i] && path[i] == tree->root[i]; i++)
        if (strchr(SHELL_CHARACTERS, path[i]))
            plain[i] = '_';
    return g_build_filename(copy_root, plain, NULL);
}

char *cb_tree_original_path(const CbTree *tree, const char *copy_root, const char *copy)
{
    char *path = g_strdup(copy + strlen(copy_root));
    for (gsize i = 0; path[i] && tree->root[i]; i++) {
        if (path[i] == '_' && strchr(SHELL_CHARACTERS, tree->root[i]))
            path[i] = tree->root[i];
        if (path[i] != tree->root[i])
            break;
    }
    return path;
}

/* If `path` is the build.ninja of a Meson build folder, the way from there to the sources. */
static char *find_meson_sources(const char *path)
{
    if (!g_str_has_suffix(path, "/build.ninja"))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = cb_folder_read(folder, "meson-info/meson-info.json", NULL);
    g_autoptr(cJSON) info = cJSON_Parse(text);
    const cJSON *folders = cJSON_GetObjectItem(info, "directories");
    const char *build = cJSON_GetStringValue(cJSON_GetObjectItem(folders, "build"));
    const char *sources = cJSON_GetStringValue(cJSON_GetObjectItem(folders, "source"));
    return build && *build && sources && *sources ? cb_path_relate(build, sources) : NULL;
}

/* Meson's files name the user's folders by absolute paths. With a build.ninja that is out of date,
 * ninja first has Meson write them again, for the folders that are named here. */
static gboolean copy_meson_build_file(const char *path, const char *sources, const char *copy,
                                      GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    g_autofree char *old_words = cb_word_extract("(--internal regenerate .*)", text);
    g_autofree char *words =
        cb_shell_join(NULL, CB_WORDS("--internal", "regenerate", sources, "."));
    g_autofree char *escaped = cb_word_replace(words, "$", "$$");
    g_autofree char *changed = cb_word_replace(text, old_words ? old_words : escaped, escaped);
    struct utimbuf old = { OLD_DATE_S, OLD_DATE_S };
    return g_file_set_contents(copy, changed, -1, error) &&
           (utime(copy, &old) == 0 || cb_fail_errno(error, "write", copy));
}

static gboolean copy_file(const CbEntry *entry, const char *copy, GError **error)
{
    g_autofree char *meson_sources = find_meson_sources(entry->path);
    if (meson_sources)
        return copy_meson_build_file(entry->path, meson_sources, copy, error);
    struct timespec modified = entry->modified;
    if (entry->kind == CB_ENTRY_BINARY)
        modified = (struct timespec){ .tv_sec = OLD_DATE_S };
    else
        modified.tv_sec = MAX(modified.tv_sec, OLD_DATE_S + 1);
    return cb_file_copy(entry->path, copy, (entry->mode & 0777) | 0600, modified, error);
}

static gboolean borrow_git_objects(const CbEntry *entry, const char *copy, GError **error)
{
    g_autofree char *info = g_build_filename(copy, "info", NULL);
    return cb_folder_make(info, error) && cb_folder_write(info, "alternates", entry->path, error);
}

static gboolean copy_entry(const CbTree *tree, const CbEntry *entry, const char *copy_root,
                           GError **error)
{
    g_autofree char *copy = cb_tree_copy_path(tree, copy_root, entry->path);
    switch (entry->kind) {
    case CB_ENTRY_FOLDER:
        return cb_folder_make(copy, error);
    case CB_ENTRY_FILE:
    case CB_ENTRY_BINARY:
        return copy_file(entry, copy, error);
    case CB_ENTRY_GIT_OBJECTS:
        return borrow_git_objects(entry, copy, error);
    case CB_ENTRY_INNER_LINK: {
        g_autofree char *target = cb_tree_copy_path(tree, copy_root, entry->target);
        return symlink(target, copy) == 0 || cb_fail_errno(error, "make", copy);
    }
    case CB_ENTRY_OUTER_LINK:
        return symlink(entry->target, copy) == 0 || cb_fail_errno(error, "make", copy);
    case CB_ENTRY_STALE:
        break;
    }
    return TRUE;
}

gboolean cb_tree_copy(const CbTree *tree, const char *copy_root, GError **error)
{
    for (guint i = 0; i < tree->entries->len; i++)
        if (!cb_shutdown_check(error) ||
            !copy_entry(tree, tree->entries->pdata[i], copy_root, error))
            return FALSE;
    return TRUE;
}
