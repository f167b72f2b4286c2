/* One step of an attempt: a run, after a build if need be; or a build that no run can follow. */
#ifndef CUDABISECT_RUN_STEP_H
#define CUDABISECT_RUN_STEP_H

#include "trial.h"

typedef struct {
    CbJob *job;
    CbCaseRunner *runner;
    CbLedgerEntry *entry;
    CbOutcome *outcome;
    CbWorkpiece *piece;   /* the build in hand, or NULL */
    const CbGpu *gpu;     /* the model that the piece runs on, or NULL */
    gboolean retry_alone; /* for the next step */
} CbAttempt;

/* What a step showed. */
typedef struct {
    CbJudgement judgement;
    gboolean invalid;
    gboolean final;  /* there is no point in another step */
    const char *log; /* the path of one that is stored already, or NULL */
} CbTaken;

/* Notes in the outcome what the build is like, but leaves the verdict to the caller. */
gboolean cb_step_take(CbAttempt *attempt, CbTaken *step, GError **error);

/* The first half of a step alone. The attempt must have no piece yet. */
gboolean cb_step_build(CbAttempt *attempt, GError **error);

/* Whether the attempt's piece can be run here. */
gboolean cb_step_can_run(const CbAttempt *attempt);

/* Shows the piece, and `run` if there was one, to the job's variant. */
void cb_step_observe(const CbAttempt *attempt, const CbProcessResult *run);

#endif
