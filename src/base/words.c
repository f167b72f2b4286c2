#include "cudabisect/base/words.h"

#include "cudabisect/base/error.h"

#include <fnmatch.h>

CbWords *cb_words_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void cb_words_add(CbWords *words, const char *word)
{
    g_ptr_array_add(words, g_strdup(word));
}

gboolean cb_words_have(const CbWords *words, const char *word)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)words, word, g_str_equal, NULL);
}

gboolean cb_words_add_once(CbWords *words, const char *word)
{
    if (cb_words_have(words, word))
        return FALSE;
    cb_words_add(words, word);
    return TRUE;
}

void cb_words_add_printf(CbWords *words, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, args));
    va_end(args);
}

void cb_words_add_all(CbWords *words, const char *const *more)
{
    for (; more && *more; more++)
        cb_words_add(words, *more);
}

CbWords *cb_words_from(const char *const *list)
{
    CbWords *words = cb_words_new();
    cb_words_add_all(words, list);
    return words;
}

const char *const *cb_words_view(CbWords *words)
{
    /* The terminator stays in the array's spare room. */
    g_ptr_array_add(words, NULL);
    words->len--;
    return (const char *const *)words->pdata;
}

char **cb_words_copy(CbWords *words)
{
    return g_strdupv((char **)cb_words_view(words));
}

int cb_words_compare(const void *a, const void *b)
{
    return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

const char **cb_words_keys(GHashTable *table)
{
    GPtrArray *keys = g_ptr_array_new();
    CB_FOR_EACH_ENTRY (key, value, table)
        g_ptr_array_add(keys, key);
    g_ptr_array_sort(keys, cb_words_compare);
    return (const char **)cb_words_finish(keys);
}

char **cb_words_apply_env(char **env, const char *const *changes)
{
    for (; changes && *changes; changes++) {
        g_auto(GStrv) parts = g_strsplit(*changes, "=", 2);
        env = parts[1] ? g_environ_setenv(env, parts[0], parts[1], TRUE)
                       : g_environ_unsetenv(env, parts[0]);
    }
    return env;
}

char **cb_words_concat(const char *const *first, const char *const *second)
{
    CbWords *words = cb_words_from(first);
    cb_words_add_all(words, second);
    return cb_words_finish(words);
}

char **cb_words_finish(GPtrArray *words)
{
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

const char *cb_words_value(const char *const *words, const char *option)
{
    const char *value = NULL;
    for (; *words; words++)
        if (g_str_equal(*words, option))
            value = words[1];
    return value;
}

gboolean cb_word_matches(const char *word, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, word, 0) == 0)
            return TRUE;
    return FALSE;
}

const char *cb_words_find(const char *const *words, const char *const *patterns)
{
    for (; words && *words; words++)
        if (cb_word_matches(*words, patterns))
            return *words;
    return NULL;
}

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
}

GPtrArray *cb_words_match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = compile(pattern);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (g_regex_match(regex, text ? text : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        GPtrArray *groups = g_ptr_array_new();
        for (int i = 0; i <= g_regex_get_capture_count(regex); i++)
            g_ptr_array_add(groups, i < g_match_info_get_match_count(match)
                                        ? g_match_info_fetch(match, i)
                                        : g_strdup(""));
        g_ptr_array_add(found, cb_words_finish(groups));
    }
    return found;
}

char **cb_words_extract(const char *pattern, const char *text, gssize length)
{
    g_autoptr(GRegex) regex = compile(pattern);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new();
    for (g_regex_match_full(regex, text ? text : "", length, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, g_match_info_get_match_count(match) - 1));
    return cb_words_finish(found);
}

char *cb_word_extract(const char *pattern, const char *text)
{
    g_auto(GStrv) found = cb_words_extract(pattern, text, -1);
    return g_strdup(found[0]);
}

char *cb_word_substitute(const char *text, const char *pattern, const char *to)
{
    g_autoptr(GRegex) regex = compile(pattern);
    return g_regex_replace(regex, text, -1, 0, to, 0, NULL);
}

GRegex *cb_word_compile(const char *pattern, const char *what, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW, 0, &cause);
    return regex ? regex
                 : cb_fail_null(
                       error, CB_ERROR_INPUT,
                       "%s is not a regular expression: %s\n"
                       "hint: a backslash before ( ) [ ] * + or ? matches the character itself",
                       what, cause->message);
}

char *cb_word_replace(const char *text, const char *from, const char *to)
{
    g_auto(GStrv) pieces = g_strsplit(text, from, -1);
    return g_strjoinv(to, pieces);
}
