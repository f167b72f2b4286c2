/* Reads the `cases` of a matrix. */
#ifndef CUDABISECT_MATRIX_CASES_H
#define CUDABISECT_MATRIX_CASES_H

#include "cudabisect/matrix/matrix.h"
#include "node.h"

/* Adds a CbCase to `matrix` for each. `dir` is the matrix's folder, and is absolute. */
gboolean cb_cases_read(const CbNode *root, const char *dir, CbMatrix *matrix, GError **error);

/* That `root` has no key that only a case takes. */
gboolean cb_cases_check_outside(const CbNode *root, GError **error);

#endif
