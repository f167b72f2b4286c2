#include "cudabisect/toolchain/toolkit.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"

#include <glob.h>
#include <string.h>

/* A path starts a word, or follows a joined flag or a separator: -I/a, -Wl,-rpath,/a:/b. */
#define ABSOLUTE_PATH "(?:^(?:-[IL]|-isystem)?|[=,:])\\K/[^,:]+"

static const struct {
    const char *marker;    /* a file that only such a folder has */
    const char *places[4]; /* patterns under the toolkit's top, the likeliest first */
} folders[] = {
    [CB_FOLDER_HEADERS] = { "crt/host_config.h", { "include", "targets/*/include" } },
    [CB_FOLDER_LIBRARIES] = { "libcudart_static.a", { "lib64", "targets/*/lib", "lib" } },
};

/* A toolkit may be installed with only the shared runtime. That file is no marker outside a
 * toolkit, since projects ship copies of it. */
static gboolean is_own_folder(const char *folder, CbToolkitFolder kind)
{
    return cb_path_exists(folder, folders[kind].marker) ||
           (kind == CB_FOLDER_LIBRARIES && cb_path_exists(folder, "libcudart.so"));
}

char *cb_toolkit_folder(const char *nvcc, CbToolkitFolder kind)
{
    g_autofree char *program = cb_path_real(NULL, nvcc);
    g_autofree char *top = cb_path_real(program, "../..");
    char *folder = NULL;
    for (const char *const *place = folders[kind].places; !folder && *place; place++) {
        g_autofree char *pattern = g_build_filename(top, *place, NULL);
        glob_t found = { 0 };
        glob(pattern, GLOB_NOCHECK, NULL, &found);
        for (gsize i = 0; !folder && i < found.gl_pathc; i++)
            if (is_own_folder(found.gl_pathv[i], kind))
                folder = cb_path_real(NULL, found.gl_pathv[i]);
        globfree(&found);
    }
    return folder;
}

static gboolean is_system_folder(const char *folder)
{
    return cb_word_matches(
        folder, CB_WORDS("/usr/include", "/usr/lib", "/usr/lib64", "/usr/lib/*-linux-gnu"));
}

/* `path` in the toolkit of `nvcc`; NULL unless it is in a folder of that kind of another one. */
static char *redirect_path(const char *nvcc, const char *path, CbToolkitFolder kind)
{
    /* The last name is kept, since libcudart.so is a link to a file that only one release has. */
    g_autofree char *parent = g_path_get_dirname(path);
    gboolean is_file = g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_autofree char *start = cb_path_real(NULL, is_file ? parent : path);
    g_autofree char *folder = g_strdup(start);
    while (*folder && !cb_path_exists(folder, folders[kind].marker))
        *strrchr(folder, '/') = '\0';
    if (!*folder || is_system_folder(folder))
        return NULL;

    g_autofree char *other = cb_toolkit_folder(nvcc, kind);
    if (!other || g_str_equal(other, folder))
        return NULL;
    return g_build_filename(other, cb_path_below(folder, start), is_file ? basename(path) : NULL,
                            NULL);
}

static gboolean append_redirected(const GMatchInfo *match, GString *result, void *nvcc)
{
    g_autofree char *path = g_match_info_fetch(match, 0);
    g_autofree char *redirected = NULL;
    for (CbToolkitFolder kind = 0; !redirected && kind < CB_N_TOOLKIT_FOLDERS; kind++)
        redirected = redirect_path(nvcc, path, kind);
    g_string_append(result, redirected ? redirected : path);
    return FALSE;
}

char *cb_toolkit_redirect_paths(const char *nvcc, const char *text)
{
    g_autoptr(GRegex) path = g_regex_new(ABSOLUTE_PATH, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(path, text, -1, 0, 0, append_redirected, (void *)nvcc, NULL);
}
