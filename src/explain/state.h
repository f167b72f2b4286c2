/* What the experiments of `explain` share while they work on one failure.
 */
#ifndef CUDABISECT_EXPLAIN_STATE_H
#define CUDABISECT_EXPLAIN_STATE_H

#include "cudabisect/bisect/sides.h"
#include "verdict/evidence.h"

typedef struct {
    const CbSides *sides;

    GPtrArray *units[CB_N_SIDES]; /* CbUnit: each side's intermediate files; both, or neither */
    char *why_no_units;
    GPtrArray *kernels; /* mangled: those that are guilty, or among which the guilty are */
    GHashTable *files;  /* for a bundle: the whole text of each attachment, by its file's name */

    /* The failing side with -lineinfo, if it fails so too; or else the failing side itself. */
    CbOptions *traced_options;
    GPtrArray *traced_units; /* not NULL where `units` are not */
    char *build_log;
    GHashTable *source_files;   /* interned paths: the user's files that define guilty functions */
    GArray *innocent_functions; /* CbLineRange: those in them that no guilty kernel has code from */

    GHashTable *early_clang; /* GThread that returns a CbProcessResult or NULL, by its command */

    const char *const *wanted_toolkits; /* as in CbExplainSettings */
    const CbLadder *versions; /* those that date the failure best; NULL if none was tried */

    CbEvidence evidence;
    CbExplanation *explanation;
} CbExplainState;

CbExplainState *cb_explain_state_new(const CbSides *sides);
void cb_explain_state_free(CbExplainState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbExplainState, cb_explain_state_free)

/* The options that one side has and the other has not. */
CbOptions *cb_explain_changes(const CbExplainState *state);

/* The target of the GPU (90); with no GPU, one that is newer than any. */
guint cb_explain_sm(const CbExplainState *state);

/* Writes `text` to a new file in the state's folder, and returns its path. The caller frees it. */
char *cb_explain_write(const CbExplainState *state, const char *name, const char *text,
                       GError **error);

/* ---- Reporting */

void cb_explain_set_stage(CbExplainState *state, CbStage stage);

#define cb_explain_say(state, ...) cb_explanation_say((state)->explanation, __VA_ARGS__)
#define cb_explain_advise(state, ...) cb_explanation_advise((state)->explanation, __VA_ARGS__)
#define cb_explain_not_done(state, ...) cb_explanation_not_done((state)->explanation, __VA_ARGS__)

/* Shows `text`, or its first and last lines, and keeps all of it for a bundle as `file`. */
void cb_explain_attach(CbExplainState *state, const char *title, const char *file,
                       const char *text);

/* A kernel's name as the source has it, with its parameters if `in_full`. The caller frees it. */
char *cb_demangle(const char *name, gboolean in_full, GError **error);

/* ---- Testing */

/* Runs each of `trials` until it shows the failure or is cleared of it. */
gboolean cb_explain_test(CbExplainState *state, CbTrial *trials, guint n_trials,
                         CbReproduced *results, GError **error);

/* Whether the failing side has failed in every one of many runs. One run then shows which way a
 * step of a search goes, though it takes more to confirm the result. */
gboolean cb_explain_always_fails(const CbExplainState *state);

/* The same as cb_explain_test(), but where the failing side always fails, one pass gives
 * CB_NOT_REPRODUCED. It is for a control or a first step, which later runs will confirm. */
gboolean cb_explain_probe(CbExplainState *state, CbTrial *trials, guint n_trials,
                          CbReproduced *results, GError **error);

/* Either of those two. */
typedef gboolean (*CbExplainTest)(CbExplainState *state, CbTrial *trials, guint n_trials,
                                  CbReproduced *results, GError **error);

/* `base` with `flags` layered over it. The flags are our own text, not the user's. */
CbOptions *cb_explain_add_flags(const CbExplainState *state, const CbOptions *base,
                                const char *flags);

/* `base` with line information, and `base` with floating point as IEEE 754 has it. */
CbOptions *cb_explain_with_lines(const CbExplainState *state, const CbOptions *base);
CbOptions *cb_explain_strict_options(const CbExplainState *state, const CbOptions *base);

/* What a run printed, on both streams. An experiment that finds no report there has learnt nothing,
 * unless it also finds a line of its own: the user's command may hide or filter the output. */
typedef struct {
    char *text;         /* empty if there was no run */
    gboolean truncated; /* the middle of its standard output is missing */
} CbRunOutput;

void cb_run_output_clear(CbRunOutput *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbRunOutput, cb_run_output_clear)

/* Runs `trial`, which has no variant, once, with `env` (or NULL) added to its environment. */
gboolean cb_explain_run(CbExplainState *state, CbTrial *trial, const char *const *env,
                        CbRunOutput *output, GError **error);

/* Tests the case with `flags` layered over `base`, unless the matrix excludes that. */
gboolean cb_explain_test_flags(CbExplainState *state, const CbOptions *base, const char *flags,
                               CbReproduced *seen, GError **error);

#endif
