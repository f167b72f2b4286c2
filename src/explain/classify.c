#include "classify.h"

gboolean cb_evidence_run_flips(const CbEvidence *evidence)
{
    return evidence->flips && !evidence->build_fails;
}

gboolean cb_evidence_blames(const CbEvidence *evidence, CbStage stage)
{
    return evidence->has_stage && evidence->stage == stage;
}

gboolean cb_evidence_blames_device_code(const CbEvidence *evidence)
{
    return cb_evidence_blames(evidence, CB_STAGE_CICC) ||
           cb_evidence_blames(evidence, CB_STAGE_PTXAS) ||
           cb_evidence_blames(evidence, CB_STAGE_JIT);
}

static CbClass unknown(const CbEvidence *evidence)
{
    if (evidence->well_known)
        return (CbClass){ "unknown", "The error is a well-known one, with causes of its own.",
                          "Go through the usual causes, from the top." };
    if (!evidence->flips)
        return (CbClass){ "unknown", "No option that was tried removes the failure.",
                          "Look at the program and its input before the compiler. To try options "
                          "of your own, name them with --good." };
    if (cb_evidence_blames(evidence, CB_STAGE_PREPROCESSOR))
        return (CbClass){ "unknown", "The two sides compile different source text.",
                          "Read the code that the macros select: an assert() with side effects, "
                          "or a type or constant that depends on __CUDA_ARCH__." };
    if (cb_evidence_blames(evidence, CB_STAGE_HOST))
        return (CbClass){ "unknown", "The failure is in host code, which no sanitizer checked.",
                          "Undefined behaviour is far likelier than a bug in the host compiler: "
                          "build with -g -Xcompiler -fsanitize=undefined,-fsanitize=address." };
    if (cb_evidence_blames(evidence, CB_STAGE_LINK))
        return (CbClass){ "unknown", "The two sides link the same code in different ways.",
                          "Look for a symbol with two definitions, and for two copies of the CUDA "
                          "runtime in one process." };
    if (cb_evidence_blames(evidence, CB_STAGE_RUNTIME))
        return (CbClass){ "unknown", "The environment decides, not the compiler.",
                          "Look for what the program takes for granted and CUDA does not promise: "
                          "that two kernels run at once, or that one stream waits for another." };
    return (CbClass){ "unknown", "The evidence clears neither the program nor the compiler.",
                      "Make the experiments that were not done, if you can. Look for races through "
                      "global memory and for signed overflow, which no sanitizer sees." };
}

CbClass cb_classify(const CbEvidence *evidence)
{
    if (cb_failure_is(evidence->failure, CB_FAILURE_TOOL_CRASH))
        return (CbClass){ "compiler-crash",
                          "A compiler that crashes has a bug, whatever its input.",
                          "Try another toolkit, and report the crash: --reduce shrinks the source, "
                          "and --bundle DIR writes the report." };
    if (evidence->build_fails)
        return (CbClass){ "build", "The program does not build with these options.",
                          "Start from the diagnostic: the build or the source has to change." };
    if (evidence->failure == cb_failure_cuda("cudaErrorNoKernelImageForDevice"))
        return (CbClass){ "build", "The program was built with no code that this GPU can run.",
                          "Add this GPU's target to the build, as with -arch=native." };
    if (evidence->sanitizer == CB_YES)
        return (CbClass){ "program", "A sanitizer found a fault in the program.",
                          "Mend the line that the sanitizer names. Options that hide the fault do "
                          "not remove it." };
    if (evidence->numerics == CB_YES)
        return (CbClass){ "numerics", "The result depends on how floating point is computed.",
                          "Compare with a tolerance, or pin down the operations that matter with "
                          "intrinsics such as __fmul_rn(), or keep the option for the file that "
                          "needs it." };
    if (evidence->confirmed && cb_evidence_blames_device_code(evidence) &&
        evidence->sanitizer == CB_NO && evidence->numerics == CB_NO && !evidence->well_known)
        return (
            CbClass){ "compiler-suspected",
                      "The compiler is suspected, but undefined behaviour is not ruled out: no "
                      "sanitizer sees signed overflow, broken aliasing rules or races through "
                      "global memory.",
                      "Read the kernel for undefined behaviour. If it has none, use the passing "
                      "side's options for that file and report it to NVIDIA: --reduce shrinks "
                      "the source, and --bundle DIR writes the report." };
    return unknown(evidence);
}
