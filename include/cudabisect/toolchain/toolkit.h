/* What is known about each CUDA toolkit in use. */
#ifndef CUDABISECT_TOOLCHAIN_TOOLKIT_H
#define CUDABISECT_TOOLCHAIN_TOOLKIT_H

#include <glib.h>

typedef struct {
    char *nvcc;          /* absolute */
    char *version;       /* "13.0.88" */
    char *host_compiler; /* "gcc 13.3.0": the one that nvcc picks by itself */
    guint default_sm;    /* 75 */
    GArray *sms;         /* guint, ascending: the targets that it lists */
} CbToolkit;

/* The toolkit of `nvcc`, a path, a name on PATH or a version; NULL means the first of PATH,
 * $CUDA_HOME, $CUDA_PATH, /usr/local/cuda and what `make setup` installs. Each is examined once and
 * lives as long as the process. Any thread may call it. A named nvcc that is missing is
 * CB_ERROR_INPUT; none at all, or one that does not work, is CB_ERROR_SYSTEM. */
const CbToolkit *cb_toolkit_get(const char *nvcc, GError **error);

/* The folder above the toolkit's "bin". The caller frees it. */
char *cb_toolkit_top(const CbToolkit *toolkit);

/* The path of a program beside nvcc or on PATH, or NULL. The caller frees it. */
char *cb_toolkit_find_tool(const CbToolkit *toolkit, const char *name);

/* Whether nvcc --dryrun accepts `words`. Its stages may still refuse them. */
gboolean cb_toolkit_accepts(const CbToolkit *toolkit, const char *const *words);

#endif
