/* What the steps of one nvcc call run with: their folder, variables and paths. */
#ifndef CUDABISECT_NVCC_STEP_ENVIRONMENT_H
#define CUDABISECT_NVCC_STEP_ENVIRONMENT_H

#include "fingerprints.h"
#include "graph.h"

typedef struct {
    const CbGraph *graph; /* these three are borrowed */
    CbSlots *slots;
    CbFingerprints *fingerprints;

    char **variables;  /* the whole environment of the stages */
    CbDigest settings; /* of those variables that can change what a tool makes */
    char *dir;         /* where nvcc would start; absolute */
    char **roots;      /* CbNvccCall.root, as given and without links; empty if there is none */
} CbStepEnv;

CbStepEnv *cb_step_env_new(const CbGraph *graph, CbSlots *slots, CbFingerprints *fingerprints);
void cb_step_env_free(CbStepEnv *env);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbStepEnv, cb_step_env_free)

/* Adds the fingerprint of a file to `sum`. A relative path starts at `dir`. */
void cb_step_env_add_file(const CbStepEnv *env, GChecksum *sum, const char *path);

/* Whether a step writes the folder that it runs in into debug records. */
gboolean cb_step_records_dir(const CbStep *step);

/* The caller frees what the rest return. */

/* `word`, with CbNvccCall.root_as in place of the root if it is a path under that. */
char *cb_step_env_map(const CbStepEnv *env, const char *word);

/* The folder that a step runs in, and its command with `more` words, which may be NULL. */
char *cb_step_env_dir(const CbStepEnv *env, const CbStep *step);
char **cb_step_env_argv(const CbStepEnv *env, const CbStep *step, const char *const *more);

/* The file that the shell would run for `program`, or else `program` itself. */
char *cb_step_env_which(const CbStepEnv *env, const char *program);

#endif
