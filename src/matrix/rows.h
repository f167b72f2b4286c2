/* Lists of cells, for those that make them; space.h has what others need. */
#ifndef CUDABISECT_MATRIX_ROWS_H
#define CUDABISECT_MATRIX_ROWS_H

#include "cudabisect/matrix/space.h"

struct CbRows {
    guint n_axes, count;
    GArray *values; /* guint, row after row */
};

CbRows *cb_rows_new(guint n_axes);
void cb_rows_add(CbRows *rows, const guint *row);

/* Puts them in matrix order, and drops repeats. */
void cb_rows_sort(CbRows *rows);

/* Needs `rows` sorted. */
gboolean cb_rows_contain(const CbRows *rows, const guint *row);

#endif
