/* For a failure in ptxas, the part of a bug report that needs no CUDA C++. */
#ifndef CUDABISECT_REPRO_PTXAS_CASE_H
#define CUDABISECT_REPRO_PTXAS_CASE_H

#include "cudabisect/repro/repro.h"

/* Writes kernel.ptx, which holds the guilty kernels alone, and ptxas.sh, which assembles that as
 * each side does. `repro` must have its `ptxas`. */
gboolean cb_ptxas_case_write(const CbRepro *repro, const char *folder, GError **error);

#endif
