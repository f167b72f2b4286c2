/* What `cmake` and `build` cases share: running the user's own build, with its compiler calls
 * sent to the compiler wrapper. */
#ifndef CUDABISECT_CASES_PROJECT_H
#define CUDABISECT_CASES_PROJECT_H

#include "builder.h"
#include "cudabisect/base/words.h"
#include "recorded_flags.h"
#include "tree.h"

/* What all the builds of one project share. */
typedef struct {
    GMutex setup;           /* guards the next three, and is held while they are filled in */
    GPtrArray *trees;       /* CbTree; the last is the newest, and builds may borrow the others */
    CbWords *written;       /* what it is known to write outside its private folder */
    GHashTable *detections; /* for each toolchain, a folder that CMake has configured */

    GMutex lock;          /* guards all below */
    GHashTable *outputs;  /* from each file that got options to what it was compiled to */
    GHashTable *recorded; /* CbRecordedFlags, by the cb_options_key() of a build with no plan */
    gboolean serial;      /* its build runs one compiler at a time, so it needs only one core */
} CbProject;

CbProject *cb_project_of(CbBuilder *builder, const CbCase *c);
void cb_project_free(CbProject *project);

/* As CbKind.list_sources: those that have been compiled so far, sorted. */
char **cb_project_files(CbBuilder *builder, const CbCase *c);

/* Takes `flags`, for cb_builder_recorded_flags(). Those of the first build with no plan count. */
void cb_project_keep_flags(CbBuilder *builder, const CbBuildRequest *request,
                           CbRecordedFlags *flags);

/* A new list of what each of the request's `files` is compiled to; "" where that is not known. */
char **cb_project_outputs(const CbWorkaround *request);

/* As CbKind.workaround, in workaround.c. */
char *cb_workaround_for_make(const CbWorkaround *request);
char *cb_workaround_for_cmake(const CbWorkaround *request);

/* The state of one build of a project. */
typedef struct {
    CbBuilder *builder;
    const CbBuildRequest *request;
    CbBuild *build;
    CbProject *project;
    guint jobs;
    char *capture_dir;          /* under the build's `work`: see capture/records.h */
    char **env;                 /* for all the project's commands */
    CbWatch *watch;             /* over them all */
    CbOptions *wrapper_options; /* the options, as the compiler wrapper is given them */

    /* Set by the kind, and freed when the build ends. */
    char *root, *root_as; /* as in CbNvccCall */
    char **binary_dirs;   /* as in CbWrapperSettings, or NULL */

    /* Changes options, in place, on their way to the compiler wrapper; or NULL. */
    void (*adapt_options)(const CbBuildRequest *request, CbOptions *options);
} CbProjectBuild;

/* Sets `root`, `root_as` and the build's `sources` and `dir`, and runs the project's commands.
 * Returns the result of the last, which is the first that failed. */
typedef CbProcessResult *(*CbMakeFunc)(CbProjectBuild *state, GError **error);

/* All of CbKind.build, given `make`. */
gboolean cb_project_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                          CbMakeFunc make, GError **error);

/* As CbKind.read_run. */
gboolean cb_project_read_run(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                             const CbProcessResult *run, gboolean failed, GError **error);

/* The project's newest tree. It is scanned the first time, and again if `written` is not NULL and
 * would be written outside a copy. */
const CbTree *cb_project_tree(CbBuilder *builder, const CbCase *c, const char *written,
                              GError **error);

/* Runs a command of the build: as it is, and with its compiler calls sent to the wrapper. */
CbProcessResult *cb_project_run(const CbProjectBuild *state, const char *const *argv,
                                const char *dir, GError **error);
CbProcessResult *cb_project_run_captured(CbProjectBuild *state, const char *const *argv,
                                         const char *dir, GError **error);

/* Whether `options` make device code that is of no use until it is linked. */
gboolean cb_project_needs_device_link(const CbOptions *options);

/* As cb_build_command() and cb_build_run_command(), in cell_command.c. */
char *cb_project_command(const CbCase *c, const CbOptions *options, const char *nvcc);
char *cb_project_run_command(const CbCase *c, const CbOptions *options, const char *nvcc);

/* The flags among `options`, as a value for NVCC_APPEND_FLAGS. The caller frees it. */
char *cb_project_appended_flags(const CbCase *c, const CbOptions *options);

#endif
