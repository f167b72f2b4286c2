/* Adds toolkits to cb_installed_added_dir(), and removes them.
 *
 * They come from conda-forge, through the first of micromamba, mamba and conda that is on PATH. A
 * toolkit appears or goes whole, by a rename, and one process at a time changes the folder.
 * Progress is logged with g_message(). Both functions end with cb_installed_forget(). */
#ifndef CUDABISECT_TOOLCHAIN_FETCH_H
#define CUDABISECT_TOOLCHAIN_FETCH_H

#include "cudabisect/toolchain/installed.h"

typedef struct {
    const char *const *terms; /* from cb_versions_parse(); a range means each minor release */
    CbTool tool;              /* CB_TOOLKIT_NVCC for whole toolkits, or ptxas alone */
    gboolean any_copy_serves; /* leave out a version that is installed elsewhere, too */
} CbFetchRequest;

/* A version that cannot be fetched is warned of and added to `failed`, and the rest go on. A term
 * that conda-forge has nothing for is CB_ERROR_INPUT, and then nothing is fetched. */
gboolean cb_fetch_add(const CbFetchRequest *request, CbWords *failed, GError **error);

/* Removes only folders that cudabisect fetched, and that have gained no file since; any other that
 * a term names is logged. A term that names none to remove is CB_ERROR_INPUT, and then nothing is
 * removed. */
gboolean cb_fetch_remove(const char *const *terms, GError **error);

#endif
