/* Takes one step of a build. */
#ifndef CUDABISECT_NVCC_WORK_H
#define CUDABISECT_NVCC_WORK_H

#include "fingerprints.h"
#include "step_environment.h"

typedef struct {
    const CbGraph *graph;
    const CbStep *step; /* whose inputs have been made */
    const CbPlace *place;
    CbPrints *prints;
    CbSlots *slots;
    CbDigest key;
} CbWork;

/* Always gives a yield: whatever keeps the step from being taken is its trouble. */
CbStepResult *cb_work_do(const CbWork *work);

/* Runs the step's command with `more` words after it, in a new folder that has its inputs. Reads
 * `outputs`, names of work files, into `contents` if it succeeds. Either list may be NULL. */
CbProcessResult *cb_work_run(const CbWork *work, const char *const *more,
                             const char *const *outputs, GBytes **contents, GError **error);

#endif
