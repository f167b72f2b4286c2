/* Lists of words: command lines, environments and tables of options. */
#ifndef CUDABISECT_BASE_WORDS_H
#define CUDABISECT_BASE_WORDS_H

#include "cudabisect/base/containers.h"

/* A constant list that ends in NULL. */
#define CB_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The same list, as constant: C does not convert to that type by itself. */
static inline const char *const *cb_words_of(char *const *list)
{
    return (const char *const *)list;
}

/* A list that grows. It owns its words. */
typedef GPtrArray CbWords;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbWords, g_ptr_array_unref)

CbWords *cb_words_new(void);
CbWords *cb_words_from(const char *const *list); /* which may be NULL */
gboolean cb_words_have(const CbWords *words, const char *word);
void cb_words_add(CbWords *words, const char *word);
gboolean cb_words_add_once(CbWords *words, const char *word); /* FALSE if it was there */
void cb_words_add_printf(CbWords *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cb_words_add_all(CbWords *words, const char *const *more); /* `more` may be NULL */

/* The words as a list that ends in NULL, which lasts until `words` changes; and as a copy. */
const char *const *cb_words_view(CbWords *words);
char **cb_words_copy(CbWords *words);

/* A new list of the words of `first`, then those of `second`. Either may be NULL. */
char **cb_words_concat(const char *const *first, const char *const *second);

/* Ends `words` with NULL and returns them as a list, freeing the array. */
char **cb_words_finish(GPtrArray *words);

/* The word after the last `option`, or NULL. */
const char *cb_words_value(const char *const *words, const char *option);

/* Orders two pointers to strings, for qsort() and g_ptr_array_sort(). */
int cb_words_compare(const void *a, const void *b);

/* The keys of `table`, or of none if it is NULL, in that order. The caller frees only the list. */
const char **cb_words_keys(GHashTable *table);

/* Takes the environment `env`, and returns it with each NAME=value of `changes` set and each bare
 * NAME unset. `changes` may be NULL. */
char **cb_words_apply_env(char **env, const char *const *changes);

/* Whether `word` matches one of `patterns`, which are written as for the shell. */
gboolean cb_word_matches(const char *word, const char *const *patterns);

/* The first of `words` that matches one of `patterns`, or NULL. */
const char *cb_words_find(const char *const *words, const char *const *patterns);

/* In the regular expressions of these, ^ and $ match at every line. */

/* For each match, a list of words: the match, then every group, as "" if it took no part. */
GPtrArray *cb_words_match(const char *pattern, const char *text);

/* For each match, the last group that took part. `length` is -1 for a string. */
char **cb_words_extract(const char *pattern, const char *text, gssize length);
char *cb_word_extract(const char *pattern, const char *text); /* the first alone, or NULL */

/* A copy of `text` with `to`, which may name groups, in place of every match. */
char *cb_word_substitute(const char *text, const char *pattern, const char *to);

/* Compiles a pattern of the user's. A CB_ERROR_INPUT calls it `what`. */
GRegex *cb_word_compile(const char *pattern, const char *what, GError **error);

/* A copy of `text` with `to` in place of every `from`. */
char *cb_word_replace(const char *text, const char *from, const char *to);

/* ---- nearest.c: What a misspelt word was meant to be. */

/* The one of `known` (NULL-terminated) that the fewest typing errors turn into `word`, letter
 * case aside; or NULL if none is close. */
const char *cb_nearest(const char *word, const char *const *known);

/* "did you mean 'x'?", or else a list of `known`. The caller frees it. */
char *cb_nearest_hint(const char *word, const char *const *known);

/* ---- intern.c: Interned strings: equal ones are one pointer, which lasts as long as the process.
 */

/* NULL stays NULL. Any thread may call it. Use this and never g_intern_string(), whose memory grows
 * with the square of the number of strings. */
const char *cb_intern(const char *text);
const char *cb_intern_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* ---- shell.c: Commands as text that a user can paste into a POSIX shell. */

/* Appends `word`, quoted only if it needs to be, after a space unless `line` is empty. */
void cb_shell_append(GString *line, const char *word);

/* "NAME=value ... word ...". Either list may be NULL. The caller frees it. */
char *cb_shell_join(const char *const *env, const char *const *words);

#endif
