/* Shrinks the sources with C-Vise, for as long as the two sides go on differing. */
#ifndef CUDABISECT_EXPLAIN_REDUCE_H
#define CUDABISECT_EXPLAIN_REDUCE_H

#include "state.h"

/* Puts the smaller sources into the new folder `folder`. `timeout_s` is 0 for no limit. */
gboolean cb_explain_reduce(CbExplainState *state, const char *folder, double timeout_s,
                           GError **error);

#endif
