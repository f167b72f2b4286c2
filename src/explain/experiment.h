/* The experiments of `explain`, and what they share. The tables in explain.c give their order. */
#ifndef CUDABISECT_EXPLAIN_EXPERIMENT_H
#define CUDABISECT_EXPLAIN_EXPERIMENT_H

#include "subject.h"
#include "verdict/evidence.h"

typedef struct {
    const CbSides *sides;
    CbLocation *location;
    CbSubject *subject;
    CbEvidence *evidence;
    CbExplanation *explanation; /* the answer, for the user */
    GHashTable *texts;          /* for a bundle: the whole of each attachment, by its file's name */
    GHashTable *clang_runs;     /* of clang_code.c; NULL until it has any */
    const struct CbExperiment *current; /* that is being made, or NULL */
} CbExplainState;

typedef enum {
    /* Without these an experiment could tell nothing, and nothing is said of it. */
    CB_IF_BUILDS = 1 << 0, /* the failure is that of a run */
    CB_IF_FLIPS = 1 << 1,  /* there is a passing side */
    CB_IF_RUN_FLIPS = CB_IF_BUILDS | CB_IF_FLIPS,
    CB_IF_GPU_CODE = 1 << 2,
    CB_IF_KERNELS = 1 << 3,  /* the guilty ones are known */
    CB_IF_UNPROVEN = 1 << 4, /* no cause is proven yet; every `check` has this condition */

    /* Without these it is listed as not done, with the reason. */
    CB_NEEDS_UNITS = 1 << 5,
    CB_NEEDS_GPU = 1 << 6,
} CbConditions;

/* An experiment has `run` or `check`. FALSE from either is a fault of the machine. One that cannot
 * be finished for any other reason returns cb_explain_not_done(). */
typedef struct CbExperiment {
    const char *name;
    CbConditions conditions;
    guint stages; /* where the failure must be; 0 for anywhere */
    gboolean (*applies)(const CbExplainState *state); /* a further condition, or NULL */

    gboolean (*run)(CbExplainState *state, GError **error);

    /* Fills in `record`, which counts as not made until it does. Once a cause is proven, the checks
     * that remain are left out. */
    gboolean (*check)(CbExplainState *state, CbRecord *record, GError **error);

    /* Starts the compiles that it will wait for, so that they go on while earlier experiments use
     * the GPU. It changes no result. May be NULL. */
    void (*start)(CbExplainState *state);

    /* Likewise, but it is called only once the common causes have been ruled out. May be NULL. */
    void (*start_later)(CbExplainState *state);
} CbExperiment;

/* Those whose signs other experiments read. */
#define CB_SANITIZERS "compute-sanitizer"
#define CB_DELAYS "Delays"
#define CB_NUMERICS "Numerics"
#define CB_SECOND_COMPILER "Second compiler"

#define cb_explain_say(state, ...) cb_explanation_say((state)->explanation, __VA_ARGS__)
#define cb_explain_not_done(state, ...) cb_explanation_not_done((state)->explanation, __VA_ARGS__)

/* Lends the guilty modules (CbModule) of the traced build, as cb_subject_modules() does. */
static inline const GPtrArray *cb_traced_modules(const CbExplainState *state, GError **error)
{
    return cb_subject_modules(state->subject, &(CbVariant){ .base = CB_BASE_TRACED }, error);
}

/* Shows `text`, or its first and last lines, and keeps all of it for a bundle as `file`. A
 * diff is shown only if it is short. */
void cb_explain_attach(CbExplainState *state, const char *title, const char *file,
                       const char *text);

/* Puts the classification of the evidence into words, once all the experiments have been made. */
CbClass cb_explain_answer(CbExplainState *state);

/* Adds to the answer which of the `wanted` versions of the toolkit brought the failure, and which
 * fixed it. If none are wanted though some are here, advises trying them. */
gboolean cb_explain_versions(CbExplainState *state, const char *const *wanted, CbClass class,
                             GError **error);

/* ---- locate/nvrtc_source.c: Gives the experiments a source for the code that NVRTC compiled. */

/* Finds the location's `origins`, and may replace its units. Needs the traced ones. */
gboolean cb_nvrtc_source_prepare(CbExplainState *state, GError **error);

/* ---- locate/files.c */

/* Has the partial builds that remain of the search compile only the files of the guilty images, and
 * starts those that it will need. FALSE if it cannot: another trigger may be in any file. */
gboolean cb_narrow_search(const CbExplainState *state);

/* ---- locate/listing.c: Shows how the code of the guilty kernels differs between two builds. */

/* Attaches, as `file`, a diff of their PTX in two variants, which `names` label. */
gboolean cb_listing_compare_ptx(CbExplainState *state, const CbVariant variants[2],
                                const char *const names[2], const char *file, GError **error);

/* ---- device/clang_code.c: Makes a variant in which the guilty kernels are compiled by clang, and
 * all else by nvcc.
 *
 * clang compiles the guilty sources to PTX, and the guilty kernels are moved from that into nvcc's
 * PTX. So the host code, the link and the project's build stay as they are. */

/* Starts clang with `flags` for one of the two functions below, where there are cores to spare. */
void cb_clang_expect(CbExplainState *state, const char *const *flags);

/* Sets `variant` to one for which clang was given `flags`. If that cannot be done, lists `what` as
 * not done, and leaves the variant with no files. */
gboolean cb_clang_variant(CbExplainState *state, const char *what, const char *const *flags,
                          CbVariant *variant, GError **error);

/* Likewise, but only sets `log` to clang's messages, or to NULL. The caller frees it. */
gboolean cb_clang_log(CbExplainState *state, const char *what, const char *const *flags, char **log,
                      GError **error);

#endif
