/* Cuts a long diff of PTX or SASS down to the part where the code starts to differ. */
#ifndef CUDABISECT_EXPLAIN_DIFF_EXCERPT_H
#define CUDABISECT_EXPLAIN_DIFF_EXCERPT_H

#include <glib.h>

/* The two header lines of the unified `diff`, then at most `max_lines` from just before its first
 * difference. One more register can rename those of nearly every line, so a change of registers
 * counts only if there is no other. `file` is the whole diff's name in a bundle. */
char *cb_diff_excerpt(const char *diff, guint max_lines, const char *file);

#endif
