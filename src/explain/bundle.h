/* Writes a folder that holds a whole bug report. */
#ifndef CUDABISECT_EXPLAIN_BUNDLE_H
#define CUDABISECT_EXPLAIN_BUNDLE_H

#include "state.h"

/* The report gets a copy of the folder `reduced`, if that exists. */
gboolean cb_explain_bundle(CbExplainState *state, const char *folder, const char *reduced,
                           GError **error);

#endif
