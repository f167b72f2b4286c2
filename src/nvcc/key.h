/* The key of a step: a digest of everything that its outputs depend on. */
#ifndef CUDABISECT_NVCC_KEY_H
#define CUDABISECT_NVCC_KEY_H

#include "fingerprints.h"
#include "step_environment.h"

/* The step's inputs must have been made. The key of a CB_STEP_STAGE holds in any process; that of
 * any other step only for as long as the user's files do not change. */
CbDigest cb_key_of(const CbStep *step, const CbPlace *place, CbPrints *prints);

#endif
