#include "project_files.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"

#include <string.h>

#define CTEST_LIST "CTestTestfile.cmake"

/* Bare words, and the insides of quoted ones. */
#define WORD_PATTERN "\"([^\"\\n]*)\"|'([^'\\n]*)'|([^\\s\"'\\\\=;&|<>(),]+)"

/* String literals, but for the names of headers. */
#define LITERAL_PATTERN "^\\s*#\\s*include.*(*SKIP)(*FAIL)|\"([^\"\\n]*)\""

enum { N_HOMES = 3 };

/* The folders that the root stands for. The path of a copy ends in that of the project, so the
 * project comes last. */
static const char *home_at(const CbProjectFiles *files, guint index)
{
    const char *homes[N_HOMES] = { files->build->dir, files->build->sources, files->c->project };
    return homes[index] ? homes[index] : files->c->project;
}

char *cb_project_files_place(const CbProjectFiles *files, const char *path)
{
    for (guint i = 0; i < N_HOMES; i++) {
        const char *rest = cb_path_below(home_at(files, i), path);
        if (rest)
            return *rest ? g_strconcat(*rest == '-' ? "./" : "", rest, NULL) : g_strdup(".");
    }
    const char *in_work = cb_path_below(files->build->work, path);
    return g_build_filename("elsewhere", in_work ? in_work : path, NULL);
}

gboolean cb_project_files_is_inside(const CbProjectFiles *files, const char *path)
{
    return cb_path_below(files->build->work, path) || cb_path_below(files->c->project, path);
}

gboolean cb_project_files_is_users(const CbProjectFiles *files, const char *path)
{
    if (cb_project_files_is_inside(files, path))
        return TRUE;
    g_autofree char *folder = g_strconcat(path, "/", NULL);
    if (cb_word_matches(folder, CB_WORDS("/usr/*", "/lib*", "/dev/*", "/proc/*")))
        return FALSE;
    for (char *slash; (slash = strrchr(folder, '/')) != folder;) {
        *slash = '\0';
        if (cb_path_exists(folder, "include/cuda_runtime.h"))
            return FALSE;
    }
    return TRUE;
}

char *cb_project_files_relocate(const CbProjectFiles *files, const char *text, const char *to)
{
    char *result = g_strdup(text);
    for (guint i = 0; i < N_HOMES; i++) {
        g_autofree char *before = result;
        g_autofree char *home = g_regex_escape_string(home_at(files, i), -1);
        g_autofree char *pattern = g_strconcat(home, "(?![\\w.+-])", NULL);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        result = g_regex_replace_literal(regex, before, -1, 0, to, 0, NULL);
    }
    return result;
}

static gboolean needs_copy(const CbProjectFiles *files, const char *path)
{
    g_autofree char *place = cb_project_files_place(files, path);
    return !g_strv_contains(cb_words_view(files->copied), place) &&
           !g_strv_contains(cb_words_view(files->made), place);
}

gboolean cb_project_files_copy(const CbProjectFiles *files, const char *path, const char *text,
                               GError **error)
{
    if (!needs_copy(files, path))
        return TRUE;
    g_autofree char *place = cb_project_files_place(files, path);
    cb_words_add(files->copied, place);
    g_autofree char *copy = g_build_filename(files->root, place, NULL);
    g_autofree char *folder = g_path_get_dirname(copy);
    g_autoptr(GBytes) bytes = text ? g_bytes_new(text, strlen(text)) : cb_bytes_read(path, error);
    return bytes && cb_folder_make(folder, error) &&
           cb_bytes_write(copy, bytes, g_file_test(path, G_FILE_TEST_IS_EXECUTABLE), error);
}

/* CTest starts each test in the folder of its list; a script starts where its caller did. */
static gboolean copy_and_search(const CbProjectFiles *files, const char *path, const char *dir,
                                GError **error)
{
    if (!needs_copy(files, path))
        return TRUE;
    g_autoptr(GBytes) bytes = cb_bytes_load(path, error);
    if (!bytes)
        return FALSE;
    const char *text = g_bytes_get_data(bytes, NULL);
    gboolean is_list = g_str_equal(basename(path), CTEST_LIST);
    if (!is_list && !g_str_has_prefix(text, "#!") &&
        !cb_word_matches(path, CB_WORDS("*.sh", "*.py")))
        return cb_project_files_copy(files, path, NULL, error);

    g_autofree char *start = is_list ? g_path_get_dirname(path) : g_strdup(dir);
    g_autofree char *way_up = cb_path_relate(start, files->build->dir);
    g_autofree char *moved = cb_project_files_relocate(files, text, *way_up ? way_up : ".");
    return cb_project_files_copy(files, path, moved, error) &&
           cb_project_files_copy_named(files, text, start, error);
}

gboolean cb_project_files_copy_named(const CbProjectFiles *files, const char *text, const char *dir,
                                     GError **error)
{
    g_auto(GStrv) words = cb_words_extract(WORD_PATTERN, text, -1);
    for (char **word = words; *word; word++) {
        g_autofree char *named = cb_path_real(dir, g_str_equal(*word, "ctest") ? "." : *word);
        g_autofree char *list = g_build_filename(named, CTEST_LIST, NULL);
        const char *path = g_file_test(named, G_FILE_TEST_IS_DIR) ? list : named;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && cb_project_files_is_inside(files, path) &&
            !cb_word_matches(path, CB_WORDS("*/CMakeLists.txt")) &&
            !copy_and_search(files, path, dir, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cb_project_files_copy_data(const CbProjectFiles *files, const char *source, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(source, &text, NULL, error))
        return FALSE;
    g_auto(GStrv) literals = cb_words_extract(LITERAL_PATTERN, text, -1);
    for (char **literal = literals; *literal; literal++) {
        g_autofree char *path = cb_path_real(files->build->dir, *literal);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && cb_project_files_is_inside(files, path) &&
            !cb_path_is_source(path) && !cb_project_files_copy(files, path, NULL, error))
            return FALSE;
    }
    return TRUE;
}
