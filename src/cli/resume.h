/* Whether a stored run may be continued: only if it is still the same experiment.
 *
 * Refusals are CB_ERROR_INPUT, and name what changed. */
#ifndef CUDABISECT_CLI_RESUME_H
#define CUDABISECT_CLI_RESUME_H

#include "cudabisect/cases/inputs.h"
#include "cudabisect/model/case.h"
#include "cudabisect/store/stored_run.h"

/* Sets the `selection` of a search's header from its command line. With `resume`, sets `folder` to
 * the newest unfinished run that had the same, if there is one, and makes that the latest. */
gboolean cb_resume_search(char **argv, const char *out_dir, gboolean resume, CbRunHeader *header,
                          char **folder, GError **error);

/* What either header lacks is not compared: the host that submits to Slurm knows no toolkit. */
gboolean cb_resume_check_header(const CbRun *earlier, const CbRunHeader *now, GError **error);

/* `inputs` takes on the files that `earlier` has learnt. `digests` are the named inputs, as in
 * CbRunCase. A host that only submits the work gives NULL, and compares the files that it finds. */
gboolean cb_resume_check_inputs(const CbRun *earlier, const CbCase *c, CbInputs *inputs,
                                GHashTable *digests, GError **error);

#endif
