/* Judges a program that has no test: each launch is also made with the reference's kernel.
 *
 * It knows only what the driver's hook has seen, and so works however the program was built. */
#ifndef CUDABISECT_RUN_COMPARE_LAUNCHES_H
#define CUDABISECT_RUN_COMPARE_LAUNCHES_H

#include "judge.h"
#include "resources.h"

/* The modules whose kernels a run has launched, in the order of their loading. */
typedef GPtrArray CbLaunchedModules;

/* For an execution whose hook has kept the images. `folder` is that of its build. */
CbLaunchedModules *cb_launched_modules_read(const CbExecution *execution, const char *folder,
                                            const char *cache_dir, GError **error);

/* Whether all of them were launched in the run of `report` too. */
gboolean cb_launched_modules_ran(const CbLaunchedModules *modules, const CbHookReport *report);

/* A plan that compares every launch, for `budget_s` seconds or with 0 for ever. It is NULL if all
 * of `own` are the reference's too, or if none that differs can be compared. `why_not` is set to a
 * clause if some cannot. */
CbHookPlan *cb_launched_modules_plan(const CbLaunchedModules *own,
                                     const CbLaunchedModules *reference, double budget_s,
                                     const char **why_not);

/* A failure if a launch in `report` differs; or else a reason, if some kernel could not be compared
 * at all. Sets `limit` to a clause if one could be only in part. */
CbJudgement cb_launches_judge(const CbHookReport *report, const char **limit);

/* The judgement where a kernel could not be compared, for the clause `why_not`. */
CbJudgement cb_launches_unjudged(const char *why_not);

#endif
