/* Reads the keys `metrics` and `limits`, which both a matrix and a case may have. */
#ifndef CUDABISECT_MATRIX_METRICS_H
#define CUDABISECT_MATRIX_METRICS_H

#include "cudabisect/model/metric.h"
#include "node.h"

/* Adds those of the matrix `root` to `set`, then those of the case `map`, which may be NULL. */
gboolean cb_metrics_read_keys(const CbNode *root, const CbNode *map, CbMetrics *set,
                              GError **error);

#endif
