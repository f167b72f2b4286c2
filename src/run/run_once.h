/* Builds one set of options if need be, and runs it once. */
#ifndef CUDABISECT_RUN_RUN_ONCE_H
#define CUDABISECT_RUN_RUN_ONCE_H

#include "judge.h"
#include "resources.h"
#include "steady_output.h"

/* ---- shared_runs.c: The runs that have been made of each program, which other sets that build the
 * same bytes need not repeat. A program is named by a key of the caller's. Any thread may use them.
 */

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

/* ---- early_builds.c: Builds that are started before a trial asks for them, so that they go on
 * beside other sets' runs. Any thread may use them. */

typedef struct CbEarlyBuilds CbEarlyBuilds;

/* Borrows both arguments. Freeing waits for the builds, and removes those that nobody took. */
CbEarlyBuilds *cb_early_builds_new(CbExecutor *executor, const CbCase *c);
void cb_early_builds_free(CbEarlyBuilds *early);

/* Starts a build with `options`, unless one has been started or asked for already. `plain` is as in
 * CbBuildRequest. */
void cb_early_builds_start(CbEarlyBuilds *early, const CbOptions *options, gboolean plain);

/* Waits for that build and hands it over. NULL if none was started, or if it met an error: the
 * caller's own build will then meet and report the same. */
CbBuildFolder *cb_early_builds_take(CbEarlyBuilds *early, const CbOptions *options, gboolean plain);

/* ---- case_runs.c: What the runs of one case share, and how they keep out of each other's way. */

/* The output that all runs of a case are compared with. Its set is run before all others. */
typedef struct {
    const CbOutcome *outcome; /* of the set that prints it; NULL until that is chosen */
    GArray *results;          /* its output and files; NULL until that set has passed */
    char *folder;             /* of the build that printed it */
    GPtrArray *modules;       /* those that it launched, if launches are compared; or NULL */
    const char *instability;  /* as cb_runner_instability() returns it; atomic */
    guint order_checks;       /* runs made to see whether its order varies; under `order_lock` */
} CbReference;

/* What the runs of one case share. Any thread may use it. */
typedef struct {
    CbExecutor *executor;
    const CbExecutorSettings *settings;
    const CbCase *c;
    CbInputs *inputs;
    const CbGpu *gpu;
    CbReference *reference;
    CbSlots *run_lock;               /* held by each run of a case that is not `parallel` */
    CbSlots *recheck_lock;           /* held while a failure is repeated alone */
    CbSlots *order_lock;             /* held while the order of the reference's lines is checked */
    gint no_image_fails, runs_alone; /* atomic */

    CbEarlyBuilds *early_builds;
    CbSharedRuns *shared_runs; /* by a program and its environment */
    CbTimeLimits *time_limits;
    gint first_build_ms; /* atomic; 0 until one has been made */

    /* What runs have shown about the program. */
    gint corrections;           /* how often, that earlier ones may have been misjudged; atomic */
    gint has_order_note;        /* the user has been told that its lines change places; atomic */
    GHashTable *usual_lines;    /* as in CbJudgeExtras; atomic */
    const char *written_file;   /* as cb_runner_written_file() returns it; atomic */
    CbNanLabels *labels;        /* NULL unless cb_runner_read_output() applies */
    gboolean has_unread_passes; /* some were resumed; guarded by the lock of `labels` */
} CbCaseRuns;

/* Borrows all its arguments, which are as for cb_runner_new(). */
CbCaseRuns *cb_case_runs_new(CbExecutor *executor, const CbCase *c, CbInputs *inputs,
                             const CbGpu *gpu, CbReference *reference);
void cb_case_runs_free(CbCaseRuns *runs);

/* As cb_runner_share(). */
guint cb_case_runs_share(const CbCaseRuns *runs, double seconds);

/* What the runs of a set have shown about the order of its lines. */
typedef enum {
    CB_ORDER_UNKNOWN,
    CB_ORDER_USUAL, /* a run has had the reference's, so another order may be chance */
    CB_ORDER_OWN,   /* several have had another and the reference none, so that is a failure */
} CbLineOrder;

/* One set of options, with its plan and alteration. */
typedef struct {
    CbOutcome *outcome;
    CbOutput *output;             /* or NULL */
    CbSteadyOutput *steady;       /* of its passing runs, if they are read; or NULL */
    CbBuildFolder *kept;          /* its latest build, if a trial keeps that; or NULL */
    const CbFailure *fails_alone; /* how it has failed with no other run beside it, or NULL */
    CbJudgement by_limits;        /* what the limits of the case say of it, once it is `measured` */
    gint corrections;             /* those of the case, when its first run started */
    char *saved_in;               /* as from cb_saved_set_folder(), if it is not `own`; or NULL */
    CbLineOrder order;
    guint n_reordered;      /* of its runs */
    guint is_reference : 1; /* it has the options whose output all others are compared with */
    guint restored : 1;     /* its runs were made by an earlier part of this run */
    guint measured : 1;
    guint is_good : 1; /* as cb_runner_expect_pass() says */
    guint has_nan : 1; /* a run that passed may have printed NaN */
    guint own : 1;     /* it has neither plan nor alteration, so it is in the journal */
    guint cached : 1;  /* its runs so far were of a build from the cache */
    guint rebuilt : 1; /* it has been built without the cache, as it will be from now */
    guint build_failed : 1;
} CbSet;

/* The work that one thread does on one set. */
typedef struct {
    CbCaseRuns *runs;
    CbSet *set;
    CbTrial trial;         /* its `retry_alone` holds for the next build and run */
    gboolean no_cache;     /* for the next build, even if the set has not been rebuilt */
    CbBuildFolder *folder; /* the set's build, or NULL */
    GHashTable **numbers;  /* as in CbExecution, for the next run; or NULL */
} CbJob;

/* Whether a correction may have changed what the runs of `set` mean. One that a finding rests on
 * has had too many runs for that, unless it failed for the order of its lines. */
gboolean cb_case_runs_misjudged(const CbCaseRuns *runs, const CbSet *set);

/* Whether the job's set is the one that all others are compared with. */
gboolean cb_job_is_reference(const CbJob *job);

/* Runs the job's build, and puts back what the run has left behind before the next run of the case
 * can meet it. It fills in the `build` of `execution`. Unless `files` is NULL, it gets the GBytes
 * of each file that the case compares, or NULL for one that the run did not write. */
CbProcessResult *cb_job_execute(const CbJob *job, CbExecution *execution, GPtrArray *files,
                                GError **error);

/* The part of its program's path that is new with each build, such as "/cell-Xy12Ab". */
char *cb_job_private_folder(const CbJob *job);

/* The last file that its last run wrote below the folder that it started in, and that may hold
 * results; or NULL. The name is interned. */
const char *cb_job_find_written_file(const CbJob *job);

/* Keeps what later runs and the answer need to know of a run that has passed. */
void cb_job_note_pass(const CbJob *job, const CbProcessResult *process);

/* ---- saved_sets.c: Keeps the runs of experiments in the run's folder, so that --resume need not
 * repeat them. A set that cannot be saved or restored is only run again. */

/* The folder for the set of `trial`, or NULL if it is not to be saved. `key` stands for all of the
 * trial but its plan. The caller frees it. */
char *cb_saved_set_folder(const CbCaseRuns *runs, const CbTrial *trial, const char *key);

/* The sets of partial builds also need the list of the sources that were launched. */
void cb_saved_sets_keep_launched(const CbCaseRuns *runs);

void cb_saved_set_store(const CbSet *set);

/* Gives a new set the outcome and output that were saved for it, if any were. */
gboolean cb_saved_set_restore(CbSet *set);

/* ---- line_order.c */

/* Takes `process`, whose `execution` failed only for the order of its lines, and returns the run
 * that counts. */
CbProcessResult *cb_job_check_order(CbJob *job, CbExecution *execution, CbProcessResult *process,
                                    GError **error);

/* ---- run_once.c */

/* Gives the job a build, unless it has one. Fills in what the outcome says of the build. */
gboolean cb_job_build(CbJob *job, GError **error);

/* Makes a build of the job's case that is not its own, and removes its files at once. It fills in
 * the case and the folder of `request`. */
CbBuild *cb_job_build_aside(const CbJob *job, CbBuildRequest request, GError **error);

/* Whether the job's build can be run here. */
gboolean cb_job_can_run(const CbJob *job);

/* Makes `execution` once more, with no other run beside it. */
CbProcessResult *cb_job_run_again_alone(CbJob *job, CbExecution *execution, GError **error);

/* Builds, and runs if it can. Leaves the outcome's verdict and counts to the caller. */
gboolean cb_job_run_once(CbJob *job, CbRunResult *result, GError **error);

#endif
