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
    const char *advice = "Fix the program there. A flag that hides the bug does not remove it.";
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

static CbClassification of_macro(const CbEvidence *evidence)
{
    const char *reason = "The two sides compile different source text.";
    if (!cb_evidence_yes(evidence, CB_CLUE_ASSERTION))
        return program(evidence, CB_CLUE_MACRO, FALSE, reason);
    CbClassification verdict = program(evidence, CB_CLUE_ASSERTION, FALSE, reason);
    if (!evidence->macro_removes_assertion)
        verdict.advice = "Find out why its condition is false. The passing side's macros either "
                         "remove the check, which only hides that, or change what it tests.";
    return verdict;
}

/* An overflow is in the clue only if -fwrapv did not rule it out. */
static CbClassification of_host_code(const CbEvidence *evidence)
{
    gboolean reported = cb_evidence_yes(evidence, CB_CLUE_HOST_SANITIZER);
    gboolean punning = cb_evidence_yes(evidence, CB_CLUE_ALIASING);
    CbCause fault = evidence->clues[CB_CLUE_HOST_SANITIZER].cause;
    if (reported && (fault == CB_CAUSE_SIGNED_OVERFLOW || cb_cause_is_decisive(fault)))
        return program(evidence, CB_CLUE_HOST_SANITIZER,
                       !evidence->flips || evidence->has_several_overflows || punning,
                       "A sanitizer found undefined behaviour in the host code.");
    if (punning)
        return program(evidence, CB_CLUE_ALIASING, TRUE,
                       "The result depends on whether the host compiler assumes strict aliasing.");
    if (reported)
        return program(evidence, CB_CLUE_HOST_SANITIZER, TRUE,
                       "A sanitizer found undefined behaviour in the host code, but no experiment "
                       "ties it to the failure.");
    return undecided;
}

/* What no bug of the device compilers could bring about. */
static CbClassification of_proof(const CbEvidence *evidence)
{
    if (cb_evidence_yes(evidence, CB_CLUE_LAUNCH))
        return program(evidence, CB_CLUE_LAUNCH, !evidence->flips,
                       "The kernel never runs, since its launch is refused.");
    if (cb_evidence_yes(evidence, CB_CLUE_MACRO) && !cb_evidence_yes(evidence, CB_CLUE_UNOPTIMISED))
        return of_macro(evidence);
    CbClassification host = of_host_code(evidence);
    if (host.reason)
        return host;
    if (cb_evidence_yes(evidence, CB_CLUE_POISON))
        return program(evidence, CB_CLUE_POISON, FALSE,
                       "The result depends on what a variable holds before it is set.");
    if (cb_evidence_blames_asm(evidence))
        return program(
            evidence, CB_CLUE_ASM, FALSE,
            "The asm statement depends on more than its operands, and does not tell the compiler.");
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

static gboolean ubsan_matters(const CbEvidence *evidence)
{
    return cb_evidence_yes(evidence, CB_CLUE_UBSAN) &&
           cb_evidence_may_stem_from(evidence, evidence->clues[CB_CLUE_UBSAN].cause);
}

/* Wrong code can make a bad access as well as a wrong program can. So a report says nothing if the
 * passing side has none, and no other build of the same source was seen to go wrong. But another
 * build lays out its variables in another way, and may align one by luck. */
static gboolean fault_may_be_compilers(const CbEvidence *evidence)
{
    return cb_evidence_no(evidence, CB_CLUE_PASSING_FAULT) && !evidence->fault_is_layout &&
           evidence->clues[CB_CLUE_UBSAN].answer != CB_UNTESTED && !ubsan_matters(evidence) &&
           (!cb_evidence_blames(evidence, CB_STAGE_CICC) ||
            cb_evidence_no(evidence, CB_CLUE_CLANG));
}

#define UNDEFINED "The failing kernel has undefined behaviour, which an optimiser may exploit."

/* The best of the leads against the program. */
static CbClassification of_leads(const CbEvidence *evidence)
{
    gboolean clang_fails = cb_evidence_yes(evidence, CB_CLUE_CLANG);
    gboolean clang_passes = cb_evidence_no(evidence, CB_CLUE_CLANG);
    gboolean sanitizer = cb_evidence_yes(evidence, CB_CLUE_SANITIZER);
    gboolean no_restrict = cb_evidence_yes(evidence, CB_CLUE_RESTRICT);
    CbCause fault = evidence->clues[CB_CLUE_SANITIZER].cause;
    gboolean bad_access = sanitizer && fault != CB_CAUSE_RACE && fault != CB_CAUSE_BARRIER;
    CbCause warning = evidence->clues[CB_CLUE_WARNING].cause;

    if (no_restrict && cb_evidence_yes(evidence, CB_CLUE_VOLATILE))
        return program(evidence, CB_CLUE_RESTRICT, FALSE,
                       "It passes without that __restrict__, and with volatile accesses.");
    if (ubsan_matters(evidence) && (clang_fails || bad_access || evidence->pass_changes_report))
        return program(evidence, CB_CLUE_UBSAN, FALSE, UNDEFINED);
    if (no_restrict && clang_fails)
        return program(evidence, CB_CLUE_RESTRICT, FALSE,
                       "It passes without that __restrict__, and clang's code fails with it.");
    if (sanitizer && (clang_fails || !cb_evidence_no(evidence, CB_CLUE_PASSING_FAULT)))
        return program(evidence, CB_CLUE_SANITIZER, FALSE,
                       "A sanitizer found a fault in the program.");
    if (warning == CB_CAUSE_HOST_CALL || warning == CB_CAUSE_DANGLING)
        return program(evidence, CB_CLUE_WARNING, !clang_fails, "nvcc warns about that line.");
    if (cb_evidence_yes(evidence, CB_CLUE_ZERO) &&
        (clang_fails || warning == CB_CAUSE_UNINITIALISED))
        return program(evidence, CB_CLUE_ZERO, FALSE, "It passes once that variable is set.");

    if (ubsan_matters(evidence) && !(clang_passes && cb_evidence_yes(evidence, CB_CLUE_PASS)))
        return program(evidence, CB_CLUE_UBSAN, TRUE, UNDEFINED);
    if (sanitizer && !fault_may_be_compilers(evidence))
        return program(evidence, CB_CLUE_SANITIZER, TRUE,
                       "A sanitizer found a fault, though only on the failing side.");
    if (evidence->clues[CB_CLUE_ASM].cause)
        return program(evidence, CB_CLUE_ASM, TRUE,
                       "It passes once that asm statement is volatile and clobbers memory.");
    if (no_restrict && !clang_passes)
        return program(evidence, CB_CLUE_RESTRICT, TRUE, "It passes without that __restrict__.");
    if (cb_evidence_yes(evidence, CB_CLUE_VOLATILE))
        return program(evidence, CB_CLUE_VOLATILE, TRUE,
                       "It passes once those accesses are volatile, which matters only if "
                       "another thread uses the same memory.");
    if (!clang_fails)
        return undecided;
    CbClassification verdict =
        program(evidence, CB_CLUE_CLANG, TRUE,
                "nvcc and clang both break it when they optimise, and they rarely share a bug.");
    verdict.clue = &evidence->clues[CB_CLUE_PASS];
    verdict.advice = "Look for what no sanitizer sees: a pointer or reference that outlives its "
                     "object, type punning, or a race through global memory.";
    return verdict;
}

/* Whether each experiment that could point at the program was made, and did not. */
static gboolean clears_program(const CbEvidence *evidence)
{
    static const CbClueKind kinds[] = { CB_CLUE_SANITIZER, CB_CLUE_NUMERICS, CB_CLUE_POISON,
                                        CB_CLUE_ZERO,      CB_CLUE_RESTRICT, CB_CLUE_ASM,
                                        CB_CLUE_VOLATILE };
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!cb_evidence_no(evidence, kinds[i]))
            return FALSE;
    return evidence->confirmed && !evidence->well_known &&
           (cb_evidence_no(evidence, CB_CLUE_LAUNCH) || evidence->has_front_ends);
}

/* How the program could still be at fault, though the experiments point at the compiler. */
static CbClassification find_doubt(const CbEvidence *evidence)
{
    if (evidence->intermittent)
        return without_clue(CB_CLASS_UNKNOWN,
                            "The experiments point at the compiler, but the failure comes and "
                            "goes, as a race does.",
                            "Look for threads, blocks or streams that share global memory with "
                            "nothing to order them.");
    if (cb_evidence_yes(evidence, CB_CLUE_WARNING) &&
        (cb_evidence_may_stem_from(evidence, evidence->clues[CB_CLUE_WARNING].cause) ||
         evidence->clues[CB_CLUE_WARNING].cause == CB_CAUSE_UNINITIALISED))
        return without_clue(CB_CLASS_UNKNOWN,
                            "The experiments point at the compiler, but nvcc warns about the "
                            "failing kernel.",
                            "Fix what nvcc warns about, and run explain again.");
    if (evidence->has_activemask)
        return without_clue(CB_CLASS_UNKNOWN,
                            "The experiments point at the compiler, but the kernel uses "
                            "__activemask(), whose value the optimiser is free to change.",
                            "Compute the mask with __ballot_sync() before the branch, and run "
                            "explain again.");
    if (evidence->hides_unspecified)
        return without_clue(CB_CLASS_UNKNOWN,
                            "The experiments point at the compiler, but at a shuffle or an "
                            "approximate instruction, whose result may rightly differ.",
                            "Check that each shuffle reads a lane that takes part in it, and that "
                            "the test allows for the error of fast math.");
    if (evidence->has_local_arrays && evidence->clues[CB_CLUE_UBSAN].answer == CB_UNTESTED)
        return without_clue(CB_CLASS_UNKNOWN,
                            "The experiments point at the compiler, but UBSan could not check the "
                            "kernel's local arrays.",
                            "Check the indexes of those arrays: one that is out of bounds can fail "
                            "in the same way.");
    return undecided;
}

static CbClassification of_compiler(const CbEvidence *evidence)
{
    gboolean opaque_cures = cb_evidence_yes(evidence, CB_CLUE_OPAQUE);
    /* Both compilers take an asm statement at its word, so neither checks one. */
    gboolean clang_is_right = cb_evidence_blames(evidence, CB_STAGE_CICC) && !evidence->has_asm &&
                              cb_evidence_no(evidence, CB_CLUE_UBSAN) &&
                              cb_evidence_no(evidence, CB_CLUE_CLANG);
    if (!clears_program(evidence) || !(opaque_cures || clang_is_right))
        return undecided;

    CbClassification doubt = find_doubt(evidence);
    if (doubt.reason)
        return doubt;
    return (CbClassification){
        .class = CB_CLASS_COMPILER_SUSPECTED,
        .reason = opaque_cures ? "An edit that cannot change what the PTX computes cures it, so "
                                 "the PTX was likely assembled wrongly."
                               : "UBSan reports nothing, no change to the source that was tried "
                                 "cures it, and clang's optimised code passes.",
        .clue = &evidence->clues[opaque_cures ? CB_CLUE_OPAQUE : CB_CLUE_PASS],
        .cause = CB_CAUSE_MISCOMPILE,
        .likely = TRUE,
    };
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
                        "Fix what the evidence shows in the program, and run explain again.");
}

static CbClassification unknown(const CbEvidence *evidence)
{
    const char *reason = "No experiment points clearly at the program or at the compiler.";
    const char *advice = "Supply what any experiment that was not done needs. Look for races "
                         "through global memory and for type punning, which no experiment sees.";
    if (evidence->well_known) {
        reason = "This error usually comes from how the program is built or launched.";
        advice = "Check its usual causes, which are listed with the likeliest first.";
    } else if (cb_evidence_yes(evidence, CB_CLUE_UNOPTIMISED)) {
        reason = "The sides compile different text, but the failing side's passes with -G, so the "
                 "other text may only hide the bug.";
        advice = "Run explain again, with the failing side's flags in --flags, and --good -G.";
    } else if (cb_evidence_yes(evidence, CB_CLUE_SANITIZER)) {
        reason = "A sanitizer reports a bad access, but in no other build of the same source, so "
                 "wrong code may be what makes it.";
        advice = "Check how that address is computed. If it is right in the source, --bundle DIR "
                 "writes a report for NVIDIA.";
    } else if (!evidence->flips) {
        reason = "No option that was tried removes the failure.";
        advice = "Look at the program and its input before the compiler. To try options of your "
                 "own, name them with --good.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_PREPROCESSOR)) {
        reason = "The two sides compile different text, but the difference that matters was not "
                 "found in your files.";
        advice = "Look for library headers that test a macro which the flags change.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_HOST)) {
        reason = "The failure is in host code, where no cause was found.";
        advice = "A bug in the host compiler is rare. Look for a variable that is never set, for "
                 "type punning and for a race, which UBSan and ASan do not see.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_LINK)) {
        reason = "The two sides link the same code in different ways.";
        advice = "Look for a symbol with two definitions, and for two copies of the CUDA runtime "
                 "in one process.";
    } else if (cb_evidence_blames(evidence, CB_STAGE_RUNTIME)) {
        reason = "The same program passes or fails depending on its environment variables.";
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
