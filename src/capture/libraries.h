/* The libraries that are preloaded into the user's programs. They are embedded in this program, so
 * there is nothing to install or to find. */
#ifndef CUDABISECT_CAPTURE_LIBRARIES_H
#define CUDABISECT_CAPTURE_LIBRARIES_H

#include <glib.h>

typedef enum { CB_LIBRARY_PRELOAD, CB_LIBRARY_NVRTC } CbLibrary;

/* "LD_PRELOAD=...": what a command with `env`, as in CbCommand, would preload, and then `library`.
 * The caller frees it. */
char *cb_library_preload(CbLibrary library, const char *const *env, GError **error);

/* NAME=value for a variable that is a list: its value for such a command, and then `item`. */
char *cb_variable_append(const char *const *env, const char *name, const char *item);

#endif
