/* Puts the builds and runs of a case under a watch, and deals with what they have written. */
#ifndef CUDABISECT_CASES_WATCHING_H
#define CUDABISECT_CASES_WATCHING_H

#include "cudabisect/cases/build.h"

/* A watch with `rule`, under which the tool's own cache can be written. */
CbWatch *cb_builder_new_watch(const CbBuilder *builder, CbWriteRule rule);

/* Has the runs of `build` made under `watch`, which it takes. Call it once `env` is final. */
gboolean cb_build_watch_runs(const CbBuilder *builder, CbBuild *build, CbWatch *watch,
                             GError **error);

/* Puts back the compiled code that `record` has left outside the private folders. Returns the paths
 * of that code, or NULL on an error. `dir` is where the command started. */
CbWords *cb_build_put_back(const CbFileRecord *record, const char *dir, GError **error);

/* The first write of `record` that was stopped, or NULL. */
const char *cb_build_stopped_write(const CbFileRecord *record);

#endif
