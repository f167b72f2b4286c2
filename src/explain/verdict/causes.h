/* The causes that `explain` can name, and what to do about each. */
#ifndef CUDABISECT_EXPLAIN_CAUSES_H
#define CUDABISECT_EXPLAIN_CAUSES_H

#include <glib.h>

typedef enum {
    CB_CAUSE_NONE,
    CB_CAUSE_UNDEFINED, /* some fault in the guilty kernels, which agrees with any other cause */
    CB_CAUSE_SIGNED_OVERFLOW,
    CB_CAUSE_SHIFT,
    CB_CAUSE_DIVISION,
    CB_CAUSE_CONVERSION,
    CB_CAUSE_OUT_OF_BOUNDS,
    CB_CAUSE_MISALIGNED,
    CB_CAUSE_MISSING_RETURN,
    CB_CAUSE_DANGLING,
    CB_CAUSE_HOST_CALL,
    CB_CAUSE_UNINITIALISED,
    CB_CAUSE_TYPE_PUNNING,
    CB_CAUSE_RESTRICT,
    CB_CAUSE_READ_ONLY, /* a kind of CB_CAUSE_RESTRICT, with the same name */
    CB_CAUSE_INLINE_ASM,
    CB_CAUSE_ASM_OPERAND, /* a kind of CB_CAUSE_INLINE_ASM, with the same name */
    CB_CAUSE_RACE,
    CB_CAUSE_BARRIER,
    CB_CAUSE_STREAM_ORDER,
    CB_CAUSE_STACK_OVERFLOW,
    CB_CAUSE_ODR,
    CB_CAUSE_LAUNCH,
    CB_CAUSE_MACRO,
    CB_CAUSE_ASSERTION, /* a kind of CB_CAUSE_MACRO, with the same name */
    CB_CAUSE_FLOATS,    /* any of the next three, or another such change */
    CB_CAUSE_FMA,
    CB_CAUSE_FTZ,
    CB_CAUSE_APPROXIMATION,
    CB_CAUSE_SUM_ORDER,
    CB_CAUSE_MISCOMPILE,
} CbCause;

typedef struct {
    const char *name;   /* as in JSON; NULL for one that is vague */
    const char *phrase; /* for the answer's first sentence */
    const char *fix;    /* a sentence */
} CbCauseText;

CbCauseText cb_cause_text(CbCause cause);

/* The cause that a report of compute-sanitizer, UBSan or ASan, or a warning of nvcc, tells of. */
CbCause cb_cause_of_report(const char *report);

/* Whether undefined behaviour of this kind can be why ptxas flips a verdict. PTX defines the result
 * of an overflow, a long shift and a conversion. */
gboolean cb_cause_outlives_cicc(CbCause cause);

/* Whether a program can hardly have this fault and work. Many have an overflow, a bad shift or a
 * misaligned access in host code that does no harm. */
gboolean cb_cause_is_decisive(CbCause cause);

#endif
