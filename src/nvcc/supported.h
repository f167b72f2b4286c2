/* Decides whether an nvcc call can be run stage by stage, and whether its stages can be cached. */
#ifndef CUDABISECT_NVCC_SUPPORTED_H
#define CUDABISECT_NVCC_SUPPORTED_H

#include "cudabisect/nvcc/dryrun.h"

/* Each fails with the reason why not. `args` are nvcc's, and `dryrun` is what it made of them. */

/* Whether running the stages one by one makes the objects or the program that nvcc would. */
gboolean cb_check_stages(const char *const *args, const CbDryrun *dryrun, GError **error);

/* For a call that passes that check: whether all that each stage reads and writes is known. */
gboolean cb_check_cacheable(const char *const *args, const CbDryrun *dryrun, GError **error);

#endif
