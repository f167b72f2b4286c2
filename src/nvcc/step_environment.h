/* The surroundings of a call as its stages meet them: folders, programs and the environment. */
#ifndef CUDABISECT_NVCC_STEP_ENVIRONMENT_H
#define CUDABISECT_NVCC_STEP_ENVIRONMENT_H

#include "cudabisect/base/digest.h"
#include "graph.h"

typedef struct {
    char **env;          /* all of it, as the stages have it */
    char *dir;           /* where nvcc would start; absolute */
    char **roots;        /* the spellings of the call's root; empty if it has none */
    const char *root_as; /* borrowed */
    const char *product; /* the path of the call's first; borrowed */
    CbDigest settings;   /* of those variables that may change what a tool makes */
} CbPlace;

CbPlace *cb_place_new(const CbGraph *graph);
void cb_place_free(CbPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbPlace, cb_place_free)

/* The caller frees what these return. */

/* `word`, moved from the call's root to what stands for it if it is a path in there. */
char *cb_place_disguise(const CbPlace *place, const char *word);

/* The folder that a step runs in. */
char *cb_place_step_dir(const CbPlace *place, const CbStep *step);

/* The command that a step runs. */
char **cb_place_step_argv(const CbPlace *place, const CbStep *step);

/* The file that the shell would run for `program`, or else `program` itself. */
char *cb_place_find_program(const CbPlace *place, const char *program);

/* Whether a step writes the folder that it runs in into what it makes. */
gboolean cb_place_is_recorded(const CbStep *step);

#endif
