/* The list of dependencies that nvcc writes by itself for -MD and -MMD. */
#ifndef CUDABISECT_NVCC_DEPFILE_H
#define CUDABISECT_NVCC_DEPFILE_H

#include <glib.h>

/* Its text for an nvcc call with `args` that makes `product` from the `preprocessed` texts, which
 * are GBytes in nvcc's order. Fails if the arguments do not say what is wanted. */
GBytes *cb_depfile_text(const char *const *args, const char *product, const GPtrArray *preprocessed,
                        GError **error);

#endif
