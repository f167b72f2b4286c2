#include "cudabisect/catalogue.h"

#define VALUES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each value costs a build in every search that has no ends, so add with care. Where toolkits have
 * different defaults, both values are here. */
static const CbCatalogueEntry entries[] = {
    { "module-loading", VALUES("CUDA_MODULE_LOADING=EAGER", "CUDA_MODULE_LOADING=LAZY"), TRUE },
    { "launch-blocking", VALUES("CUDA_LAUNCH_BLOCKING=1"), TRUE },
    { "asserts", VALUES("-DNDEBUG"), FALSE },
    { "fmad", VALUES("-fmad=false"), TRUE },
    { "ftz", VALUES("-ftz=true"), TRUE },
    { "division", VALUES("-prec-div=false"), TRUE },
    { "square-root", VALUES("-prec-sqrt=false"), TRUE },
    { "fast-math", VALUES("-use_fast_math"), TRUE },
    { "template-stub",
      VALUES("-static-global-template-stub=false", "-static-global-template-stub=true"), FALSE },
    { "visibility",
      VALUES("-device-entity-has-hidden-visibility=false",
             "-device-entity-has-hidden-visibility=true"),
      FALSE },
    { "cudart", VALUES("-cudart=shared"), FALSE },
    { "device-link", VALUES("-rdc=true", "-dlto"), FALSE },
    { "registers", VALUES("-maxrregcount=64", "-maxrregcount=32"), TRUE },
    { "host", VALUES("-O3", "-O2", "-O1", "-O0"), FALSE },
    { "target", VALUES("-arch=sm_native", "-arch=compute_native"), TRUE },
    { "jit", VALUES("CUDA_FORCE_PTX_JIT=1"), TRUE },
    { "ptxas", VALUES("-Xptxas -O3", "-Xptxas -O2", "-Xptxas -O1", "-Xptxas -O0"), TRUE },
    { "cicc", VALUES("-Xcicc -O3", "-Xcicc -O2", "-Xcicc -O1", "-Xcicc -O0"), TRUE },
    { "debug", VALUES("-lineinfo", "-G -dopt=on", "-G"), TRUE },
    { 0 },
};

const CbCatalogueEntry *cb_catalogue(void)
{
    return entries;
}
