#include "secrets.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Linux allows no variable to be longer than LONGEST_VALUE. */
enum { SHORTEST_VALUE = 6, LONGEST_VALUE = 128 << 10, PIECE_BYTES = 16 * LONGEST_VALUE };

/* These name the tools, the machine and the locale, so a build cannot do without their values. */
static const char *const public_names[] = {
    "*FLAGS",  "CC",      "CXX",  "CPP",   "LD",    "AR",   "CUDA*", "NVCC*", "CMAKE_*",
    "CONDA_*", "*_alias", "HOST", "BUILD", "*TYPE", "LANG", "LC_*",  NULL,
};

/* An everyday word, a version, a flag, or a list of GPU targets. */
#define PUBLIC_VALUE                                                                               \
    "\\A(?:[A-Za-z][a-z]{0,11}|[\\d.]{1,11}|-.*|(?:(?:sm|compute)_\\d+[af]?\\W?)+)\\z"

struct CbSecrets {
    CbWords *names;
    CbWords *hidden;
};

/* Overwriting a path, or a part of what `known` says, would only break the commands. */
static gboolean is_secret(const char *name, const char *value, const char *known)
{
    g_autofree char *first_path = g_strndup(value, strcspn(value, ":"));
    if (strlen(value) < SHORTEST_VALUE ||
        (*value == '/' && g_file_test(first_path, G_FILE_TEST_EXISTS)))
        return FALSE;
    if (cb_word_matches(name, CB_WORDS("*TOKEN*", "*SECRET*", "*PASSW*", "*KEY", "*CREDENTIAL*")))
        return TRUE;
    return !cb_word_matches(name, public_names) && !strstr(known, value) &&
           !g_regex_match_simple(PUBLIC_VALUE, value, G_REGEX_RAW, 0);
}

static int compare_lengths(const void *a, const void *b)
{
    return (int)strlen(g_getenv(*(char *const *)b)) - (int)strlen(g_getenv(*(char *const *)a));
}

/* What a bundle has to say of the case, the compilers and the machine, one item to a line. */
static char *list_known(const CbSides *sides, const char *paths)
{
    g_autoptr(CbWords) known = cb_words_new();
    cb_words_add_all(known, CB_WORDS(paths, cb_case_home(sides->c), cb_case_shell_text(sides->c)));
    cb_words_add_all(known, cb_words_of(sides->c->args));
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_ptr_array_add(known, cb_options_join(sides->options[side]));
        if (sides->toolkits[side])
            cb_words_add(known, sides->toolkits[side]->nvcc);
    }
    struct utsname system;
    if (uname(&system) == 0)
        cb_words_add_printf(known, "%s-linux-gnu", system.machine);
    return g_strjoinv("\n", (char **)cb_words_view(known));
}

CbSecrets *cb_secrets_new(const CbSides *sides, const char *paths)
{
    g_autofree char *known = list_known(sides, paths);
    CbSecrets *secrets = g_new(CbSecrets, 1);
    *secrets = (CbSecrets){ cb_words_new(), cb_words_new() };
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_getenv(*name) && is_secret(*name, g_getenv(*name), known) &&
            !cb_options_find(sides->options[CB_FAILING], *name))
            cb_words_add(secrets->names, *name);
    /* The longest go first, since one value may hold another. */
    g_ptr_array_sort(secrets->names, compare_lengths);
    return secrets;
}

void cb_secrets_free(CbSecrets *secrets)
{
    g_ptr_array_unref(secrets->names);
    g_ptr_array_unref(secrets->hidden);
    g_free(secrets);
}

/* Returns whether it has changed anything. */
static gboolean overwrite(CbSecrets *secrets, char *bytes, gsize size)
{
    gboolean changed = FALSE;
    CB_FOR_EACH (const char, name, secrets->names) {
        const char *value = g_getenv(name);
        gsize length = strlen(value);
        for (char *at = bytes; (at = memmem(at, size - (gsize)(at - bytes), value, length));
             at += length) {
            memset(at, 'X', length);
            cb_words_add_once(secrets->hidden, name);
            changed = TRUE;
        }
    }
    return changed;
}

void cb_secrets_hide(CbSecrets *secrets, char *text)
{
    overwrite(secrets, text, strlen(text));
}

/* Reads the file in pieces that overlap, so that each value is whole in one of them. With O_RDWR as
 * its `access`, it writes back those that had one. */
static gboolean search_file(CbSecrets *secrets, const char *path, int access, gboolean *found,
                            GError **error)
{
    int fd = open(path, access | O_CLOEXEC);
    gboolean ok = fd >= 0;
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    ssize_t size = PIECE_BYTES;
    *found = FALSE;
    for (off_t at = 0; ok && size == PIECE_BYTES; at += PIECE_BYTES - LONGEST_VALUE) {
        size = pread(fd, piece, PIECE_BYTES, at);
        ok = size >= 0;
        if (ok && overwrite(secrets, piece, (gsize)size)) {
            *found = TRUE;
            ok = access != O_RDWR || pwrite(fd, piece, (gsize)size, at) == size;
        }
    }
    if (!ok)
        cb_fail_errno(error, access == O_RDWR ? "rewrite" : "read", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

gboolean cb_secrets_find_in_file(CbSecrets *secrets, const char *path, gboolean *found,
                                 GError **error)
{
    return search_file(secrets, path, O_RDONLY, found, error);
}

gboolean cb_secrets_hide_in_file(CbSecrets *secrets, const char *path, GError **error)
{
    gboolean found;
    return search_file(secrets, path, O_RDWR, &found, error);
}

const char *const *cb_secrets_hidden(const CbSecrets *secrets)
{
    return cb_words_view(secrets->hidden);
}
