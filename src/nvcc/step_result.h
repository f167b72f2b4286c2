/* What a step of a build gave, shared by all the builds that have that step. */
#ifndef CUDABISECT_NVCC_STEP_RESULT_H
#define CUDABISECT_NVCC_STEP_RESULT_H

#include "cudabisect/base/digest.h"
#include "cudabisect/base/process.h"

/* The content of a file. Equal digests mean equal content. */
typedef struct {
    GBytes *bytes;
    CbDigest digest;
} CbBlob;

/* Once shared it is constant, but for what `lock` guards. */
typedef struct {
    int references;
    CbProcessResult *result;
    GArray *blobs; /* CbBlob, one for each output of a step that succeeded */
    char *trouble; /* why the step could not be taken, which says nothing of the source; or NULL */

    /* For a step that failed: how the first build to meet it ended with plain nvcc, or NULL. */
    GMutex lock;
    CbProcessResult *second_opinion;
} CbStepResult;

/* A success with no outputs. */
CbStepResult *cb_step_result_new(void);
CbStepResult *cb_step_result_ref(CbStepResult *yield);
void cb_step_result_unref(CbStepResult *yield);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbStepResult, cb_step_result_unref)

/* Each adds an output and takes `bytes`. The second is for bytes whose digest can be had for less
 * than reading them, and the third for an output that is there only to be part of keys. */
void cb_step_result_add(CbStepResult *yield, GBytes *bytes);
void cb_step_result_add_known(CbStepResult *yield, GBytes *bytes, CbDigest digest);
void cb_step_result_add_digest(CbStepResult *yield, CbDigest digest);

/* Takes `result` in place of the yield's own, unless it is NULL. Tells whether it did. */
gboolean cb_step_result_take_result(CbStepResult *yield, CbProcessResult *result);

gboolean cb_step_result_succeeded(const CbStepResult *yield);

/* The bytes of its outputs and its diagnostics. */
gsize cb_step_result_size(const CbStepResult *yield);

#endif
