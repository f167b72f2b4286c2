/* Narrows a finding to the source files that need it. */
#ifndef CUDABISECT_BISECT_FILES_H
#define CUDABISECT_BISECT_FILES_H

#include "cudabisect/bisect/bisect.h"

/* Sets `files` and `workaround` of `finding`, by building some files on its passing side and the
 * rest on its failing side. Where that cannot be done, leaves them and sets `why_not` to a sentence
 * that the caller frees. A case of one file costs no build. */
gboolean cb_files_narrow(CbBisect *bisect, CbFinding *finding, char **why_not, GError **error);

/* The same, where the failure is known to go with the kernels of the `guilty` files (char *). */
gboolean cb_files_blame(CbBisect *bisect, CbFinding *finding, GPtrArray *guilty, GError **error);

#endif
