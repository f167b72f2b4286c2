/* Makes the snapshot of a project: its guilty sources, the compiler calls that lead from them to
 * what the test runs, and the files that those calls and the test open. */
#ifndef CUDABISECT_REPRO_PROJECT_SNAPSHOT_H
#define CUDABISECT_REPRO_PROJECT_SNAPSHOT_H

#include "cudabisect/capture/records.h"
#include "snapshot.h"

/* ---- project_step.c: Repeats a compiler call of a project's build under a watch of its own, to
 * learn which files this one call reads and writes. The build's record cannot tell: it mixes all
 * calls, and lacks those that the stage cache has answered. */

typedef struct {
    const CbCallRecord *call; /* borrowed */
    CbWords *argv;            /* with the words of each response file in its place */
    CbFileRecord *record;
} CbProjectStep;

/* The files of the build that `side` has made must still exist. */
CbProjectStep *cb_project_step_repeat(const CbSides *sides, CbSide side, const CbCallRecord *call,
                                      GError **error);
void cb_project_step_free(CbProjectStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbProjectStep, cb_project_step_free)

/* ---- project_snapshot.c */

/* Adds `side` to `snapshot`, from a build of it whose files still exist, and from that build's last
 * run. The failing side must come first, so that the rest of the program is taken from it. */
gboolean cb_project_snapshot_add(CbSnapshot *snapshot, const CbSides *sides, CbSide side,
                                 const CbBuild *build, GError **error);

/* Ends the snapshot, once it has both sides. */
void cb_project_snapshot_finish(CbSnapshot *snapshot);

#endif
