/* For a failure in ptxas, the part of a bug report that needs no CUDA C++. */
#ifndef CUDABISECT_EXPLAIN_PTXAS_CASE_H
#define CUDABISECT_EXPLAIN_PTXAS_CASE_H

#include "state.h"

/* Writes kernel.ptx, which holds the guilty kernels alone, and ptxas.sh, which assembles that as
 * each side does. Does nothing for another stage. */
gboolean cb_ptxas_case_write(CbExplainState *state, const char *folder, GError **error);

#endif
