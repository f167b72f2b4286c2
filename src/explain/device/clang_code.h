/* Makes a variant in which the guilty kernels are compiled by clang, and all else by nvcc.
 *
 * clang compiles the guilty sources to PTX, and the guilty kernels are moved from that into nvcc's
 * PTX. So the host code, the link and the project's build stay as they are. */
#ifndef CUDABISECT_EXPLAIN_CLANG_CODE_H
#define CUDABISECT_EXPLAIN_CLANG_CODE_H

#include "../experiment.h"

/* Sets `variant` to one for which clang was given `flags`. If that cannot be done, lists `what` as
 * not done, and leaves the variant with no files. */
gboolean cb_clang_variant(CbExplainState *state, const char *what, const char *const *flags,
                          CbVariant *variant, GError **error);

#endif
