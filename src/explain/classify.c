/* Any change to the code can hide a compiler's bug, so a repair that cures is only a lead. It
 * becomes a verdict with a second sign that the rule is really broken; it is "likely" with none;
 * and it counts for nothing where another experiment points at the compiler. */
#include "classify.h"

const char *cb_class_name(CbClass class)
{
    static const char *const names[] = {
        [CB_CLASS_UNKNOWN] = "unknown",
        [CB_CLASS_PROGRAM] = "program",
        [CB_CLASS_NUMERICS] = "numerics",
        [CB_CLASS_COMPILER_SUSPECTED] = "compiler-suspected",
        [CB_CLASS_COMPILER_CRASH] = "compiler-crash",
        [CB_CLASS_BUILD] = "build",
    };
    return names[class];
}

static CbClassification without_clue(CbClass class, const char *reason, const char *advice)
{
    return (CbClassification){ .class = class, .reason = reason, .advice = advice };
}

static CbClassification by_clue(CbClass class, const CbClue *clue, gboolean likely,
                                const char *reason)
{
    const char *advice = "Mend the program there. Options that hide the fault do not remove it.";
    return (
        CbClassification){ class, reason, clue, clue->cause, likely, clue->cause ? NULL : advice };
}

static CbClassification program(const CbEvidence *evidence, CbClueKind kind, gboolean likely,
                                const char *reason)
{
    return by_clue(CB_CLASS_PROGRAM, &evidence->clues[kind], likely, reason);
}

/* The rules below return this where they do not apply. */
static const CbClassification undecided = { 0 };

static CbClassification of_build(const CbEvidence *evidence)
{
    if (cb_failure_is(evidence->failure, CB_FAILURE_TOOL_CRASH))
        return without_clue(
            CB_CLASS_COMPILER_CRASH, "A compiler that crashes has a bug, whatever its input.",
            "Try another toolkit, and report the crash: --bundle DIR writes the report.");
    if (evidence->build_fails)
        return without_clue(CB_CLASS_BUILD, "The program does not build with these options.",
                            "Start from the diagnostic: the build or the source has to change.");
    if (evidence->failure == cb_failure_cuda("cudaErrorNoKernelImageForDevice"))
        return without_clue(CB_CLASS_BUILD,
                            "The program was built with no code that this GPU can run.",
                            "Add this GPU's target to the build, as with -arch=native.");
    return undecided;
}

/* What no bug of the device compilers could bring about. */
static CbClassification of_proof(const CbEvidence *evidence)
{
    if (cb_evidence_yes(evidence, CB_CLUE_LAUNCH))
        return program(evidence, CB_CLUE_LAUNCH, !evidence->flips,
                       "The kernel never runs, since its launch is refused.");
    if (cb_evidence_yes(evidence, CB_CLUE_MACRO))
        return program(evidence, CB_CLUE_MACRO, FALSE,
                       "The two sides compile different source text.");
    if (cb_evidence_yes(evidence, CB_CLUE_HOST_SANITIZER))
        return program(evidence, CB_CLUE_HOST_SANITIZER, FALSE,
                       "A sanitizer found undefined behaviour in the host code.");
    if (cb_evidence_yes(evidence, CB_CLUE_POISON))
        return program(evidence, CB_CLUE_POISON, FALSE,
                       "The result depends on what a variable holds before it is set.");
    if (cb_evidence_yes(evidence, CB_CLUE_ASM) && evidence->clues[CB_CLUE_ASM].cause)
        return program(evidence, CB_CLUE_ASM, FALSE,
                       "The statement depends on more than its operands, and does not say so.");
    return undecided;
}

static CbClassification of_numerics(const CbEvidence *evidence)
{
    if (!cb_evidence_yes(evidence, CB_CLUE_NUMERICS) ||
        cb_evidence_yes(evidence, CB_CLUE_SANITIZER))
        return undecided;
    CbClassification verdict = by_clue(CB_CLASS_NUMERICS, &evidence->clues[CB_CLUE_NUMERICS], FALSE,
                                       "The result depends on how floating point is computed.");
    if (!verdict.cause)
        verdict.advice = "Compare with a tolerance, or keep the option for the file that needs it.";
    return verdict;
}

/* Whether what UBSan reports can be why the verdict flips. In PTX, arithmetic has no undefined
 * behaviour left, so an overflow cannot account for what ptxas does. */
static gboolean ubsan_matters(const CbEvidence *evidence)
{
    CbCause cause = evidence->clues[CB_CLUE_UBSAN].cause;
    return cb_evidence_yes(evidence, CB_CLUE_UBSAN) &&
           (cb_evidence_blames(evidence, CB_STAGE_CICC) || cause == CB_CAUSE_OUT_OF_BOUNDS ||
            cause == CB_CAUSE_MISALIGNED || cause == CB_CAUSE_MISSING_RETURN);
}

/* The best of the leads against the program. */
static CbClassification of_leads(const CbEvidence *evidence)
{
    gboolean clang_fails = cb_evidence_yes(evidence, CB_CLUE_CLANG);
    gboolean clang_passes = cb_evidence_no(evidence, CB_CLUE_CLANG);
    gboolean sanitizer = cb_evidence_yes(evidence, CB_CLUE_SANITIZER);
    gboolean no_restrict = cb_evidence_yes(evidence, CB_CLUE_RESTRICT);
    CbCause warning = evidence->clues[CB_CLUE_WARNING].cause;

    if (no_restrict && cb_evidence_yes(evidence, CB_CLUE_VOLATILE))
        return program(evidence, CB_CLUE_RESTRICT, FALSE,
                       "It passes without that __restrict__, and with volatile accesses.");
    if (ubsan_matters(evidence) && (clang_fails || sanitizer || evidence->pass_changes_report))
        return program(evidence, CB_CLUE_UBSAN, FALSE,
                       "The guilty kernel has undefined behaviour, which an optimiser may use.");
    if (no_restrict && clang_fails)
        return program(evidence, CB_CLUE_RESTRICT, FALSE,
                       "It passes without that __restrict__, and clang's code fails with it.");
    if (sanitizer)
        return program(evidence, CB_CLUE_SANITIZER, FALSE,
                       "A sanitizer found a fault in the program.");
    if (warning == CB_CAUSE_HOST_CALL || warning == CB_CAUSE_DANGLING)
        return program(evidence, CB_CLUE_WARNING, !clang_fails, "nvcc warns of the guilty code.");
    if (cb_evidence_yes(evidence, CB_CLUE_ZERO) &&
        (clang_fails || warning == CB_CAUSE_UNINITIALISED))
        return program(evidence, CB_CLUE_ZERO, FALSE, "It passes once that variable is set.");

    if (ubsan_matters(evidence) && !(clang_passes && cb_evidence_yes(evidence, CB_CLUE_PASS)))
        return program(evidence, CB_CLUE_UBSAN, TRUE,
                       "The guilty kernel has undefined behaviour, which an optimiser may use.");
    if (no_restrict && !clang_passes)
        return program(evidence, CB_CLUE_RESTRICT, TRUE, "It passes without that __restrict__.");
    if (cb_evidence_yes(evidence, CB_CLUE_VOLATILE))
        return program(evidence, CB_CLUE_VOLATILE, TRUE,
                       "It passes once those accesses are volatile, which matters only if "
                       "another thread uses the same memory.");
    if (!clang_fails)
        return undecided;
    CbClassification verdict =
        program(evidence, CB_CLUE_CLANG, TRUE, "Two compilers fail alike when they optimise it.");
    verdict.clue = &evidence->clues[CB_CLUE_PASS];
    verdict.advice = "Look for what no sanitizer sees: a pointer or reference that outlives its "
                     "object, type punning, or a race through global memory.";
    return verdict;
}

static gboolean any_repair_cures(const CbEvidence *evidence)
{
    return cb_evidence_yes(evidence, CB_CLUE_ZERO) || cb_evidence_yes(evidence, CB_CLUE_RESTRICT) ||
           cb_evidence_yes(evidence, CB_CLUE_ASM);
}

static CbClassification of_compiler(const CbEvidence *evidence)
{
    gboolean launches_work = cb_evidence_no(evidence, CB_CLUE_LAUNCH) || evidence->has_front_ends;
    if (!evidence->confirmed || evidence->well_known || any_repair_cures(evidence) ||
        !launches_work || !cb_evidence_no(evidence, CB_CLUE_SANITIZER) ||
        !cb_evidence_no(evidence, CB_CLUE_NUMERICS) || !cb_evidence_no(evidence, CB_CLUE_VOLATILE))
        return undecided;
    if (cb_evidence_yes(evidence, CB_CLUE_OPAQUE))
        return by_clue(CB_CLASS_COMPILER_SUSPECTED, &evidence->clues[CB_CLUE_OPAQUE], TRUE,
                       "An edit that cannot change what the PTX means cures it.");

    /* Both compilers take an asm statement at its word, so neither checks one. */
    if (!cb_evidence_blames(evidence, CB_STAGE_CICC) || evidence->has_asm ||
        !cb_evidence_no(evidence, CB_CLUE_UBSAN) || !cb_evidence_no(evidence, CB_CLUE_CLANG) ||
        !cb_evidence_no(evidence, CB_CLUE_POISON) || !cb_evidence_no(evidence, CB_CLUE_RESTRICT))
        return undecided;
    CbClassification verdict =
        by_clue(CB_CLASS_COMPILER_SUSPECTED, &evidence->clues[CB_CLUE_PASS], TRUE,
                "UBSan is clean, no repair cures it, and clang's optimised code passes.");
    verdict.cause = CB_CAUSE_MISCOMPILE;
    verdict.advice = NULL;
    return verdict;
}

static CbClassification of_device_code(const CbEvidence *evidence)
{
    CbClassification lead = of_leads(evidence);
    if (!lead.reason)
        return of_compiler(evidence);
    if (!cb_evidence_yes(evidence, CB_CLUE_OPAQUE))
        return lead;
    return without_clue(CB_CLASS_UNKNOWN,
                        "One experiment points at the program, and another at the compiler.",
                        "Mend what the evidence shows in the program, and then ask again.");
}

static CbClassification unknown(const CbEvidence *evidence)
{
    const char *reason = "The evidence clears neither the program nor the compiler.";
    const char *advice = "Make the experiments that were not done, if you can. Look for races "
                         "through global memory, and for type punning, which no tool here sees.";
    if (evidence->well_known) {
        reason = "The error is a well-known one, with causes of its own.";
        advice = "Go through the usual causes, from the top.";
    } else if (!evidence->flips) {
        reason = "No option that was tried removes the failure.";
        advice = "Look at the program and its input before the compiler. To try options of your "
                 "own, name them with --good.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_PREPROCESSOR)) {
        reason = "The two sides compile different text, but none of it was seen to be yours.";
        advice = "Look at the library headers that the options switch.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_HOST)) {
        reason = "The failure is in host code, where no fault was found.";
        advice = "A bug in the host compiler is rare. Look for a variable that is never set, for "
                 "type punning and for a race, which UBSan and ASan do not see.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_LINK)) {
        reason = "The two sides link the same code in different ways.";
        advice = "Look for a symbol with two definitions, and for two copies of the CUDA runtime "
                 "in one process.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_RUNTIME)) {
        reason = "The environment decides, not the compiler.";
        advice = "Look for what the program takes for granted and CUDA does not promise: that two "
                 "kernels run at once, or that one stream waits for another.";
    }
    return without_clue(CB_CLASS_UNKNOWN, reason, advice);
}

CbClassification cb_classify(const CbEvidence *evidence)
{
    static CbClassification (*const rules[])(const CbEvidence *) = { of_build, of_proof,
                                                                     of_numerics, of_device_code };
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        CbClassification verdict = rules[i](evidence);
        if (verdict.reason)
            return verdict;
    }
    return unknown(evidence);
}
