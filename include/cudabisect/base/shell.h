/* Commands as text that a user can paste into a POSIX shell. */
#ifndef CUDABISECT_BASE_SHELL_H
#define CUDABISECT_BASE_SHELL_H

#include <glib.h>

/* Appends `word`, quoted only if it needs to be, after a space unless `line` is empty. */
void cb_shell_append(GString *line, const char *word);

/* "NAME=value ... word ...". Either list may be NULL. The caller frees it. */
char *cb_shell_join(const char *const *env, const char *const *words);

#endif
