/* Two ways to build a program with some kernels from the failing side and the rest from the passing
 * side. Its host code is the failing side's. */
#ifndef CUDABISECT_EXPLAIN_SWAP_H
#define CUDABISECT_EXPLAIN_SWAP_H

#include "inquiry.h"

/* Each adds to `guilty` the units (CbPtxGroup, lent) that must come from the failing side; or else
 * sets `why_not`, which the caller frees. `symbols` are each side's. What is in no unit comes from
 * the passing side if it is there. */
typedef gboolean CbSwapFunc(CbInquiry *inquiry, GPtrArray *const symbols[CB_N_SIDES],
                            const GPtrArray *units, GPtrArray *guilty, char **why_not,
                            GError **error);

/* Loads both sides' modules, and registers each unit with one of them. The code is exactly that of
 * the two sides, but each module has its own variables: so no two units may share one. */
CbSwapFunc cb_swap_by_module;

/* Assembles each side's share of the kernels, and has nvlink join them, with one copy of each
 * variable. Code that is assembled to be linked is not quite the same, so the failure may be lost.
 */
CbSwapFunc cb_swap_by_link;

/* What the two have in common: the search, where `prepare` takes the indices of `units`. */
gboolean cb_swap_search(CbInquiry *inquiry, const GPtrArray *units, CbPrepareFunc prepare,
                        void *data, GPtrArray *guilty, char **why_not, GError **error);

/* The names, lent, of the kernels and variables in the units that `set` lists. */
GHashTable *cb_swap_names(const GPtrArray *units, const GArray *set);

/* A label for the variant that takes `set` from the failing side. The caller frees it. */
char *cb_swap_label(const char *way, const GArray *set);

#endif
