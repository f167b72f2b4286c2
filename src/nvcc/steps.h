/* Runs the steps of stage graphs. */
#ifndef CUDABISECT_NVCC_STEPS_H
#define CUDABISECT_NVCC_STEPS_H

#include "disk_cache.h"
#include "graph.h"

/* ---- fingerprints.c: Fingerprints of the files that stages read by themselves: tools, libraries,
 * headers. */

typedef struct CbFingerprints CbFingerprints;

/* Any thread may call the functions that take it. */
CbFingerprints *cb_fingerprints_new(void);
void cb_fingerprints_free(CbFingerprints *fingerprints);

/* Adds to `sum` the file at the absolute `path`, or that there is none. A small file counts by
 * content. A large one counts by inode, size and times: its change time moves with every write, and
 * unlike its modification time cannot be set back. */
void cb_fingerprints_add(CbFingerprints *fingerprints, GChecksum *sum, const char *path);

/* Whether every file that was added is still as it was. If not, a stage may have read something
 * other than what its key says, and what it made must not be stored. */
gboolean cb_fingerprints_unchanged(CbFingerprints *fingerprints);

/* ---- step_environment.c: The folder, variables and paths that the steps of one call run with. */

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

/* ---- step.c: Carries out one step of a stage graph, once its inputs have been made. */

/* A digest of all that the step's outputs depend on. The key of a CB_STEP_STAGE holds in any
 * process; that of any other step only for as long as the user's files do not change. */
CbDigest cb_step_key(const CbStepEnv *env, const CbStep *step);

/* Never NULL: if the step cannot be run, the result has an `error`. */
CbStepResult *cb_step_run(const CbStepEnv *env, const CbStep *step, CbDigest key);

/* ---- schedule.c: Runs the steps of many graphs at once: steps with one key only once, the longest
 * path first. */

typedef struct CbSchedule CbSchedule;

/* Borrows its arguments. With no `cache`, no graph may be `cached`. It has at most a thread for
 * each slot, and none blocks on another: a step that is running already is queued for its result.
 */
CbSchedule *cb_schedule_new(CbSlots *slots, CbDiskCache *cache);
void cb_schedule_free(CbSchedule *schedule);

/* Runs the graph. Returns NULL, or the first step in nvcc's order that did not succeed. Any thread
 * may call it. */
const CbStep *cb_schedule_run(CbSchedule *schedule, CbGraph *graph);

#endif
