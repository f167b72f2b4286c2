/* Tells whether a project's build failed only because it ran in a copy. */
#ifndef CUDABISECT_CASES_COPY_CHECK_H
#define CUDABISECT_CASES_COPY_CHECK_H

#include "cudabisect/base/words.h"
#include "tree.h"

/* Fails with CB_ERROR_INPUT if a build under `copy_root` missed a file that the user has and the
 * copy lacks, judging by its `log` and its `records` (CbCallRecord). */
gboolean cb_copy_check(const CbTree *tree, const char *copy_root, const char *log,
                       const GPtrArray *records, GError **error);

#endif
