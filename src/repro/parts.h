/* The parts of a bug report that show the failure by themselves. */
#ifndef CUDABISECT_REPRO_PARTS_H
#define CUDABISECT_REPRO_PARTS_H

#include "cudabisect/repro/repro.h"
#include "snapshot.h"

/* ---- script.c: repro.sh, which builds and runs both sides from a snapshot with only nvcc. */

/* Where the script expects the snapshot's files, beside itself. */
#define CB_REPRO_SOURCES "sources"

gboolean cb_script_write_repro(const CbSides *sides, const CbSnapshot *snapshot, const char *folder,
                               GError **error);

/* Writes an executable file. */
gboolean cb_script_write(const char *folder, const char *name, const char *text, GError **error);

/* ---- ptxas_case.c: For a failure in ptxas, the part that needs no CUDA C++. */

/* Writes kernel.ptx, which holds the guilty kernels alone, and ptxas.sh, which assembles that as
 * each side does. `repro` must have its `ptxas`. */
gboolean cb_ptxas_case_write(const CbRepro *repro, const char *folder, GError **error);

/* ---- launch_case.c: One recorded launch, which needs neither the sources nor the program. */

/* Writes its folder into the report's `folder`. `repro` must have its `launch`. */
gboolean cb_launch_case_write(const CbRepro *repro, const char *folder, GError **error);

/* Makes a snapshot of loose sources build only the module of that one of its `sources`, and has its
 * repro.sh run that on the launch. */
void cb_launch_case_narrow(CbSnapshot *snapshot, guint source);

#endif
