#include "cudabisect/words.h"

#include <fnmatch.h>
#include <string.h>

char **cb_words_concat(const char *const *first, const char *const *second)
{
    GPtrArray *words = g_ptr_array_new();
    for (; first && *first; first++)
        g_ptr_array_add(words, g_strdup(*first));
    for (; second && *second; second++)
        g_ptr_array_add(words, g_strdup(*second));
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

char *cb_word_replace(const char *text, const char *from, const char *to)
{
    g_auto(GStrv) pieces = g_strsplit(text, from, -1);
    return g_strjoinv(to, pieces);
}
