/* A compiler call of a project's build, rewritten to start in a folder of CbProjectFiles. */
#ifndef CUDABISECT_REPRO_PROJECT_STEP_H
#define CUDABISECT_REPRO_PROJECT_STEP_H

#include "cudabisect/capture/records.h"
#include "project_files.h"

/* Owns its lists. All but `argv` hold the absolute paths of the real build. */
typedef struct {
    CbWords *argv;    /* names files by their places; nvcc is just "nvcc" */
    CbWords *sources; /* those that it compiles */
    CbWords *headers; /* those that -include names */
    CbWords *inputs;  /* the user's objects and libraries */
    CbWords *outputs;
    CbWords *include_dirs; /* the user's; they are not in `argv` */
} CbProjectStep;

/* Reads response files, so the build's files must still exist. */
CbProjectStep *cb_project_step_new(const CbProjectFiles *files, const CbCallRecord *record);
void cb_project_step_free(CbProjectStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbProjectStep, cb_project_step_free)

/* The names of the members of a static library; none if it is not one. The caller frees them. */
char **cb_library_members(const char *path);

#endif
