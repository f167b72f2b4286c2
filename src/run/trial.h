/* The inside of the lab, for the files of this folder. */
#ifndef CUDABISECT_RUN_TRIAL_H
#define CUDABISECT_RUN_TRIAL_H

#include "cudabisect/run/executor.h"
#include "devices.h"
#include "judge.h"
#include "recent_builds.h"

struct CbExecutor {
    CbExecutorSettings settings;
    CbSlots *cores;
    CbSlots *run_slots; /* a run holds one; a run that must be alone holds all */
    CbBuilder *builder;
    CbDevices *devices;
    CbRack *rack;
    GThreadPool *workers;                   /* of CbJob */
    gint asked, done, failed, builds, runs; /* atomic */
    gint runs_started, runs_ended;          /* atomic */
    GError *failure;                        /* atomic; set once */
};

/* One set of options of one subject, with the plan or variant if there is one. */
typedef struct {
    CbOutcome *outcome;
    struct CbJob *job;            /* while it is in a batch */
    const CbFailure *fails_alone; /* how it has failed with no other run beside it */
    guint own : 1;                /* neither plan nor variant, so it is in the journal */
    guint staged : 1;             /* its runs so far were of a build from the cache */
    guint rebuilt : 1;            /* it has been built afresh; later builds are plain too */
    guint broken : 1;             /* its last build failed */
} CbLedgerEntry;

struct CbCaseRunner {
    CbExecutor *executor;
    const CbCase *c;
    CbInputs *inputs;
    const CbGpu *gpu;
    GHashTable *entries; /* key to CbLedgerEntry */
    GPtrArray *own;      /* CbLedgerEntry, by the id of its outcome */
    CbSlots *turn;       /* one slot, for runs that must not overlap */
    CbSlots *recheck;    /* one slot, for seeing whether a failure stays when its run is alone */

    GMutex lock; /* for the rest, which workers share */
    GCond shared_run_done;
    GHashTable *shared_runs; /* program and environment to its first run; see step.c */
    const CbLedgerEntry *reference;
    GString *reference_output;
    char *reference_folder; /* of the build that printed it */
    const char *instability;
    gint no_image_fails, distrusts_cache, fails_variously, runs_alone; /* atomic */
};

/* The work that a batch asks for on one entry. */
typedef struct CbJob {
    CbCaseRunner *runner;
    CbLedgerEntry *entry;
    CbTrial trial;
    GAsyncQueue *finished; /* the job is pushed here when it is done */
} CbJob;

/* Whether `trial` asks for more than is known of `entry`. */
gboolean cb_attempt_needed(const CbCaseRunner *runner, const CbLedgerEntry *entry,
                           const CbTrial *trial);

/* Builds and runs until the job is satisfied, and keeps the journal up to date. */
gboolean cb_attempt_make(CbJob *job, GError **error);

/* One run of a finished build. */
typedef struct {
    const CbWorkpiece *piece;
    const CbGpu *gpu;     /* the model to run on; NULL for a run without a GPU */
    gboolean alone;       /* no other run may overlap it */
    gboolean retry_alone; /* no build may either, and it has three times the time limit */

    /* What came of it. */
    CbJudgement judgement;
    gboolean overlapped; /* another run, of any case, went on during it */
} CbLaunch;

/* Runs it when its turn comes, and judges it. */
CbProcessResult *cb_launch(const CbJob *job, CbLaunch *launch, GError **error);

#endif
