/* What the kinds of case share: the builder, and the table that each of them fills in. */
#ifndef CUDABISECT_CASES_BUILDER_H
#define CUDABISECT_CASES_BUILDER_H

#include "cudabisect/cases/build.h"
#include "cudabisect/nvcc/flag_check.h"
#include "input_files.h"

struct CbBuilder {
    CbSlots *slots;
    char *nvcc, *cache_dir, *out_dir;
    char *scratch; /* for what outlives one build */
    CbCompiler *compiler;
    CbFlagCheck *flag_check;

    GMutex lock;             /* guards `projects` */
    GHashTable *projects;    /* CbProject, by its case's name */
    int n_projects_building; /* atomic */
};

/* What a workaround is to do: build `files` with `passing`, where the rest has `failing`. */
typedef struct {
    const CbCase *c;
    const CbOptions *passing, *failing;
    const char *passing_nvcc, *failing_nvcc; /* as the user asked for them, or NULL */
    const char *const *files;
    const char *const *outputs; /* what a project compiles each of them to */
} CbRemedy;

typedef struct {
    CbCaseTraits traits;

    /* Adds the files that `c` is made of. */
    void (*find_inputs)(CbFinder *finder, const CbCase *c);

    /* Fills in `build`, which comes as done, with its toolkit and its environment options. */
    gboolean (*build)(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                      GError **error);

    /* As cb_build_command(), where `nvcc` is the compiler that was asked for, or NULL. */
    char *(*command)(const CbCase *c, const CbOptions *options, const char *nvcc);
    char *(*run_command)(const CbCase *c, const CbOptions *options);
    char *(*workaround)(const CbRemedy *remedy);
} CbKind;

extern const CbKind cb_kind_sources, cb_kind_script, cb_kind_cmake, cb_kind_custom;

const CbKind *cb_kind_of(const CbCase *c);

/* The folder above the toolkit's "bin". The caller frees it. */
char *cb_build_toolkit_top(const CbToolkit *toolkit);

/* The variable as the environment options of `build` leave it, or NULL. */
const char *cb_build_getenv(const CbBuild *build, const char *name);

/* The time limit for this build, or 0. */
double cb_build_time_limit(const CbBuildRequest *request);

#endif
