/* What the kinds of case share: the builder, and the table that each of them fills in. */
#ifndef CUDABISECT_BUILD_BUILDER_H
#define CUDABISECT_BUILD_BUILDER_H

#include "cudabisect/build.h"
#include "judge.h"

struct CbBuilder {
    CbSlots *slots;
    char *nvcc, *cache_dir, *out_dir;
    char *scratch; /* for what outlives one build */
    CbCompiler *compiler;
    CbJudge *judge;

    GMutex lock;          /* guards all below */
    GHashTable *projects; /* CbCase to CbProject */
    guint n_projects_building;
};

typedef struct {
    /* Fills in `build`, which comes as done, with its toolkit and its environment options. */
    gboolean (*build)(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                      GError **error);

    /* As cb_build_command(), where `nvcc` is the compiler that was asked for, or NULL. */
    char *(*command)(const CbCase *c, const CbOptions *options, const char *nvcc);
    char *(*run_command)(const CbCase *c, const CbOptions *options);
} CbKind;

extern const CbKind cb_kind_sources, cb_kind_script, cb_kind_cmake, cb_kind_custom;

/* The time limit for this build, or 0. */
double cb_build_time_limit(const CbBuildRequest *request);

/* Lets the program find the toolkit's shared libraries, if `options` link to any. */
void cb_build_find_libraries(CbBuild *build, const CbOptions *options);

#endif
