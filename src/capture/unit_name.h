/* Names the code that a program compiles as it runs. A name is the same in every set of options,
 * and differs between two compiles that give other code. */
#ifndef CUDABISECT_CAPTURE_UNIT_NAME_H
#define CUDABISECT_CAPTURE_UNIT_NAME_H

#include "cudabisect/base/digest.h"
#include "cudabisect/nvcc/command.h"

/* A digest of `call`'s own flags, of `sources`, and of the headers that these include, but for
 * installed ones. `dir` is where the compiler starts, and `work` is the set's private folder. */
CbDigest cb_unit_digest(const CbNvccCommand *call, const char *const *sources, const char *dir,
                        const char *work);

/* A name for CUDA source text that has no lasting one, such as "scale-1f2e3d4c.cu", after its first
 * kernel. The caller frees it. */
char *cb_unit_name_source(const char *text, CbDigest digest);

/* The same for PTX, which is assembled for `target` with the front end's `flags`. */
char *cb_unit_name_ptx(const char *ptx, const char *target, const char *const *flags);

#endif
