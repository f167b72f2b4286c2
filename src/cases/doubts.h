/* Finds, in the files that a build or a run has used, the signs that the options did not reach the
 * code that ran. Each function returns the reason, which the caller frees, or NULL. */
#ifndef CUDABISECT_CASES_DOUBTS_H
#define CUDABISECT_CASES_DOUBTS_H

#include "cudabisect/cases/build.h"

/* A project's build has made code where it could not be watched, or has used an old product of the
 * user's. */
char *cb_doubt_of_project_build(const CbBuild *build);

/* Its test has used an old product of the user's, or nothing that was built. */
char *cb_doubt_of_project_test(const CbCase *c, const CbBuild *build);

/* The last run of a script or a command, which gave `run`, has used GPU code or an object that was
 * there before and is no installed library's, or has started programs where they could not be
 * watched. */
char *cb_doubt_of_run(const CbCase *c, const CbBuild *build, const CbProcessResult *run);

#endif
