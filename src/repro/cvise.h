/* Runs C-Vise with a test that is answered from within this process. */
#ifndef CUDABISECT_REPRO_CVISE_H
#define CUDABISECT_REPRO_CVISE_H

#include "cudabisect/base/process.h"

typedef struct {
    const char *folder; /* private to it, for the length of the call */
    GPtrArray *texts;   /* GBytes: one for each file */
    gboolean good;      /* the answer; FALSE at first */
} CbCviseCandidate;

/* Answers a batch. FALSE, with `error`, ends the reduction. */
typedef gboolean (*CbCviseCandidateFunc)(CbCviseCandidate *candidates, guint n_candidates,
                                         void *data, GError **error);

typedef struct {
    const char *cvise;      /* the program */
    const char *folder;     /* empty, for its work */
    const GPtrArray *texts; /* GBytes: C++ files, which together are a good candidate */
    guint jobs;
    double timeout_s; /* 0 for none */
    CbCviseCandidateFunc judge;
    void *data;
} CbCvise;

/* Calls `judge`, on this thread, until C-Vise ends; and returns how it ended. The result of the
 * reduction is the best candidate that `judge` has seen. */
CbProcessResult *cb_cvise_run(const CbCvise *cvise, GError **error);

#endif
