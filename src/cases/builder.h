/* The interface between the builder and the kinds of case. kinds.c calls each kind through its
 * CbKind; the helpers that the kinds call are in build.c. */
#ifndef CUDABISECT_CASES_BUILDER_H
#define CUDABISECT_CASES_BUILDER_H

#include "cudabisect/cases/build.h"
#include "flag_check.h"

struct CbBuilder {
    CbSlots *slots;
    char *nvcc, *cache_dir, *out_dir;
    char *scratch; /* for what outlives one build */
    CbCompiler *compiler;
    CbFlagCheck *flag_check;

    GMutex lock;             /* guards the three tables */
    GHashTable *projects;    /* CbProject, by its case's name */
    GHashTable *commands;    /* see command.h */
    GHashTable *reaches;     /* see reach.h */
    int n_projects_building; /* atomic */
};

/* What a workaround is to do: build `files` with `passing`, where the rest has `failing`. */
typedef struct {
    CbBuilder *builder;
    const CbCase *c;
    const CbOptions *passing, *failing;
    const char *const *files;
} CbWorkaround;

typedef struct {
    CbCaseTraits traits;

    /* Fills in `build`, which comes as done, with its toolkit and its environment options. */
    gboolean (*build)(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                      GError **error);

    /* As cb_build_command(), where `nvcc` is the compiler that was asked for, or NULL. */
    char *(*command)(const CbCase *c, const CbOptions *options, const char *nvcc);

    /* These may be NULL: cb_build_run_command(), cb_builder_files(), cb_builder_workaround(). */
    char *(*run_command)(const CbCase *c, const CbOptions *options);
    char **(*list_sources)(CbBuilder *builder, const CbCase *c);
    char *(*workaround)(const CbWorkaround *request);

    /* So may these: cb_builder_takes() for one option, and cb_builder_read_run(). */
    gboolean (*takes)(CbBuilder *builder, const CbCase *c, const CbOption *option);
    gboolean (*read_run)(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                         const CbProcessResult *run, gboolean failed, GError **error);

    /* And this, which says whether the run is to be made again with a new build. */
    gboolean (*must_repeat)(CbBuilder *builder, const CbCase *c, const CbBuild *build);

    /* And this, for a run in which a write was stopped. Without it, that is always an error. */
    gboolean (*check_writes)(CbBuilder *builder, const CbCase *c, CbBuild *build, GError **error);
} CbKind;

extern const CbKind cb_kind_sources, cb_kind_script, cb_kind_cmake, cb_kind_build_command,
    cb_kind_command;

const CbKind *cb_kind_of(const CbCase *c);

/* For a command to paste: the nvcc that `options` call for, or else `otherwise`. It is a name, an
 * absolute path or NULL. The caller frees it. */
char *cb_build_named_nvcc(const CbCase *c, const CbOptions *options, const char *otherwise);

/* Whether the user chose an nvcc, by --nvcc or among `options`. */
gboolean cb_builder_names_nvcc(const CbBuilder *builder, const CbOptions *options);

/* The variable as the environment options of `build` leave it, or NULL. */
const char *cb_build_getenv(const CbBuild *build, const char *name);

/* Lets the program find the toolkit's shared libraries, after those in the user's own folders. */
void cb_build_add_library_folder(CbBuild *build);

/* The time limit for this build, or 0. */
double cb_build_time_limit(const CbBuildRequest *request);

#endif
