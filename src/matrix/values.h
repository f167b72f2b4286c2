/* Reads the options that a node of a matrix gives. `dir` is the matrix's folder. Each options
 * file that is read on the way is added to `files_read`. */
#ifndef CUDABISECT_MATRIX_VALUES_H
#define CUDABISECT_MATRIX_VALUES_H

#include "cudabisect/options/options.h"
#include "node.h"

/* From a flags string or a list of them. A null node gives no options. */
CbOptions *cb_values_read_flags(const CbNode *node, const char *dir, CbOptions *files_read,
                                GError **error);

/* From the keys `flags`, `env` and `nvcc` of a map, whatever others it has. */
CbOptions *cb_values_read_keys(const CbNode *map, const char *dir, CbOptions *files_read,
                               GError **error);

/* Fails if YAML seems to have cut an item of `list` in two at a comma. */
gboolean cb_values_check_commas(const CbNode *list, const char *dir, GError **error);

#endif
