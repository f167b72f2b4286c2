/* What a step of a build gave, shared by all the builds that have that step. */
#ifndef CUDABISECT_STAGES_YIELD_H
#define CUDABISECT_STAGES_YIELD_H

#include "cudabisect/process.h"
#include "digest.h"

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
} CbYield;

/* A success with no outputs. */
CbYield *cb_yield_new(void);
CbYield *cb_yield_ref(CbYield *yield);
void cb_yield_unref(CbYield *yield);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbYield, cb_yield_unref)

/* Each adds an output and takes `bytes`. The second is for bytes whose digest can be had for less
 * than reading them, and the third for an output that is there only to be part of keys. */
void cb_yield_add(CbYield *yield, GBytes *bytes);
void cb_yield_add_known(CbYield *yield, GBytes *bytes, CbDigest digest);
void cb_yield_add_digest(CbYield *yield, CbDigest digest);

/* Takes `result` in place of the yield's own, unless it is NULL. Tells whether it did. */
gboolean cb_yield_take_result(CbYield *yield, CbProcessResult *result);

gboolean cb_yield_succeeded(const CbYield *yield);

/* The bytes of its outputs and its diagnostics. */
gsize cb_yield_size(const CbYield *yield);

#endif
