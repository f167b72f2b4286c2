/* Takes samples of the noisy metrics: of one set of options, or of two in turns. */
#ifndef CUDABISECT_RUN_MEASURE_H
#define CUDABISECT_RUN_MEASURE_H

#include "run_once.h"

/* A job for a set that is only measured. It has its own build, and an outcome that nothing else
 * sees. It copies `options`. */
CbJob *cb_spare_job_new(CbCaseRuns *runs, const CbOptions *options);
void cb_spare_job_free(CbJob *job);

/* Owns its arrays. */
typedef struct {
    CbMetricSource source;      /* CB_SOURCE_RUN or CB_SOURCE_BUILD */
    CbJob *job, *reference;     /* `reference` may be NULL */
    const CbFailure *tolerated; /* a run of `reference` that fails in this way is still a sample */

    guint rounds;
    double seconds;                  /* that the samples took, waiting aside */
    GPtrArray *samples, *references; /* tables of numbers; with a `reference`, they are in pairs */

    /* As in CbRunResult, of the newest of the `samples` and of the `references`. */
    const char *refused_in_sample, *refused_in_reference;
} CbMeasurement;

/* Runs are not warmed up here: each job should have been run once. */
CbMeasurement cb_measurement_start(CbMetricSource source, CbJob *job, CbJob *reference);
void cb_measurement_clear(CbMeasurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbMeasurement, cb_measurement_clear)

/* Takes a sample of each side, with nothing else running. A build is timed without the cache. The
 * round adds no samples unless both sides passed; `result` is that of `job`. */
gboolean cb_measurement_add_round(CbMeasurement *measurement, CbRunResult *result, GError **error);

/* Each estimates the metric, or its ratio to the reference's, and returns the number of samples
 * that have it. With fewer than CB_SAMPLES_FEWEST it returns 0. */
guint cb_measurement_value(const CbMeasurement *measurement, const char *metric, CbEstimate *value);
guint cb_measurement_ratio(const CbMeasurement *measurement, const char *metric, CbEstimate *ratio);

/* What the job's kernels use, as cb_resource_usage_read() gives it. That takes a second build,
 * which is never run: ptxas writes its own -v into the program. If there are no numbers, it sets
 * `why_not` to an interned reason. */
GArray *cb_measure_kernels(const CbJob *job, const char **why_not, GError **error);

/* Adds to `cost` the ratio of each metric of a run with `options` to that of a run with `failing`,
 * which may fail with `failure`. */
gboolean cb_measure_cost(CbCaseRuns *runs, const CbOptions *options, const CbOptions *failing,
                         const CbFailure *failure, GHashTable **cost, GError **error);

/* ---- limit_check.c: Measures the metrics of a case, and makes a broken limit the failure of a
 * run. */

typedef struct CbLimitCheck CbLimitCheck;

/* Borrows its arguments. */
CbLimitCheck *cb_limit_check_new(const CbExecutorSettings *settings, const CbCase *c,
                                 CbCaseRuns *runs);
void cb_limit_check_free(CbLimitCheck *check);

/* Makes `options`, whose outcome is `outcome`, the set that relative limits refer to, unless there
 * is one already. A metric that the case cannot have is CB_ERROR_INPUT. */
gboolean cb_limit_check_set_reference(CbLimitCheck *check, const CbOptions *options,
                                      const CbOutcome *outcome, GError **error);

/* Call it on any thread with the `result` of each run, or of a build that is not followed by one.
 * Unless that has failed, a broken limit fails it, and one that the samples cannot decide gives it
 * a reason. The set is measured only if it is not yet marked as `measured`. */
gboolean cb_limit_check_judge(CbLimitCheck *check, CbJob *job, CbRunResult *result, GError **error);

#endif
