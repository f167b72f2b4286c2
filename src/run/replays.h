/* Makes the replays of one case, on a GPU that it takes from the executor's. */
#ifndef CUDABISECT_RUN_REPLAYS_H
#define CUDABISECT_RUN_REPLAYS_H

#include "cudabisect/replay/replayer.h"
#include "resources.h"

/* Starts with the first two fields. */
typedef struct {
    CbExecutor *executor;
    const CbGpu *model;
    const CbGpu *gpu;  /* that it holds, or NULL */
    CbReplayer *ready; /* or NULL */
    char *recording;   /* the path of that one's */
} CbReplays;

/* These are cb_runner_replay() and cb_runner_stop_replays(). */
gboolean cb_replays_run(CbReplays *replays, CbReplayTrial *trials, guint n_trials, GError **error);
void cb_replays_stop(CbReplays *replays);

#endif
