/* The cells of a matrix, and their options, for one case on one GPU. */
#ifndef CUDABISECT_MATRIX_SPACE_H
#define CUDABISECT_MATRIX_SPACE_H

#include "cudabisect/matrix/matrix.h"

typedef struct CbSpace CbSpace;

/* A list of cells. A row holds the index of one value for each axis. */
typedef struct CbRows CbRows;

guint cb_rows_count(const CbRows *rows);
const guint *cb_rows_at(const CbRows *rows, guint i);
void cb_rows_free(CbRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbRows, cb_rows_free)

/* Borrows `matrix` and `c`. `sm` is what sm_native stands for. */
CbSpace *cb_space_new(const CbMatrix *matrix, const CbCase *c, guint sm);
void cb_space_free(CbSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSpace, cb_space_free)

const CbMatrix *cb_space_matrix(const CbSpace *space);

/* cb_options_layer(), with the native targets of `over` resolved, and its build type dropped unless
 * CMake builds the case. */
CbOptions *cb_space_layer(const CbSpace *space, const CbOptions *base, const CbOptions *over);

/* All the options of a cell: the matrix's, the case's, then each axis's. NULL is the baseline. */
CbOptions *cb_space_options(const CbSpace *space, const guint *row);

/* Whether `options`, which need not be a cell's, hold a combination that `exclude` rules out and
 * that `include` does not bring back. */
gboolean cb_space_excludes(const CbSpace *space, const CbOptions *options);

/* Every cell, in matrix order with the last axis fastest, so the baseline first. More than can be
 * swept is CB_ERROR_INPUT. */
CbRows *cb_space_all(const CbSpace *space, GError **error);

/* The baseline, then the cells that differ from it on one axis. */
CbRows *cb_space_neighbours(const CbSpace *space);

/* Says whether a value is to be left out of a cover. */
typedef gboolean (*CbValueFilter)(guint axis, guint value, void *data);

/* In matrix order: the baseline, the included cells, and few others that hold between them every
 * pair of values that `exclude` allows. Cells whose options conflict are avoided where the pair can
 * be had without. `leave_out` may be NULL. The same input always gives the same rows. */
CbRows *cb_space_cover(const CbSpace *space, CbValueFilter leave_out, void *data, GError **error);

/* Shard `index` (from 1) of `count` of `rows`, as ascending guint positions in `rows`. Shards are
 * disjoint and about equal, and cells that have early stages in common stay together. They do not
 * depend on `sm`. `rotation` staggers them, so that cases with few cells spread over all shards. */
GArray *cb_space_shard(const CbSpace *space, const CbRows *rows, guint index, guint count,
                       guint rotation);

#endif
