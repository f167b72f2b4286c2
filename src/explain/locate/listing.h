/* Shows how the code of the guilty kernels differs between two builds. */
#ifndef CUDABISECT_EXPLAIN_LISTING_H
#define CUDABISECT_EXPLAIN_LISTING_H

#include "../experiment.h"

/* Attaches, as `file`, a diff of their PTX in two variants, which `names` label. */
gboolean cb_listing_compare_ptx(CbExplainState *state, const CbVariant variants[2],
                                const char *const names[2], const char *file, GError **error);

#endif
