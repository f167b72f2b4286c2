/* Lists of words: command lines, environments and tables of options. */
#ifndef CUDABISECT_WORDS_H
#define CUDABISECT_WORDS_H

#include <glib.h>

/* A constant list that ends in NULL. */
#define CB_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A new list of the words of `first`, then those of `second`. Either may be NULL. */
char **cb_words_concat(const char *const *first, const char *const *second);

/* Ends `words` with NULL and returns them as a list, freeing the array. */
char **cb_words_finish(GPtrArray *words);

/* The word after the last `option`, or NULL. */
const char *cb_words_value(const char *const *words, const char *option);

/* Whether `word` matches one of `patterns`, which are written as for the shell. */
gboolean cb_word_matches(const char *word, const char *const *patterns);

/* The first of `words` that matches one of `patterns`, or NULL. */
const char *cb_words_find(const char *const *words, const char *const *patterns);

/* A copy of `text` with `to` in place of every `from`. */
char *cb_word_replace(const char *text, const char *from, const char *to);

#endif
