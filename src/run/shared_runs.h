/* The runs that have been made of each program, which other sets that build the same bytes need not
 * repeat. A program is named by a key of the caller's. Any thread may use them. */
#ifndef CUDABISECT_RUN_SHARED_RUNS_H
#define CUDABISECT_RUN_SHARED_RUNS_H

#include "judge.h"

typedef struct {
    CbJudgement judgement;
    gboolean invalid;
    gboolean final;             /* another run would tell nothing new */
    const char *log;            /* the path of a log that is stored already, or NULL */
    double seconds;             /* how long the program ran; 0 if it did not */
    double put_aside_after_s;   /* if it was stopped before its time limit, and not judged; or 0 */
    const char *refused_number; /* as in CbLaunch */
} CbRunResult;

typedef struct CbSharedRuns CbSharedRuns;

CbSharedRuns *cb_shared_runs_new(void);
void cb_shared_runs_free(CbSharedRuns *shared);

/* Gives the first run of `program`, and waits for it if another thread is making it. If this
 * returns FALSE the caller must make that run and add it, even after an error. */
gboolean cb_shared_runs_await_first(CbSharedRuns *shared, const char *program, CbRunResult *result);

/* Gives run number `index` of `program`, counted from 0, if it has been added. */
gboolean cb_shared_runs_get(CbSharedRuns *shared, const char *program, guint index,
                            CbRunResult *result);

/* Keeps `result` as run number `index` of `program`, if that is the next number. So a set that goes
 * through the numbers in order never meets one run twice. */
void cb_shared_runs_add(CbSharedRuns *shared, const char *program, guint index,
                        const CbRunResult *result);

#endif
