/* What the experiments have found, in the form that later experiments and the classifier read. */
#ifndef CUDABISECT_EXPLAIN_EVIDENCE_H
#define CUDABISECT_EXPLAIN_EVIDENCE_H

#include "causes.h"
#include "cudabisect/model/failure.h"
#include "cudabisect/options/options.h"

typedef enum { CB_UNTESTED, CB_NO, CB_YES } CbAnswer;

/* Each is a question that one experiment answers. */
typedef enum {
    CB_CLUE_LAUNCH,         /* is a launch refused on the failing side, and not on the other? */
    CB_CLUE_MACRO,          /* do the sides compile different text of the user's? */
    CB_CLUE_ASSERTION,      /* does an assertion fail in the failing side's text alone? */
    CB_CLUE_UNOPTIMISED,    /* does the failing side's text pass once it is built with -G? */
    CB_CLUE_HOST_SANITIZER, /* does the host compiler's UBSan or ASan report a possible cause? */
    CB_CLUE_ALIASING,       /* does -fno-strict-aliasing in host code remove the flip? */
    CB_CLUE_SANITIZER,      /* does compute-sanitizer? NO only if the failure showed under it */
    CB_CLUE_PASSING_FAULT,  /* does the tool that reported do so on the passing side too? */
    CB_CLUE_UBSAN,          /* does clang's UBSan, in the guilty kernels? */
    CB_CLUE_WARNING,        /* does nvcc warn of a known fault in them? */
    CB_CLUE_NUMERICS,       /* does a floating-point option alone flip the verdict? */
    CB_CLUE_POISON,         /* does the passing side fail once its unset locals hold garbage? */
    CB_CLUE_ZERO,           /* do these cure: locals set to zero? */
    CB_CLUE_RESTRICT,       /* no __restrict__? */
    CB_CLUE_ASM,            /* volatile asm statements that clobber memory? */
    CB_CLUE_VOLATILE,       /* volatile loads and stores in the PTX? */
    CB_CLUE_OPAQUE,         /* values in the PTX that ptxas cannot see through? */
    CB_CLUE_CLANG,          /* do the kernels fail alike when clang optimises them? */
    CB_CLUE_PASS,           /* does one of NVVM's passes bring the failure? */
    CB_N_CLUES
} CbClueKind;

typedef struct {
    CbAnswer answer;

    /* With CB_YES, what it points to, as far as that is known. */
    CbCause cause;
    char *subject;    /* such as the name of a variable; or NULL */
    GPtrArray *lines; /* CbSourceLine, the likeliest first */
} CbClue;

typedef struct {
    /* Known before the first experiment. */
    const CbFailure *failure;
    gboolean build_fails;
    gboolean flips;          /* some options make the difference, so there is a passing side */
    gboolean confirmed;      /* and plain nvcc agrees */
    gboolean intermittent;   /* the failing side has passed at times */
    gboolean has_gpu_code;   /* the case is built by nvcc to run on a GPU */
    gboolean is_host_only;   /* it runs without one */
    gboolean has_front_ends; /* a library such as Triton launches its kernels, and checks that */
    gboolean has_sole_stage; /* the options that differ all go to `sole_stage` and to no other */
    CbStage sole_stage;

    /* Found by the experiments. */
    gboolean has_stage;
    CbStage stage;
    gboolean has_kernels;         /* the guilty kernels are known, or a few among which they are */
    gboolean has_asm;             /* the user's code in them has inline assembly */
    gboolean pass_changes_report; /* the guilty pass changes a line that UBSan reports */
    gboolean fault_is_layout;     /* a sanitizer reports a misaligned local or shared variable */
    gboolean has_activemask;      /* their PTX asks which threads happen to run together */
    gboolean has_local_arrays;    /* it loads from local memory, whose bounds only UBSan knows */
    gboolean hides_unspecified;   /* the opaque value that cures is tied to an unspecified result */
    gboolean well_known;          /* the error has usual causes of its own */
    gboolean has_several_overflows; /* in host code, and any of them may be the one that matters */
    gboolean macro_removes_assertion; /* the passing side is known to lack the one that fails */
    CbClue clues[CB_N_CLUES];
} CbEvidence;

static inline gboolean cb_evidence_yes(const CbEvidence *evidence, CbClueKind kind)
{
    return evidence->clues[kind].answer == CB_YES;
}

static inline gboolean cb_evidence_no(const CbEvidence *evidence, CbClueKind kind)
{
    return evidence->clues[kind].answer == CB_NO;
}

/* Whether the program builds, and fails with some options but not with others. */
gboolean cb_evidence_run_flips(const CbEvidence *evidence);

/* Whether the stage is known, and is `stage`. */
gboolean cb_evidence_blames(const CbEvidence *evidence, CbStage stage);

/* Whether the stage is known, and is one of those that make device code. */
gboolean cb_evidence_blames_device_code(const CbEvidence *evidence);

/* Whether an asm statement that hides what it does is surely why cicc's PTX is wrong. The words
 * that repair it never reach ptxas, so they can cure a failure there only by moving code about. */
gboolean cb_evidence_blames_asm(const CbEvidence *evidence);

/* Whether undefined behaviour of this kind can be why the verdict flips. PTX defines an overflow, a
 * long shift and a conversion, so none of these can account for what ptxas does. */
gboolean cb_evidence_may_stem_from(const CbEvidence *evidence, CbCause cause);

/* Whether the failure is in how device code runs, and no floating-point option, refused launch,
 * unset variable or asm statement accounts for it. */
gboolean cb_evidence_needs_cause(const CbEvidence *evidence);

#endif
