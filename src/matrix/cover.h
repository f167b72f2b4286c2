/* Pairwise covering arrays. Pure: it knows axes only by their sizes. */
#ifndef CUDABISECT_MATRIX_COVER_H
#define CUDABISECT_MATRIX_COVER_H

#include "rows.h"

typedef struct {
    guint n_axes; /* at least 2 */
    const guint *sizes;
    const GPtrArray *excluded; /* CbRule */

    /* FALSE for a row that is allowed, but whose options conflict, so that it tests few pairs. */
    gboolean (*is_preferred)(const guint *row, void *data);
    void *data;
} CbCoverRequest;

/* Adds to `rows` until they hold every pair of values that some allowed row holds; in a preferred
 * one, where it finds one. The same request always adds the same rows. Too many pairs, or rules too
 * tangled to solve, are CB_ERROR_INPUT. */
gboolean cb_cover_extend(const CbCoverRequest *request, CbRows *rows, GError **error);

#endif
