#include "path.h"

#include "cudabisect/folder.h"

#include <stdlib.h>
#include <string.h>

char *cb_path_real(const char *dir, const char *path)
{
    g_autofree char *whole = cb_folder_resolve(dir, path);
    g_auto(GStrv) names = g_strsplit(whole, "/", -1);
    char *real = g_strdup("/");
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

const char *cb_path_below(const char *outer, const char *inner)
{
    if (!g_str_has_prefix(inner, outer))
        return NULL;
    const char *rest = inner + strlen(outer);
    if (*rest == '/')
        return rest + 1;
    return !*rest || g_str_has_suffix(outer, "/") ? rest : NULL;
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
