#include "secrets.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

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

/* A version, a flag, or a list of GPU targets. */
#define PUBLIC_VALUE "\\A(?:[\\d.]{1,11}|-.*|(?:(?:sm|compute)_\\d+[af]?\\W?)+)\\z"

#define PLAIN_WORD "[A-Za-z][a-z]{0,11}\\z"

/* Matches NAME=value, by the name or by a password in a URL. */
#define CREDENTIAL                                                                                 \
    "\\A[^=]*(?i:TOKEN(?!S|IZ)|SECRET|PASS(?:W|PHRASE|=)|CREDENTIAL|KEY=(?-i)(?!" PLAIN_WORD "))|" \
    "://[^/@]*:[^/@]*@"

/* In these three, group 1 is a name, and group 2 is its value. */
#define QUOTED "\"(?:\\\\.|[^\"\\\\\\n])*+\"|'[^'\\n]*'"
#define NAMED_STRING "\\b(\\w++)[\"']?[\\h=:]+(" QUOTED ")"
#define SETTING                                                                                    \
    "\\b([\\w.-]++)[\"']?(?:\\h*[:?+]*[=:]|(?<=password)\\h)\\h*(" QUOTED                          \
    "|\\S+(?: +[^\\s#=]+(?!\\S))*)"
#define ONE_WORD_LINE "^()([^\\s#]\\S*)\\r?$"

/* Each language quotes and escapes with these in its own way, so they are never compared. */
#define QUOTING "\"'\\"

typedef struct {
    char *origin; /* the name of a variable or of a file */
    char *value;  /* without QUOTING */
    gboolean is_credential;
    gboolean is_word; /* it may be a keyword too, so it counts only as a whole string */
    gboolean is_sent; /* one of the user's own files holds it */
    gboolean was_found;
} Secret;

struct CbSecrets {
    GPtrArray *all; /* Secret */
    char *known;
};

static void free_secret(void *data)
{
    Secret *secret = data;
    g_free(secret->origin);
    g_free(secret->value);
    g_free(secret);
}

static gboolean is_quoting(char c)
{
    return c && strchr(QUOTING, c);
}

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* ---- Which values */

static gboolean is_credential(const char *name, const char *value)
{
    g_autofree char *assignment = g_strconcat(name, "=", value, NULL);
    return matches(CREDENTIAL, assignment);
}

/* Overwriting a path, or a part of what is known, would only break the commands. */
static void add_text(CbSecrets *secrets, const char *origin, const char *name, const char *text,
                     gboolean in_code)
{
    g_auto(GStrv) parts = g_strsplit_set(text, QUOTING, -1);
    g_autofree char *value = g_strjoinv("", parts);
    g_autofree char *first_path = g_strndup(value, strcspn(value, ":"));
    if (strlen(value) < SHORTEST_VALUE ||
        (*value == '/' && g_file_test(first_path, G_FILE_TEST_EXISTS)))
        return;
    gboolean credential = !in_code && is_credential(name, value);
    if (!credential && (cb_word_matches(name, public_names) || strstr(secrets->known, value) ||
                        matches(PUBLIC_VALUE, value)))
        return;
    gboolean is_word = in_code || (!credential && matches("\\A" PLAIN_WORD, value));
    g_ptr_array_add(secrets->all, CB_NEW(Secret, g_strdup(origin), g_strdup(value), credential,
                                         .is_word = is_word));
}

/* A line break or an accent may be spelled in many ways, so the text between them counts too. */
static void add_value(CbSecrets *secrets, const char *origin, const char *name, const char *value)
{
    add_text(secrets, origin, name, value, FALSE);
    g_auto(GStrv) parts = cb_words_extract("([ -~]+)", value, -1);
    for (char **part = parts; *part && is_credential(name, value); part++)
        if (!g_str_equal(*part, value))
            add_text(secrets, origin, name, *part, FALSE);
}

static void add_matches(CbSecrets *secrets, const char *origin, const char *text,
                        const char *pattern, gboolean in_code)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        if (!in_code)
            add_value(secrets, origin, *name ? name : basename(origin), value);
        else if (is_credential(name, value))
            add_text(secrets, origin, name, value, TRUE);
    }
}

/* A hidden folder may hold a whole library, whose statements are not settings, and in which a
 * "key" or a "token" is seldom a credential. */
static void add_file(CbSecrets *secrets, const char *home, const char *path)
{
    g_autofree char *text = cb_file_set_read_text(path, LONGEST_VALUE);
    g_autofree char *origin = cb_path_relate(home, path);
    if (!text)
        return;
    gboolean is_code = cb_file_set_is_code(path) || cb_path_is_cmake(path) ||
                       cb_word_matches(path, CB_WORDS("*.py", "*/include/*"));
    add_matches(secrets, origin, text, is_code ? NAMED_STRING : SETTING, is_code);
    if (!is_code)
        add_matches(secrets, origin, text, ONE_WORD_LINE, FALSE);
}

static int compare_lengths(const void *a, const void *b)
{
    return (int)strlen((*(Secret *const *)b)->value) - (int)strlen((*(Secret *const *)a)->value);
}

/* What a bundle has to say of the case, the compilers and the machine, one item to a line. */
static char *list_known(const CbSides *sides, const char *paths)
{
    g_autoptr(CbWords) known =
        cb_words_from(CB_WORDS(paths, cb_case_home(sides->c), cb_case_shell_text(sides->c)));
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

CbSecrets *cb_secrets_new(const CbSides *sides, const CbFileSet *files, const char *paths)
{
    CbSecrets *secrets =
        CB_NEW(CbSecrets, g_ptr_array_new_with_free_func(free_secret), list_known(sides, paths));
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_getenv(*name) && !cb_options_find(sides->options[CB_FAILING], *name))
            add_value(secrets, *name, *name, g_getenv(*name));
    CB_FOR_EACH (const char, path, files->closed)
        add_file(secrets, files->home, path);
    /* The longest go first, since one value may hold another. */
    g_ptr_array_sort(secrets->all, compare_lengths);
    return secrets;
}

void cb_secrets_free(CbSecrets *secrets)
{
    g_ptr_array_unref(secrets->all);
    g_free(secrets->known);
    g_free(secrets);
}

/* ---- Hiding them */

/* The length of the secret as it is spelled from `bytes[start]` on, or 0 if it is not there. */
static gsize measure(const Secret *secret, const char *bytes, gsize start, gsize size)
{
    gsize end = start;
    for (const char *wanted = secret->value; *wanted; wanted++) {
        while (end < size && is_quoting(bytes[end]))
            end++;
        if (end == size || bytes[end++] != *wanted)
            return 0;
    }
    if (!secret->is_word)
        return end - start;
    gboolean opens = start > 0 && (bytes[start - 1] == '"' || !g_ascii_isprint(bytes[start - 1]));
    gboolean closes = end < size && (!bytes[end] || is_quoting(bytes[end]));
    return opens && closes ? end - start : 0;
}

/* Returns whether it has changed anything. It leaves QUOTING, so that a string ends where it did.
 * `is_own` says that the bytes are the user's own text. */
static gboolean overwrite(CbSecrets *secrets, char *bytes, gsize size, gboolean is_own)
{
    gboolean changed = FALSE;
    CB_FOR_EACH (Secret, secret, secrets->all) {
        for (char *at = bytes; (at = memchr(at, *secret->value, size - (gsize)(at - bytes)));
             at++) {
            gsize length = measure(secret, bytes, (gsize)(at - bytes), size);
            if (length == 0)
                continue;
            secret->was_found = TRUE;
            secret->is_sent |= is_own && !secret->is_credential;
            if (secret->is_sent)
                break;
            for (gsize i = 0; i < length; i++)
                if (!is_quoting(at[i]))
                    at[i] = 'X';
            changed = TRUE;
        }
    }
    return changed;
}

void cb_secrets_hide(CbSecrets *secrets, char *text)
{
    overwrite(secrets, text, strlen(text), FALSE);
}

/* Reads the file in pieces that overlap, so that each value is whole in one of them. With O_RDWR as
 * its `access`, it writes back those that had one. A file with a zero byte is not
 * the user's own text, whatever `is_own` says: some build has made it. */
static gboolean search_file(CbSecrets *secrets, const char *path, int access, gboolean is_own,
                            gboolean *found, GError **error)
{
    int fd = open(path, access | O_CLOEXEC);
    gboolean ok = fd >= 0;
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    ssize_t size = PIECE_BYTES;
    *found = FALSE;
    for (off_t at = 0; ok && size == PIECE_BYTES; at += PIECE_BYTES - LONGEST_VALUE) {
        size = pread(fd, piece, PIECE_BYTES, at);
        ok = size >= 0;
        is_own = ok && is_own && !memchr(piece, '\0', (gsize)size);
        if (ok && overwrite(secrets, piece, (gsize)size, is_own)) {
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

gboolean cb_secrets_hide_in_file(CbSecrets *secrets, const char *path, GError **error)
{
    gboolean found;
    return search_file(secrets, path, O_RDWR, FALSE, &found, error);
}

/* A credential is hidden even in the user's own text, which an earlier build may have written. */
gboolean cb_secrets_hide_in_set(CbSecrets *secrets, CbFileSet *files, GError **error)
{
    g_autoptr(CbWords) holders = cb_words_new();
    CB_FOR_EACH_ENTRY (place, value, files->files) {
        const CbTakenFile *file = value;
        gboolean found;
        if (!search_file(secrets, file->from, O_RDONLY, file->is_users, &found, error))
            return FALSE;
        if (found)
            cb_words_add(holders, place);
    }
    CB_FOR_EACH (const char, place, holders) {
        const CbTakenFile *file = g_hash_table_lookup(files->files, place);
        if (!cb_file_set_detach(files, place, error) ||
            !cb_secrets_hide_in_file(secrets, file->from, error))
            return FALSE;
    }
    return TRUE;
}

static char *list_found(const CbSecrets *secrets, gboolean sent)
{
    g_autoptr(CbWords) origins = cb_words_new();
    CB_FOR_EACH (const Secret, secret, secrets->all)
        if (secret->was_found && secret->is_sent == sent)
            cb_words_add_once(origins, secret->origin);
    g_ptr_array_sort(origins, cb_words_compare);
    return g_strjoinv(", ", (char **)cb_words_view(origins));
}

void cb_secrets_say(const CbSecrets *secrets, CbExplanation *explanation)
{
    g_autofree char *hidden = list_found(secrets, FALSE);
    g_autofree char *sent = list_found(secrets, TRUE);
    if (*hidden)
        cb_explanation_advise(explanation,
                              "In the bug report, X's stand for values from these files and "
                              "environment variables: %s.",
                              hidden);
    if (*sent)
        cb_explanation_advise(explanation,
                              "Values from these files and environment variables are in your own "
                              "files too, and so are sent as they are: %s.",
                              sent);
}
