/* A toolkit's folders of headers and of libraries, and paths that lead into another toolkit's. */
#ifndef CUDABISECT_TOOLCHAIN_FOLDERS_H
#define CUDABISECT_TOOLCHAIN_FOLDERS_H

#include <glib.h>

typedef enum { CB_FOLDER_HEADERS, CB_FOLDER_LIBRARIES, CB_N_TOOLKIT_FOLDERS } CbToolkitFolder;

/* That folder of the toolkit of `nvcc`, free of links; or NULL. The caller frees it. */
char *cb_toolkit_folder(const char *nvcc, CbToolkitFolder kind);

/* A copy of `text`, a compiler's argument or a list of folders, in which each absolute path into
 * some toolkit's headers or libraries leads to the same place in the toolkit of `nvcc`. The
 * system's own folders stay, since they hold more than a toolkit. */
char *cb_toolkit_redirect_paths(const char *nvcc, const char *text);

#endif
