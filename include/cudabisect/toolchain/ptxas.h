/* Puts another ptxas in the place of a toolkit's own, as the option ptxas= asks.
 *
 * nvcc starts the first ptxas on the PATH that the file nvcc.profile beside it sets. So a link to
 * nvcc with a profile of its own is the same compiler with another program for that one stage,
 * whoever calls it. These few small files are kept in the user's cache folder, so that a command
 * that was printed can be run later. Any thread may call these functions. */
#ifndef CUDABISECT_TOOLCHAIN_PTXAS_H
#define CUDABISECT_TOOLCHAIN_PTXAS_H

#include "cudabisect/options/options.h"

typedef struct {
    char *path;    /* of the real one; absolute */
    char *version; /* "12.4.131" */

    /* A script named ptxas that runs the real one. It lowers the .version line of each *.ptx that
     * it is given, in a copy, if that is newer than the real one accepts. */
    char *script;
} CbPtxas;

/* The ptxas that `name` stands for: a version, a name on PATH, or a path, under `dir` if it is
 * relative. It lives as long as the process. None, or another program, is CB_ERROR_INPUT. */
const CbPtxas *cb_ptxas_get(const char *name, const char *dir, GError **error);

/* The nvcc to call for `options`, whose paths are under `dir`: `nvcc` itself, or if they have
 * ptxas=, one that differs from it only in that. It lasts as long as `nvcc` does. */
const char *cb_ptxas_nvcc(const char *nvcc, const CbOptions *options, const char *dir,
                          GError **error);

/* The folder in which these functions write. The caller frees the path. */
char *cb_ptxas_folder(void);

#endif
