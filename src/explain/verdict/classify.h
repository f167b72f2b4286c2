/* Says whose fault a failure is, as a pure function of what the experiments found. */
#ifndef CUDABISECT_EXPLAIN_CLASSIFY_H
#define CUDABISECT_EXPLAIN_CLASSIFY_H

#include "evidence.h"

typedef enum {
    CB_CLASS_UNKNOWN,
    CB_CLASS_PROGRAM,
    CB_CLASS_NUMERICS,
    CB_CLASS_COMPILER_SUSPECTED,
    CB_CLASS_COMPILER_CRASH,
    CB_CLASS_BUILD,
} CbClass;

typedef struct {
    CbClass class;
    const char *reason; /* a sentence */
    const CbClue *clue; /* the one in the evidence that gives the lines; or NULL */
    CbCause cause;
    gboolean likely;    /* it rests on one sign, which could mislead */
    const char *advice; /* a sentence; NULL where the cause has its own */
} CbClassification;

/* Every class but CB_CLASS_UNKNOWN needs an experiment in its favour. */
CbClassification cb_classify(const CbEvidence *evidence);

/* "compiler-suspected", as in JSON. */
const char *cb_class_name(CbClass class);

#endif
