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

/* What the two have in common: the search over mixtures. */
typedef struct {
    const char *name;
    /* As CbVariant.build, where `data` is a CbMixture. */
    CbBuild *(*build)(CbBuilder *builder, const CbBuildRequest *request, void *data,
                      GError **error);
    void *data;
} CbSwapWay;

typedef struct {
    const CbInquiry *inquiry;
    GHashTable *failing; /* the names of the kernels and variables to take from the failing side */
    void *data;          /* the way's */
} CbMixture;

gboolean cb_swap_search(CbInquiry *inquiry, const GPtrArray *units, const CbSwapWay *way,
                        GPtrArray *guilty, char **why_not, GError **error);

#endif
