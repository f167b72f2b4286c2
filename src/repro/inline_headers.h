/* Makes a source stand alone, by putting the text of its own headers where it includes them.
 *
 * The preprocessor cannot do this: it would settle every #if, though the two sides of a failure,
 * and the host and device passes of one compile, settle them differently. */
#ifndef CUDABISECT_REPRO_INLINE_HEADERS_H
#define CUDABISECT_REPRO_INLINE_HEADERS_H

#include <glib.h>

/* The text of `source`, with each header that is found beside the file that includes it, or in one
 * of `folders`, in place of its #include. Other #include lines stay. All paths are absolute. The
 * caller frees the result. */
char *cb_inline_headers(const char *source, const char *const *folders, GError **error);

#endif
