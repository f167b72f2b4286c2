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

    /* Starts the compiles that `run` will wait for, so that they go on while earlier experiments
     * use the GPU. It changes no result. May be NULL. */
    void (*start)(CbExplainState *state);
} CbExperiment;

/* Where is the failure? */
extern const CbExperiment cb_experiment_failed_stage;  /* the tool that a failed build ends at */
extern const CbExperiment cb_experiment_intermediates; /* the control: both sides built by stages */
extern const CbExperiment cb_experiment_crossing;      /* the stage whose output holds it */
extern const CbExperiment cb_experiment_sole_stage;    /* failing that, where the options go */
extern const CbExperiment cb_experiment_cicc_or_ptxas;
extern const CbExperiment cb_experiment_ptxas_or_jit;
extern const CbExperiment cb_experiment_files;
extern const CbExperiment cb_experiment_kernels;
extern const CbExperiment cb_experiment_source_lines; /* the lines that those kernels come from */

/* Why? Most of these answer one of the questions of CbClueKind. */
extern const CbExperiment
    cb_experiment_listing; /* how the kernels' code differs between the sides */
extern const CbExperiment cb_experiment_launch;
extern const CbExperiment cb_experiment_assertion;
extern const CbExperiment cb_experiment_macros;
extern const CbExperiment cb_experiment_host_sanitizers;
extern const CbExperiment cb_experiment_aliasing;
extern const CbExperiment cb_experiment_sanitizers;
extern const CbExperiment cb_experiment_warnings;
extern const CbExperiment cb_experiment_numerics;
extern const CbExperiment cb_experiment_unset_variables;
extern const CbExperiment cb_experiment_numeric_instruction;
extern const CbExperiment cb_experiment_device_ubsan;
extern const CbExperiment cb_experiment_repairs;
extern const CbExperiment cb_experiment_volatile;
extern const CbExperiment cb_experiment_opaque;
extern const CbExperiment cb_experiment_unspecified;
extern const CbExperiment cb_experiment_second_compiler;
extern const CbExperiment cb_experiment_pass;
extern const CbExperiment cb_experiment_known_errors;

/* Since when? */
extern const CbExperiment cb_experiment_toolkits;

#endif
