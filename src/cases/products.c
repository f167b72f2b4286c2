#include "project.h"

#include "cudabisect/base/path.h"

#include <elf.h>
#include <string.h>

/* Whether the file is a program, a library or an object, and has `text` in it. */
static gboolean is_elf_with(const char *path, const char *text)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    gsize length = file ? g_mapped_file_get_length(file) : 0;
    const char *bytes = length >= SELFMAG ? g_mapped_file_get_contents(file) : NULL;
    return bytes && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
           memmem(bytes, length, text, strlen(text));
}

/* Whether a folder of `search_path` has that library, in any version. */
static gboolean path_has_library(const char *search_path, const char *library)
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
        g_autofree char *product = cb_path_real(call->dir, call->output);
        g_autofree char *folder = g_path_get_dirname(product);
        /* Any other library may be a stub, which is only there to be linked with. */
        if (path_has_library(users, product) && (*call->nvcc || is_elf_with(product, ".nv_fatbin")))
            cb_words_add_once(folders, folder);
    }
    cb_words_add(folders, users);
    g_autofree char *path = g_strjoinv(":", (char **)cb_words_view(folders));
    build->env = g_environ_setenv(build->env, "LD_LIBRARY_PATH", path, TRUE);
}
