/* Questions about absolute paths. */
#ifndef CUDABISECT_BUILD_PATH_H
#define CUDABISECT_BUILD_PATH_H

#include <glib.h>

/* Where `path`, under `dir` if it is relative, leads: free of links, "." and "..", whether or not
 * its end exists. The caller frees it. */
char *cb_path_real(const char *dir, const char *path);

/* What follows `folder` in `path`, with no leading slash; NULL if `path` is not at or under it. */
const char *cb_path_below(const char *folder, const char *path);

/* ".cu", or "". */
const char *cb_path_suffix(const char *path);

/* Whether a compiler compiles it, by its suffix; it passes other files to the linker. */
gboolean cb_path_is_source(const char *path);

#endif
