/* Assembles PTX that nvcc did not make, as the one stage of a unit. */
#ifndef CUDABISECT_NVCC_ASSEMBLY_H
#define CUDABISECT_NVCC_ASSEMBLY_H

#include "cudabisect/base/process.h"
#include "cudabisect/model/plan.h"

/* The files of such a unit. The last two are there only if NVRTC made the PTX. */
#define CB_ASSEMBLY_PTX "kernel.ptx"
#define CB_ASSEMBLY_CUBIN "kernel.cubin"
#define CB_ASSEMBLY_SOURCE "kernel.cu"
#define CB_ASSEMBLY_SOURCE_OPTIONS "nvrtc.txt"

typedef struct {
    const char *id; /* names the unit, and its source, alike in every run of the case */
    GBytes *ptx;
    const char *ptxas;        /* absolute; NULL if the PTX is not to be assembled */
    const char *const *flags; /* all but the input and the output; a target as "-arch=sm_90" */
    const char *dir;          /* where the call was made */
    const char *tools_dir;    /* where experiments find nvlink; may be empty */
    const char *cache_dir;    /* or NULL */
    const CbBuildPlan *plan;  /* or NULL */

    const char *source, *source_options; /* what NVRTC was given, or NULL */
} CbAssembly;

/* Sets `product` to the cubin, or with no `ptxas` to the PTX, after the plan's replacements. If
 * ptxas fails, that is a result, and `product` is NULL. `staged` tells whether the cache had it.
 * Needs cb_shutdown_prepare(). */
CbProcessResult *cb_assembly_run(const CbAssembly *assembly, GBytes **product, gboolean *staged,
                                 GError **error);

#endif
