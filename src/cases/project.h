/* What `cmake` and `build` cases share: a build of the user's own making, with its compiler calls
 * diverted to the shim. */
#ifndef CUDABISECT_CASES_PROJECT_H
#define CUDABISECT_CASES_PROJECT_H

#include "builder.h"
#include "cudabisect/base/words.h"
#include "tree.h"

/* What is learnt about a project, for all its builds. */
typedef struct {
    GMutex setup; /* held while `tree` or a seed is made, so that others wait for it */
    CbTree *tree;
    GHashTable *seeds;       /* CMake's findings about a toolchain, for cmake.c to fill */
    gboolean writes_sources; /* so CMake cannot be given the user's own tree */

    GMutex lock;         /* guards all below */
    GHashTable *outputs; /* from each file that got options to what it was compiled to */
    gboolean serial;     /* a whole build never had two compilers at work */
} CbProject;

/* The builder owns it. */
CbProject *cb_project_get(CbBuilder *builder, const CbCase *c);
void cb_project_free(CbProject *project);

/* New lists: the sorted keys of `outputs`, and its values for `files`. */
char **cb_project_files(CbProject *project);
char **cb_project_outputs(CbProject *project, const char *const *files);

/* One attempt at one build. */
typedef struct {
    CbBuilder *builder;
    const CbBuildRequest *request;
    CbBuild *build;
    CbProject *project;
    guint jobs;
    char *work;   /* holds all that the build writes */
    char *mirror; /* under `work`: where a copy of the tree goes */
    char *post;   /* under `work`: see orders.h */
    char **env;   /* for all the project's commands */

    /* Set by the kind, and freed with the site. */
    char *sources;        /* the project, or its copy */
    char *root, *root_as; /* as in CbNvccCall */
    char **binary_dirs;   /* as in CbWrapperSettings, or NULL */
} CbSite;

/* Sets `sources`, `root`, `root_as` and the build's `dir`, and runs the project's commands. Returns
 * the result of the last, which is the first that failed. */
typedef CbProcessResult *(*CbMakeFunc)(CbSite *site, GError **error);

/* As CbKind.find_inputs. */
void cb_project_find_inputs(CbFinder *finder, const CbCase *c);

/* All of CbKind.build, given `make`. */
gboolean cb_project_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                          CbMakeFunc make, GError **error);

/* The project's tree, which is surveyed the first time. */
const CbTree *cb_site_tree(CbSite *site, CbNeighbours neighbours, GError **error);

/* Runs a command of the build: as it is, and with its compiler calls diverted. */
CbProcessResult *cb_site_run(const CbSite *site, const char *const *argv, const char *dir,
                             const char *const *more_env, GError **error);
CbProcessResult *cb_site_intercept(CbSite *site, const char *const *argv, const char *dir,
                                   GError **error);

/* Fills in the site's build from `result` and from the receipts of its compiler calls. Sets
 * `killed`, and does no more, where it deserves another attempt; `killed` may be NULL. */
gboolean cb_site_conclude(CbSite *site, const CbProcessResult *result, gboolean *killed,
                          GError **error);

/* Whether `options` make device code that is of no use until it is linked. */
gboolean cb_project_needs_device_link(const CbOptions *options);

/* The case's `run` with its `args`, as a shell command. The caller frees it. */
char *cb_project_run_line(const CbCase *c);

/* The flags among `options`, as a value for NVCC_APPEND_FLAGS. The caller frees it. */
char *cb_project_appended_flags(const CbCase *c, const CbOptions *options);

#endif
