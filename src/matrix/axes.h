/* Reads the `axes` of a matrix, and the `exclude` and `include` that name their values. */
#ifndef CUDABISECT_MATRIX_AXES_H
#define CUDABISECT_MATRIX_AXES_H

#include "cudabisect/matrix/matrix.h"
#include "node.h"

/* `root` is the matrix's node, and `dir` its folder. */
gboolean cb_axes_read(const CbNode *root, const char *dir, CbMatrix *matrix, GError **error);

#endif
