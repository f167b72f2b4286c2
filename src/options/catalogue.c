#include "cudabisect/options/catalogue.h"

#define VALUES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each value costs a build in every search that has no ends, so add with care. Where toolkits have
 * different defaults, both values are here. */
static const CbCatalogueEntry entries[] = {
    { "module-loading", VALUES("CUDA_MODULE_LOADING=EAGER", "CUDA_MODULE_LOADING=LAZY") },
    { "launch-blocking", VALUES("CUDA_LAUNCH_BLOCKING=1") },
    { "asserts", VALUES("-DNDEBUG") },
    { "fmad", VALUES("-fmad=false") },
    { "ftz", VALUES("-ftz=true") },
    { "division", VALUES("-prec-div=false") },
    { "square-root", VALUES("-prec-sqrt=false") },
    { "fast-math", VALUES("-use_fast_math") },
    { "template-stub",
      VALUES("-static-global-template-stub=false", "-static-global-template-stub=true") },
    { "visibility", VALUES("-device-entity-has-hidden-visibility=false",
                           "-device-entity-has-hidden-visibility=true") },
    { "cudart", VALUES("-cudart=shared") },
    { "device-link", VALUES("-rdc=true", "-dlto") },
    { "registers", VALUES("-maxrregcount=64", "-maxrregcount=32") },
    { "host", VALUES("-O3", "-O2", "-O1", "-O0") },
    { "target", VALUES("-arch=sm_native", "-arch=compute_native") },
    { "jit", VALUES("CUDA_FORCE_PTX_JIT=1") },
    { "ptxas", VALUES("-Xptxas -O3", "-Xptxas -O2", "-Xptxas -O1", "-Xptxas -O0") },
    { "cicc", VALUES("-Xcicc -O3", "-Xcicc -O2", "-Xcicc -O1", "-Xcicc -O0") },
    { "debug", VALUES("-lineinfo", "-G -dopt=on", "-G") },
    { 0 },
};

const CbCatalogueEntry *cb_catalogue(void)
{
    return entries;
}
