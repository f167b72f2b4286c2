/* Two ways to build a program with some kernels from the failing side and the rest from the passing
 * side. Its host code is the failing side's. */
#ifndef CUDABISECT_EXPLAIN_SWAP_H
#define CUDABISECT_EXPLAIN_SWAP_H

#include "../experiment.h"
#include "cudabisect/ptx/ptx.h"

/* A search among groups of kernels. A kernel that is in no group comes from the passing side. */
typedef struct {
    CbExplainState *state;
    GPtrArray *const *symbols; /* each side's (CbPtxSymbol) */
    const GPtrArray *groups;   /* CbPtxGroup */

    /* The answer is one of these two. */
    GPtrArray *guilty; /* gets the groups that must come from the failing side */
    char *why_not;     /* the caller frees it */
} CbSwap;

/* Loads both sides' modules, and registers each group with one of them. The code is exactly that of
 * the two sides, but each module has its own variables: so no two groups may share one. */
gboolean cb_swap_by_module(CbSwap *swap, GError **error);

/* Assembles each side's share of the kernels, and has nvlink join them, with one copy of each
 * variable. Code that is assembled to be linked is not quite the same, so the failure may be lost.
 */
gboolean cb_swap_by_link(CbSwap *swap, GError **error);

/* How to build and run one mixture of the two sides, with the failing side's options. */
typedef struct {
    CbBuildPlan *plan;
    char **env; /* for the run, or NULL */
} CbMixture;

/* What the two have in common. `mix` fills in `mixture`, which the search frees, to take the
 * kernels and variables whose names are in `failing` from the failing side. It sets no error if
 * that mixture merely cannot be built. */
typedef gboolean (*CbMixFunc)(const CbSwap *swap, GHashTable *failing, void *data,
                              CbMixture *mixture, GError **error);
gboolean cb_swap_search(CbSwap *swap, CbMixFunc mix, void *data, GError **error);

#endif
