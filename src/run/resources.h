/* What the executor offers to the rest of this folder: its threads, cores, GPUs and recent builds.
 */
#ifndef CUDABISECT_RUN_RESOURCES_H
#define CUDABISECT_RUN_RESOURCES_H

#include "cudabisect/run/executor.h"
#include "devices.h"
#include "judge.h"
#include "recent_builds.h"
#include "short_limit.h"

CbDevices *cb_executor_devices(CbExecutor *executor);
CbRecentBuilds *cb_executor_recent_builds(CbExecutor *executor);

/* Adds `more` to the counts. */
void cb_executor_count(CbExecutor *executor, CbExecutorCounts more);

/* Calls `work` on each of `items` on worker threads, at most `limit` at a time, and waits. */
void cb_executor_for_each(CbExecutor *executor, const GPtrArray *items, guint limit,
                          void (*work)(void *item));

/* Carries out `request` in a new folder. It fills in `folder` and `only_builds`. */
CbBuildFolder *cb_executor_build(CbExecutor *executor, CbBuildRequest request, GError **error);

/* One run of a finished build. */
typedef struct {
    const CbCase *c;
    const CbTrial *trial;
    const CbBuild *build;
    const CbGpu *gpu;     /* the model to run on; NULL for a run without a GPU */
    gboolean alone;       /* no other run may overlap it */
    gboolean retry_alone; /* no build may either, and its time limit is longer */

    /* If not NULL, the run ends at this limit, where that comes before the case's own. */
    const CbShortLimit *short_limit;

    /* If not NULL, the run is a sample: no build or other run may overlap it, and this table gets
     * its time and the numbers that it prints. */
    GHashTable **numbers;

    const CbHookPlan *hook; /* in place of that of the trial's alteration; or NULL */

    /* The results. */
    CbJudgement judgement;
    gboolean overlapped;        /* another run, of any case, went on during it */
    gboolean cut_short;         /* it was ended at the short limit */
    const char *refused_number; /* for a sample: as from cb_judge_read_numbers() */
    CbHookReport *report;       /* the caller frees it, as does the next run; NULL with no hook */
} CbExecution;

/* Waits for the GPU and cores that the run needs, makes it, and judges it. */
CbProcessResult *cb_executor_run(CbExecutor *executor, CbExecution *execution, GError **error);

#endif
