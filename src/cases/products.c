#include "products.h"

#include "cudabisect/base/path.h"
#include "cudabisect/capture/records.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define START_MARK "build-started"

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

gboolean cb_products_mark_start(const char *work, GError **error)
{
    g_autofree char *mark = g_build_filename(work, START_MARK, NULL);
    return g_file_set_contents(mark, "", 0, error);
}

static gint64 change_time_us(const struct stat *status)
{
    return status->st_ctim.tv_sec * G_USEC_PER_SEC + status->st_ctim.tv_nsec / 1000;
}

/* Links are not followed, since they may lead to the user's own files. */
static void remove_written_since(const char *folder, gint64 start_us)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode))
            remove_written_since(path, start_us);
        else if (change_time_us(&status) >= start_us && !cb_path_is_cmake(path))
            unlink(path);
    }
}

void cb_products_remove(const char *work)
{
    g_autofree char *mark = g_build_filename(work, START_MARK, NULL);
    struct stat status;
    remove_written_since(work, stat(mark, &status) == 0 ? change_time_us(&status) : 0);
}

/* The path that `word` spells, if it is absolute or starts from the home folder; or NULL. */
static char *absolute_path_of(const char *word)
{
    g_autofree char *below_home = cb_word_extract("^(?:~|\\$HOME|\\$\\{HOME\\})/(.+)", word);
    if (below_home)
        return cb_path_real(g_get_home_dir(), below_home);
    return g_path_is_absolute(word) ? cb_path_real(NULL, word) : NULL;
}

gboolean cb_case_names_own_build(const CbCase *c)
{
    g_auto(GStrv) words = cb_finder_split_command(c->run);
    for (guint i = 0; words[i]; i++) {
        g_autofree char *path = absolute_path_of(words[i]);
        if (!path || !cb_path_below(c->project, path))
            continue;
        if (is_elf_with(path, "") ||
            (i > 0 && g_strv_contains(CB_WORDS("cd", "-C", "--test-dir"), words[i - 1])))
            return TRUE;
    }
    return FALSE;
}
