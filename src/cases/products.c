#include "products.h"

#include "cudabisect/base/path.h"
#include "cudabisect/capture/records.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_BYTES = 4096 };

/* The file that the call wrote in the build's own folder, or NULL. */
static char *product_of(const CbBuild *build, const CbCallRecord *call)
{
    g_autofree char *path = *call->output ? cb_path_real(call->dir, call->output) : NULL;
    return path && cb_path_below(build->work, path) ? g_steal_pointer(&path) : NULL;
}

/* Whether a folder of `search_path` has that library, in any version. */
static gboolean has_namesake(const char *search_path, const char *library)
{
    g_autofree char *stem = cb_word_extract("([^/]+\\.so)(?:\\.\\d+)*$", library);
    g_auto(GStrv) folders = g_strsplit(search_path, ":", -1);
    for (char **folder = folders; stem && *folder; folder++) {
        g_autoptr(GDir) dir = g_path_is_absolute(*folder) ? g_dir_open(*folder, 0, NULL) : NULL;
        for (const char *name; dir && (name = g_dir_read_name(dir));)
            if (g_str_has_prefix(name, stem))
                return TRUE;
    }
    return FALSE;
}

void cb_products_prefer_libraries(CbBuild *build)
{
    const char *users = cb_build_getenv(build, "LD_LIBRARY_PATH");
    if (!users)
        return;
    g_autoptr(CbWords) folders = cb_words_new();
    CB_FOR_EACH (const CbCallRecord, call, build->calls) {
        g_autofree char *product = product_of(build, call);
        g_autofree char *folder = product ? g_path_get_dirname(product) : NULL;
        if (product && has_namesake(users, product))
            cb_words_add_once(folders, folder);
    }
    cb_words_add(folders, users);
    g_autofree char *path = g_strjoinv(":", (char **)cb_words_view(folders));
    build->env = g_environ_setenv(build->env, "LD_LIBRARY_PATH", path, TRUE);
}

static gboolean is_binary(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FALSE;
    char head[HEAD_BYTES];
    size_t length = fread(head, 1, sizeof head, file);
    (void)fclose(file);
    return memchr(head, '\0', length) != NULL;
}

/* Links are not followed, since they may lead to the user's own files. */
static void remove_binaries(const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            remove_binaries(path);
        else if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && is_binary(path))
            unlink(path);
    }
}

void cb_products_remove(const CbBuild *build)
{
    CB_FOR_EACH (const CbCallRecord, call, build->calls) {
        g_autofree char *product = product_of(build, call);
        if (product)
            unlink(product);
    }
    remove_binaries(build->work);
}
