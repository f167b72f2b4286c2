/* Reads an nvcc command, as the user has it, into a case. */
#ifndef CUDABISECT_MATRIX_PASTED_H
#define CUDABISECT_MATRIX_PASTED_H

#include "cudabisect/model/case.h"

/* `words`, or the text of a single word, is a shell line that starts in the folder `dir`:
 *
 *     [cd DIR &&] [NAME=value...] nvcc ARGS... [&& [NAME=value...] ./PROGRAM ARGS...]
 *
 * The case gets its folder, inputs, mode and arguments. `options` gets the rest, which a search may
 * change: the flags, the environment and the compiler. Flags that only place output are dropped.
 *
 * Asks nvcc for a dry run; `nvcc` is the one to ask if the line names no other, as for
 * cb_toolkit_get(). A line that would not be built and run as it stands is CB_ERROR_INPUT. */
CbCase *cb_pasted_read(const char *const *words, const char *dir, const char *nvcc,
                       CbOptions **options, GError **error);

#endif
