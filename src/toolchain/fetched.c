#include "fetch.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"

#define LIST_FILE ".cudabisect-fetched"

/* Adds what is under TOP/PART, other than folders, by its path from `top`. Follows no link. */
static gboolean list_files(const char *top, const char *part, CbWords *files, GError **error)
{
    g_autofree char *path = g_build_filename(top, part, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        cb_words_add(files, part);
        return TRUE;
    }
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *inner = g_build_filename(part, name, NULL);
        if (!list_files(top, inner, files, error))
            return FALSE;
    }
    return dir != NULL;
}

gboolean cb_fetched_record(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, LIST_FILE, NULL);
    g_autoptr(CbWords) files = cb_words_from(CB_WORDS(LIST_FILE));
    return list_files(folder, "", files, error) &&
           cb_bytes_save_variant(path, g_variant_new_bytestring_array(cb_words_view(files), -1),
                                 error);
}

/* NULL if the folder was not fetched. Version 0.1.0 wrote no list. Its toolkits are known by the
 * package manager's records, which name the hidden folder that it downloaded them to. */
static char **read_list(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, LIST_FILE, NULL);
    g_autoptr(GVariant) list = cb_bytes_load_variant(path, "aay", NULL);
    return list ? g_variant_dup_bytestring_array(list, NULL)
                : cb_conda_installed_files(folder, "/cudabisect/toolkits/.partial");
}

gboolean cb_fetched_check(const char *folder, GError **error)
{
    g_auto(GStrv) fetched = g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : read_list(folder);
    if (!fetched)
        return cb_fail(error, CB_ERROR_INPUT, "cudabisect did not fetch %s", folder);
    g_autoptr(CbWords) files = cb_words_new();
    if (!list_files(folder, "", files, error))
        return FALSE;
    CB_FOR_EACH (const char, file, files)
        if (!g_strv_contains(cb_words_of(fetched), file))
            return cb_fail(error, CB_ERROR_INPUT, "%s holds %s, which cudabisect did not fetch",
                           folder, file);
    return TRUE;
}
