/* Splits text into words where a reader sees them end. cb_options_split() does it for a string. */
#ifndef CUDABISECT_OPTIONS_SPLIT_H
#define CUDABISECT_OPTIONS_SPLIT_H

#include <glib.h>

/* A new list of `words`, which a shell has split already. A shell does not split at a no-break
 * space, so this does, where one comes before a flag or at either end of a word. */
char **cb_split_shell_words(const char *const *words);

#endif
