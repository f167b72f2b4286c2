/* Decides whether all that an nvcc call would do is known, so that the cache may stand in for it.
 */
#ifndef CUDABISECT_STAGES_VET_H
#define CUDABISECT_STAGES_VET_H

#include "cudabisect/dryrun.h"

/* Each fails with the reason why not. The first is for options that leave no trace in a dry run. */
gboolean cb_vet_arguments(const char *const *args, GError **error);
gboolean cb_vet_dryrun(const CbDryrun *dryrun, GError **error);

#endif
