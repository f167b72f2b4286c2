#include "cmake_detection.h"

#include "cudabisect/base/folder.h"

#include <string.h>

/* The entries that CMake's detection makes, and that it would miss once it skips that. */
#define DETECTED                                                                                   \
    "^CMAKE_(?:(?!HOME|TOOLCHAIN|PROJECT)\\w+:FILEPATH|[A-Z]+_COMPILER:\\w+|CUDA_ARCHITECTURES:"   \
    "STRING|"                                                                                      \
    "(?:PLATFORM_INFO_INITIALIZED|EXECUTABLE_FORMAT|UNAME|HAVE_\\w+):INTERNAL)=.*$"

/* FetchContent would download each dependency again. */
static void reuse_downloads(const char *seed, GString *cache)
{
    g_autofree char *deps = g_build_filename(seed, "_deps", NULL);
    g_autoptr(GDir) dir = g_dir_open(deps, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (!g_str_has_suffix(name, "-src"))
            continue;
        g_autofree char *content = g_ascii_strup(name, (gssize)(strlen(name) - strlen("-src")));
        g_string_append_printf(cache, "FETCHCONTENT_SOURCE_DIR_%s:PATH=%s/%s\n", content, deps,
                               name);
    }
}

static gboolean plant_cache(const char *seed, const char *folder, GError **error)
{
    g_autofree char *from = g_build_filename(seed, "CMakeCache.txt", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(from, &text, NULL, error))
        return FALSE;
    g_autoptr(GString) cache = g_string_new(NULL);
    g_autoptr(GRegex) detected = g_regex_new(DETECTED, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(detected, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *entry = g_match_info_fetch(match, 0);
        g_string_append_printf(cache, "%s\n", entry);
    }
    reuse_downloads(seed, cache);
    g_autofree char *to = g_build_filename(folder, "CMakeCache.txt", NULL);
    return g_file_set_contents(to, cache->str, -1, error);
}

static gboolean copy_scripts(const char *from, const char *to, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(from, 0, error);
    if (!dir || !cb_folder_make(to, error))
        return FALSE;
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *original = g_build_filename(from, name, NULL);
        g_autofree char *copy = g_build_filename(to, name, NULL);
        g_autofree char *text = NULL;
        if (g_str_has_suffix(name, ".cmake") &&
            !(g_file_get_contents(original, &text, NULL, error) &&
              g_file_set_contents(copy, text, -1, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean cb_seed_plant(const char *seed, const char *folder, GError **error)
{
    g_autofree char *files = g_build_filename(seed, "CMakeFiles", NULL);
    g_autoptr(GDir) dir = g_dir_open(files, 0, error);
    if (!dir)
        return FALSE;
    /* The findings are in a folder that is named for CMake's version. */
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *from = g_build_filename(files, name, NULL);
        g_autofree char *system = g_build_filename(from, "CMakeSystem.cmake", NULL);
        g_autofree char *to = g_build_filename(folder, "CMakeFiles", name, NULL);
        if (g_file_test(system, G_FILE_TEST_EXISTS) && !copy_scripts(from, to, error))
            return FALSE;
    }
    return plant_cache(seed, folder, error);
}
