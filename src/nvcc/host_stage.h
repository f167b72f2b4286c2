/* Reads a call of gcc or clang as a dry run of one stage, so that the stage cache can serve it. */
#ifndef CUDABISECT_NVCC_HOST_STAGE_H
#define CUDABISECT_NVCC_HOST_STAGE_H

#include "cudabisect/nvcc/dryrun.h"

/* Fails with CB_ERROR_INPUT unless the call compiles one C or C++ source to an object. */
CbDryrun *cb_host_stage_read(const CbNvccCall *call, GError **error);

#endif
