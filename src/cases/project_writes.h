/* Keeps what a project's build and test write out of the user's folders. */
#ifndef CUDABISECT_CASES_PROJECT_WRITES_H
#define CUDABISECT_CASES_PROJECT_WRITES_H

#include "project.h"

/* A build may write only to private and temporary folders. A test may also leave results elsewhere,
 * but not in the project or its neighbours. */
CbWatch *cb_project_watch_build(const CbBuilder *builder, const CbCase *c);
CbWatch *cb_project_watch_test(const CbBuilder *builder, const CbBuild *build);

/* Deal with the writes that were stopped in the build, whose command gave `result`, or in its last
 * run. If a fuller copy of the project could take them, later builds get one, and these set
 * `must_repeat`. If not, they fail with CB_ERROR_INPUT. */
gboolean cb_project_check_build_writes(CbProjectBuild *state, const CbProcessResult *result,
                                       GError **error);
gboolean cb_project_check_test_writes(CbBuilder *builder, const CbCase *c, CbBuild *build,
                                      GError **error);

#endif
