/* What `cmake` and `build` cases share: running the user's own build, with its compiler calls
 * sent to the compiler wrapper. */
#ifndef CUDABISECT_CASES_PROJECT_H
#define CUDABISECT_CASES_PROJECT_H

#include "builder.h"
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
    gint n_files;         /* atomic; how many a whole build is expected to compile, or 0 */
} CbProject;

void cb_project_free(CbProject *project);

/* As CbKind.list_sources: those that have been compiled so far, sorted. */
char **cb_project_files(CbBuilder *builder, const CbCase *c);

/* Takes `flags`, for cb_builder_recorded_flags(). Those of the first build with no plan count. */
void cb_project_keep_flags(CbBuilder *builder, const CbBuildRequest *request,
                           CbRecordedFlags *flags);

/* A new list of what each of the request's `files` is compiled to; "" where that is not known. */
char **cb_project_outputs(const CbWorkaround *request);

/* As CbKind.workaround, in workaround.c. */
char *cb_workaround_in_words(const CbWorkaround *request);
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
    char **binary_dirs; /* as in CbWrapperSettings, or NULL */

    /* Changes options, in place, on their way to the compiler wrapper; or NULL. */
    void (*adapt_options)(const CbBuildRequest *request, CbOptions *options);
} CbProjectBuild;

/* Sets the build's `root`, `root_as`, `sources` and `dir`, and runs the project's commands.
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

/* Sets the build's `targets` and `machine_code` to those of a call of nvcc that got `options`. */
void cb_project_read_targets(CbBuild *build, const CbCallRecord *call, const CbOptions *options);

/* ---- project_base.c */

/* Fills in a partial build but for how it is run; or sets `must_repeat`, if it has to be whole. */
gboolean cb_project_build_partial(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                                  GError **error);

/* ---- project_writes.c: Keeps what a project's build and test write out of the user's folders. */

/* A build may write only to private and temporary folders. A test may also leave results elsewhere,
 * but not in the project or its neighbours. */
CbWatch *cb_project_watch_build(const CbBuilder *builder, const CbCase *c);
CbWatch *cb_project_watch_test(const CbBuilder *builder, const CbBuild *build);

/* Whether a write has been stopped so far, for which the build will be repeated or refused. */
gboolean cb_project_has_missed_write(const CbProjectBuild *state);

/* Deal with the writes that were stopped in the build, whose command gave `result`, or in its last
 * run. If a fuller copy of the project could take them, later builds get one, and these set
 * `must_repeat`. If not, they fail with CB_ERROR_INPUT. */
gboolean cb_project_check_build_writes(CbProjectBuild *state, const CbProcessResult *result,
                                       GError **error);
gboolean cb_project_check_test_writes(CbBuilder *builder, const CbCase *c, CbBuild *build,
                                      GError **error);

/* ---- recorded_flags.c: Gathers the flags of a build's call records. */

/* `records` are CbCallRecord, of a build whose compiler wrapper had `options`. */
CbRecordedFlags *cb_recorded_flags_new(const GPtrArray *records, const CbOptions *options);
void cb_recorded_flags_free(CbRecordedFlags *flags);

/* ---- blame.c: Finds the compiler call that made a project's build fail. */

/* The call of nvcc among `records` that is to blame for the build's `result`, or NULL. A build may
 * try calls that it can do without. If the error that stopped it came after those, `whole`, which
 * is the diagnosis of `result`, is made to describe that error alone. */
const CbCallRecord *cb_blame_find(const GPtrArray *records, const CbProcessResult *result,
                                  CbDiagnosis *whole);

/* Whether any of `records` is a call of clang that compiles CUDA. */
gboolean cb_blame_clang(const GPtrArray *records);

/* ---- products.c: The libraries that a project's build makes, and the user's own earlier copies of
 * them. */

/* The loader prefers $LD_LIBRARY_PATH to a program's own run path. Where that has a library of the
 * same name as a CUDA library that was just built, this puts the new one's folder first. */
void cb_products_prefer_libraries(CbBuild *build);

/* ---- build_files.c: Finds where a project's build files spell a flag. */

/* As cb_builder_find_flag(). The files are read as text, so a line that is listed may be one that
 * the build passes over, and a flag that is put together from parts is not found. */
char **cb_build_files_find_flag(const CbTree *tree, const CbOption *flag);

/* ---- copy_check.c: Tells whether a project's build failed only because it ran in a copy. */

/* Fails with CB_ERROR_INPUT if a build under `copy_root` missed a file that the user has and the
 * copy lacks, judging by its `log` and its `records` (CbCallRecord). */
gboolean cb_copy_check(const CbTree *tree, const char *copy_root, const char *log,
                       const GPtrArray *records, GError **error);

#endif
