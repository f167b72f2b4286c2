/* Makes the snapshot of a project: its guilty sources, the compiler calls that lead from them to
 * the program, and the objects, libraries and files that those calls and the run need. */
#ifndef CUDABISECT_REPRO_PROJECT_SNAPSHOT_H
#define CUDABISECT_REPRO_PROJECT_SNAPSHOT_H

#include "snapshot.h"

/* Fills in `snapshot`, which has only its empty `files`. It builds each side to do so. */
gboolean cb_project_snapshot_fill(CbSnapshot *snapshot, const CbSides *sides, GError **error);

#endif
