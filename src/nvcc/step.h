/* Carries out one step of a stage graph, once its inputs have been made. */
#ifndef CUDABISECT_NVCC_STEP_H
#define CUDABISECT_NVCC_STEP_H

#include "step_environment.h"

/* A digest of all that the step's outputs depend on. The key of a CB_STEP_STAGE holds in any
 * process; that of any other step only for as long as the user's files do not change. */
CbDigest cb_step_key(const CbStepEnv *env, const CbStep *step);

/* Never NULL: if the step cannot be run, the result has an `error`. */
CbStepResult *cb_step_run(const CbStepEnv *env, const CbStep *step, CbDigest key);

#endif
