/* What a misspelt word was meant to be. */
#ifndef CUDABISECT_BASE_NEAREST_H
#define CUDABISECT_BASE_NEAREST_H

#include <glib.h>

/* The one of `known` (NULL-terminated) that the fewest typing errors turn into `word`, letter
 * case aside; or NULL if none is close. */
const char *cb_nearest(const char *word, const char *const *known);

/* "did you mean 'x'?", or else a list of `known`. The caller frees it. */
char *cb_nearest_hint(const char *word, const char *const *known);

#endif
