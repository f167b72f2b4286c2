#include "cudabisect/base/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *cb_path_real(const char *dir, const char *path)
{
    g_autofree char *whole = cb_path_resolve(dir, path);
    char *real = realpath(whole, NULL);
    if (real)
        return real;
    g_auto(GStrv) names = g_strsplit(whole, "/", -1);
    real = g_strdup("/");
    for (char **name = names; *name; name++) {
        if (!**name || g_str_equal(*name, "."))
            continue;
        char *next = g_str_equal(*name, "..") ? g_path_get_dirname(real)
                                              : g_build_filename(real, *name, NULL);
        g_free(real);
        real = realpath(next, NULL);
        if (real)
            g_free(next);
        else
            real = next;
    }
    return real;
}

const char *cb_path_real_once(const char *path)
{
    static GMutex lock;
    static GHashTable *known;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!known)
        known = cb_table_new(g_free);
    if (!g_hash_table_contains(known, path))
        g_hash_table_insert(known, g_strdup(path), cb_path_real(NULL, path));
    return g_hash_table_lookup(known, path);
}

const char *cb_path_below(const char *outer, const char *inner)
{
    if (!g_str_has_prefix(inner, outer))
        return NULL;
    const char *rest = inner + strlen(outer);
    if (*rest == '/')
        return rest + 1;
    return !*rest || g_str_has_suffix(outer, "/") ? rest : NULL;
}

gboolean cb_path_exists(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

const char *cb_path_suffix(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : "";
}

char *cb_path_stem(const char *path)
{
    const char *name = basename(path);
    return g_strndup(name, strlen(name) - strlen(cb_path_suffix(name)));
}

gboolean cb_path_is_source(const char *path)
{
    static const char *const suffixes[] = { ".cu", ".c", ".cc", ".cpp", ".cxx", ".C", NULL };
    return g_strv_contains(suffixes, cb_path_suffix(path));
}

gboolean cb_path_is_cmake(const char *path)
{
    return g_str_equal(basename(path), "CMakeLists.txt") || g_str_has_suffix(path, ".cmake");
}

char *cb_path_resolve(const char *dir, const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *current = dir ? NULL : g_get_current_dir();
    return g_build_filename(dir ? dir : current, g_str_equal(path, ".") ? NULL : path, NULL);
}

char *cb_path_relate(const char *from, const char *path)
{
    g_auto(GStrv) from_parts = g_strsplit(from + 1, "/", -1);
    g_auto(GStrv) path_parts = g_strsplit(path + 1, "/", -1);
    guint shared = 0;
    while (from_parts[shared] && g_strcmp0(from_parts[shared], path_parts[shared]) == 0)
        shared++;

    g_autoptr(GString) up = g_string_new(NULL);
    for (guint i = shared; from_parts[i]; i++)
        g_string_append(up, "../");
    g_autofree char *down = g_strjoinv("/", path_parts + shared);
    return g_strconcat(up->str, up->len || *down ? down : ".", NULL);
}

gboolean cb_path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
