/* Measures the metrics of a case, and makes a broken limit the failure of a run. */
#ifndef CUDABISECT_RUN_LIMIT_CHECK_H
#define CUDABISECT_RUN_LIMIT_CHECK_H

#include "run_once.h"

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
