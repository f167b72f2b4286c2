/* The experiments of `explain`. The table in explain.c gives their order.
 *
 * An experiment builds the case under build plans of its own, runs it, and records what it saw: in
 * the state's `evidence` for later experiments and the classifier, and in sentences for the user.
 */
#ifndef CUDABISECT_EXPLAIN_EXPERIMENTS_H
#define CUDABISECT_EXPLAIN_EXPERIMENTS_H

#include "state.h"

/* Without these an experiment is listed as not done, with the reason. */
typedef enum {
    CB_NEEDS_INTERMEDIATES = 1 << 0, /* the state's `units` */
    CB_NEEDS_GPU = 1 << 1,
} CbNeeds;

typedef struct {
    const char *name; /* starts its line in the list of what was not done */
    CbNeeds needs;

    /* Whether it could tell anything, given the evidence so far. If not, nothing is said of it. */
    gboolean (*applies)(const CbEvidence *evidence);

    /* FALSE is a fault of the machine. If the experiment cannot be finished for any other reason,
     * it returns cb_explain_not_done(). */
    gboolean (*run)(CbExplainState *state, GError **error);
} CbExperiment;

extern const CbExperiment cb_experiment_failed_stage; /* which tool does a failed build end at? */
extern const CbExperiment
    cb_experiment_intermediates;                    /* do the sides differ when built by stages? */
extern const CbExperiment cb_experiment_crossing;   /* which stage's output holds the failure? */
extern const CbExperiment cb_experiment_sole_stage; /* failing that, where do the options go? */
extern const CbExperiment cb_experiment_cicc_or_ptxas;
extern const CbExperiment cb_experiment_ptxas_or_jit;
extern const CbExperiment cb_experiment_files;   /* which sources must be built to fail? */
extern const CbExperiment cb_experiment_kernels; /* which kernels? */
extern const CbExperiment cb_experiment_pass;    /* which of NVVM's passes brings the failure? */
extern const CbExperiment cb_experiment_listing; /* how does the code of those kernels differ? */
extern const CbExperiment cb_experiment_sanitizers;
extern const CbExperiment cb_experiment_numerics; /* does a floating-point option alone flip it? */
extern const CbExperiment cb_experiment_known_errors;

#endif
