/* Repeats a compiler call of a project's build under a watch of its own, to learn which files this
 * one call reads and writes. The build's record cannot tell: it mixes all calls, and lacks those
 * that the stage cache has answered. */
#ifndef CUDABISECT_REPRO_PROJECT_STEP_H
#define CUDABISECT_REPRO_PROJECT_STEP_H

#include "cudabisect/base/words.h"
#include "cudabisect/bisect/sides.h"
#include "cudabisect/capture/records.h"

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

#endif
