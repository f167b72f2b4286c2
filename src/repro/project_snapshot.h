/* Makes the snapshot of a project: its guilty sources, the compiler calls that lead from them to
 * what the test runs, and the files that those calls and the test open. */
#ifndef CUDABISECT_REPRO_PROJECT_SNAPSHOT_H
#define CUDABISECT_REPRO_PROJECT_SNAPSHOT_H

#include "snapshot.h"

/* Adds `side` to `snapshot`, from a build of it whose files still exist, and from that build's last
 * run. The failing side must come first, so that the rest of the program is taken from it. */
gboolean cb_project_snapshot_add(CbSnapshot *snapshot, const CbSides *sides, CbSide side,
                                 const CbBuild *build, GError **error);

/* Ends the snapshot, once it has both sides. */
void cb_project_snapshot_finish(CbSnapshot *snapshot);

#endif
