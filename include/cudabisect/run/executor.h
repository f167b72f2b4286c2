/* Builds and runs sets of options for a case, and gives their outcomes.
 *
 * The executor shares out the cores and the GPUs. A case runner uses them for one case, and
 * remembers all that was tried. Each is for one thread at a time; several may work at once. */
#ifndef CUDABISECT_RUN_EXECUTOR_H
#define CUDABISECT_RUN_EXECUTOR_H

#include "cudabisect/cases/build.h"
#include "cudabisect/cases/inputs.h"
#include "cudabisect/store/journal.h"
#include "cudabisect/toolchain/gpu.h"

typedef struct CbExecutor CbExecutor;
typedef struct CbCaseRunner CbCaseRunner;

typedef struct {
    guint asked, done; /* trials that needed work */
    guint failed;      /* of those done */
    guint builds, runs;
} CbExecutorCounts;

typedef struct {
    guint jobs;
    const char *nvcc, *cache_dir, *out_dir; /* as in CbBuilderSettings */
    const CbGpus *gpus;                     /* borrowed */
    CbJournal *journal;                     /* borrowed */
    gboolean build_only;                    /* a set that builds passes */

    /* cb_builder_build() if NULL. Unit tests give a fake. */
    CbBuild *(*build)(CbBuilder *builder, const CbBuildRequest *request, GError **error);
} CbExecutorSettings;

/* How an experiment's runs depart from the case's own. It is plain data: trials whose options, plan
 * and alteration are equal are one set. One with no departures is still a set apart from the case's
 * own. Without `c`, it shares the build of other trials with the same options and plan. */
typedef struct {
    const CbCase *c; /* a copy of the case to build in its place, without the cache; or NULL */
    const char *dir; /* the folder to run the program in, if not its usual one; or NULL */
    const char *const *wrapper; /* a command to run the program under; or NULL */
    const char *const *env;     /* more environment for the run alone; or NULL */
    double timeout_factor;      /* stretches the limit for a run; 0 leaves it */
    gboolean keeps_output;
} CbAlteration;

typedef struct {
    char *log, *nvcc_output; /* as in CbBuild */
    GPtrArray *runs;         /* CbProcessResult */
} CbOutput;

typedef struct {
    const CbOptions *options;
    const CbBuildPlan *plan;        /* or NULL */
    const CbAlteration *alteration; /* or NULL */
    const CbFailure *until;         /* stop short of `runs` once this is seen; or NULL */
    guint runs;                     /* wanted in all, earlier ones included; 0 only looks it up */
    gboolean build_only;            /* see whether it builds; a set that does stays pending */
    gboolean no_cache;       /* make at least one more run, of a build made without the cache */
    gboolean retry_alone;    /* make one more run, alone, with three times the time limit */
    gboolean no_image_fails; /* the user called it bad, so even "no kernel image" is a failure */
    gboolean confirms;       /* progress calls it a confirmation */
    gboolean keeps_build;    /* leave its files in place */

    /* If its first run takes far longer than all of the case's that finished, end it, and leave the
     * set skipped and `put_aside`. A later trial without this gives it the full time limit. */
    gboolean may_put_aside;

    /* The answers. They last as long as the runner, or until a later trial of the same set. */
    const CbOutcome *outcome;
    const CbOutput *output; /* if the alteration keeps it */
    const CbBuild *build;   /* with `keeps_build` */
} CbTrial;

/* Needs cb_shutdown_prepare(). */
CbExecutor *cb_executor_new(const CbExecutorSettings *settings, GError **error);
void cb_executor_free(CbExecutor *executor);

CbBuilder *cb_executor_builder(CbExecutor *executor);
const CbExecutorSettings *cb_executor_settings(const CbExecutor *executor);
CbExecutorCounts cb_executor_counts(CbExecutor *executor);

/* Counts trials as asked ahead of time; take them off again just before asking. */
void cb_executor_expect(CbExecutor *executor, int trials);

/* Calls off all work because of `error`, unless an earlier error has. The second fails with the
 * first such error, if there is one. */
void cb_executor_abandon(CbExecutor *executor, const GError *error);
gboolean cb_executor_check(CbExecutor *executor, GError **error);

/* Borrows `c`, which the journal must have, and its `inputs`. It runs on the GPUs of the same model
 * as `gpu`, which is NULL if there is none. */
CbCaseRunner *cb_runner_new(CbExecutor *executor, const CbCase *c, CbInputs *inputs,
                            const CbGpu *gpu);
void cb_runner_free(CbCaseRunner *runner);

CbExecutor *cb_runner_executor(const CbCaseRunner *runner);
const CbCase *cb_runner_case(const CbCaseRunner *runner);
const CbGpu *cb_runner_gpu(const CbCaseRunner *runner);

/* Works on the trials in parallel, and returns when all of it is done. Outcomes are in the journal
 * by then, but for those with a plan or an alteration, which are not the case's own. FALSE means
 * that nothing more can be trusted: a dead GPU, a full disk, an interrupt. */
gboolean cb_runner_try(CbCaseRunner *runner, CbTrial *trials, guint n_trials, GError **error);

/* Starts to build `options`, and returns at once: a trial with no plan is about to need that build.
 * `no_cache` is as in CbTrial. No outcome changes. It does nothing with only one job. */
void cb_runner_build_early(CbCaseRunner *runner, const CbOptions *options, gboolean no_cache);

/* Takes over the outcomes of an earlier part of this run. Call it before anything is tried. */
void cb_runner_resume(CbCaseRunner *runner, const CbRunCase *earlier);

/* Makes `options` the set that relative limits refer to; until then no limit is checked.
 *
 * Where the case compares output, builds `options` twice, runs it a few times, and makes its output
 * the one that all others are compared with. Until then, and if it fails, nothing is compared. */
gboolean cb_runner_set_reference(CbCaseRunner *runner, const CbOptions *options, GError **error);

/* Runs `options` and `failing` in turns, and adds to the table `cost` the ratios of their times and
 * printed numbers. A run of `failing` may end in `failure`. No outcome changes. */
gboolean cb_runner_measure_cost(CbCaseRunner *runner, const CbOptions *options,
                                const CbOptions *failing, const CbFailure *failure,
                                GHashTable **cost, GError **error);

/* How the reference has differed from itself, or NULL. Output that differs is then not judged. */
const char *cb_runner_instability(const CbCaseRunner *runner);

/* Whether runs of one set have failed in more than one way, as those of a race may. The kind of
 * failure then cannot tell one bug from another. */
gboolean cb_runner_fails_variously(const CbCaseRunner *runner);

/* Whether any set, even an experiment's, has passed in some runs and shown `failure` in others. */
gboolean cb_runner_is_flaky(const CbCaseRunner *runner, const CbFailure *failure);

/* Whether a build from the cache has behaved otherwise than plain nvcc's. From then on every build
 * is plain, and a set that was judged from the cache is tried anew when it is next asked for. */
gboolean cb_runner_distrusts_cache(const CbCaseRunner *runner);

/* How many outcomes of its own the case has. */
guint cb_runner_count(const CbCaseRunner *runner);

/* The options of the case's own outcome `id`, as a new list; and that outcome. */
CbOptions *cb_runner_options(const CbCaseRunner *runner, guint id);
const CbOutcome *cb_runner_outcome(const CbCaseRunner *runner, guint id);

#endif
