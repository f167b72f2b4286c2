/* Aliases with plain names for the input files whose own names nvcc would mangle.
 *
 * nvcc has a shell expand `$` and backquotes in a source's path, after resolving its links, and
 * trips over a comma in its name. So the alias for a source is a file that includes it, and only
 * that of an object or a library is a link. */
#ifndef CUDABISECT_NVCC_ALIAS_H
#define CUDABISECT_NVCC_ALIAS_H

#include <glib.h>

/* The word that names `file` to an nvcc that starts in `dir`. An alias, if one is needed, is made
 * in the folder `scratch`. A name that no alias can include is CB_ERROR_INPUT. The caller frees it.
 */
char *cb_alias_name(const char *dir, const char *file, const char *scratch, GError **error);

/* Appends that word to the shell line `line`, and to `preamble` the commands, each followed by
 * "&&", that make its alias. */
void cb_alias_paste(const char *dir, const char *file, GString *preamble, GString *line);

#endif
