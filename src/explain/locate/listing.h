/* Shows how the code of the guilty kernels differs between two builds. */
#ifndef CUDABISECT_EXPLAIN_LISTING_H
#define CUDABISECT_EXPLAIN_LISTING_H

#include "../state.h"

/* Attaches, as `file`, a diff of their PTX in two lists of units, which `names` label. */
gboolean cb_listing_compare_ptx(CbExplainState *state, GPtrArray *const units[2],
                                const char *const names[2], const char *file, GError **error);

#endif
