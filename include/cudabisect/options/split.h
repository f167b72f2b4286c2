/* Splits shell text into words and commands. See also cb_options_split(). */
#ifndef CUDABISECT_OPTIONS_SPLIT_H
#define CUDABISECT_OPTIONS_SPLIT_H

#include <glib.h>

/* A new list of `words`, which a shell has split already. A shell does not split at a no-break
 * space, so this does, where one comes before a flag or at either end of a word. */
char **cb_split_shell_words(const char *const *words);

/* Fails with CB_ERROR_INPUT if `text`, a program's arguments, has an unquoted redirection or pipe.
 * The program would get it as an argument. */
gboolean cb_split_check_arguments(const char *text, GError **error);

/* The commands of a shell line that "&&" joins, each a list of words, without those that are just
 * ":". A single word is the text of the line; several have been through a shell already. Any other
 * syntax than quotes, comments and "&&" is CB_ERROR_INPUT. The caller unrefs the array. */
GPtrArray *cb_split_commands(const char *const *words, GError **error);

#endif
