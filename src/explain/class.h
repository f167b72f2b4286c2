/* Weighs what the steps found, to say what kind of failure it is. */
#ifndef CUDABISECT_EXPLAIN_CLASS_H
#define CUDABISECT_EXPLAIN_CLASS_H

#include "cudabisect/options.h"

typedef enum { CB_UNTESTED, CB_NO, CB_YES } CbAnswer;

typedef struct {
    const char *signature;
    gboolean build_fails;
    gboolean flips;     /* some options make the difference */
    gboolean confirmed; /* and plain nvcc agrees */
    gboolean has_stage;
    CbStage stage;
    gboolean well_known; /* the error has usual causes of its own */
    CbAnswer sanitizer;  /* NO only if the failure showed under every tool, and none spoke */
    CbAnswer numerics;   /* a floating-point option alone flips it */
} CbFacts;

typedef struct {
    const char *name;   /* "compiler-suspected", as in JSON */
    const char *reason; /* a sentence */
    const char *advice; /* a sentence */
} CbClass;

/* The first class that the facts support. */
CbClass cb_class_choose(const CbFacts *facts);

/* Whether the stage is known, and is one of those that make device code. */
gboolean cb_facts_blame_device_code(const CbFacts *facts);

#endif
