#include "cudabisect/base/path.h"

#include "cudabisect/base/error.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

gboolean cb_folder_make(const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) || g_mkdir_with_parents(path, 0777) == 0 ||
           cb_fail_errno(error, "make the folder", path);
}

char *cb_folder_make_unique(const char *parent, const char *prefix, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s-XXXXXX", parent, prefix);
    if (!g_mkdtemp(path))
        return cb_fail_errno_null(error, "make a folder in", parent);
    return g_steal_pointer(&path);
}

CbWords *cb_folder_list(const char *folder, const char *pattern, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    CbWords *paths = dir ? cb_words_new() : NULL;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        /* Older C libraries match no name that is not valid in the locale. */
        g_autofree char *valid = g_utf8_make_valid(name, -1);
        if (cb_word_matches(valid, CB_WORDS(pattern)))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    return paths;
}

char *cb_folder_read(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, error) ? text : NULL;
}

gboolean cb_folder_write(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents(path, text, -1, error);
}

gboolean cb_folder_remove(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT;
    if (!S_ISDIR(status.st_mode))
        return unlink(path) == 0;
    if (rmdir(path) == 0)
        return TRUE;

    chmod(path, S_IRWXU); /* A build may leave a folder read-only. */
    g_autoptr(CbWords) entries = cb_folder_list(path, "*", NULL);
    CB_FOR_EACH (const char, entry, entries)
        cb_folder_remove(entry);
    return rmdir(path) == 0;
}

gboolean cb_folder_remove_matching(const char *folder, const char *regex)
{
    g_autoptr(CbWords) entries =
        g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : cb_folder_list(folder, "*", NULL);
    gboolean removed = TRUE;
    CB_FOR_EACH (const char, entry, entries)
        if (g_regex_match_simple(regex, basename(entry), G_REGEX_RAW, 0))
            removed &= cb_folder_remove(entry);
    rmdir(folder);
    return removed;
}
