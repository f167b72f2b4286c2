/* The part of a bug report that needs neither the sources nor the program: one recorded launch. */
#ifndef CUDABISECT_REPRO_LAUNCH_CASE_H
#define CUDABISECT_REPRO_LAUNCH_CASE_H

#include "cudabisect/repro/repro.h"
#include "snapshot.h"

/* Writes its folder into the report's `folder`. `repro` must have its `launch`. */
gboolean cb_launch_case_write(const CbRepro *repro, const char *folder, GError **error);

/* Makes a snapshot of loose sources build only the module of that one of its `sources`, and has its
 * repro.sh run that on the launch. */
void cb_launch_case_narrow(CbSnapshot *snapshot, guint source);

#endif
