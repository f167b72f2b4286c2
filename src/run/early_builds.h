/* Builds that are started before a trial asks for them, so that they go on beside other sets' runs.
 * Any thread may use them. */
#ifndef CUDABISECT_RUN_EARLY_BUILDS_H
#define CUDABISECT_RUN_EARLY_BUILDS_H

#include "resources.h"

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

#endif
