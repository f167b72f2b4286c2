/* Says whose fault a failure is, as a pure function of what the experiments found. */
#ifndef CUDABISECT_EXPLAIN_CLASSIFY_H
#define CUDABISECT_EXPLAIN_CLASSIFY_H

#include "cudabisect/model/failure.h"
#include "cudabisect/options/options.h"

typedef enum { CB_UNTESTED, CB_NO, CB_YES } CbAnswer;

typedef struct {
    /* Known before the first experiment. */
    const CbFailure *failure;
    gboolean build_fails;
    gboolean flips;          /* some options make the difference, so there is a passing side */
    gboolean confirmed;      /* and plain nvcc agrees */
    gboolean has_gpu_code;   /* the case is built by nvcc to run on a GPU */
    gboolean has_sole_stage; /* the options that differ all go to `sole_stage` and to no other */
    CbStage sole_stage;

    /* Found by the experiments. */
    gboolean has_stage;
    CbStage stage;
    gboolean has_kernels; /* the guilty kernels are known, or a few among which they are */
    gboolean well_known;  /* the error has usual causes of its own */
    CbAnswer sanitizer;   /* NO only if the failure showed under every tool, and none reported */
    CbAnswer numerics;    /* a floating-point option alone flips it */
} CbEvidence;

typedef struct {
    const char *name;   /* "compiler-suspected", as in JSON */
    const char *reason; /* a sentence */
    const char *advice; /* a sentence */
} CbClass;

/* The first class that the evidence supports. */
CbClass cb_classify(const CbEvidence *evidence);

/* Whether the program builds, and fails with some options but not with others. */
gboolean cb_evidence_run_flips(const CbEvidence *evidence);

/* Whether the stage is known, and is `stage`. */
gboolean cb_evidence_blames(const CbEvidence *evidence, CbStage stage);

/* Whether the stage is known, and is one of those that make device code. */
gboolean cb_evidence_blames_device_code(const CbEvidence *evidence);

#endif
