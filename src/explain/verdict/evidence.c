#include "evidence.h"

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

gboolean cb_evidence_blames_asm(const CbEvidence *evidence)
{
    return evidence->clues[CB_CLUE_ASM].cause && cb_evidence_blames(evidence, CB_STAGE_CICC);
}

gboolean cb_evidence_may_stem_from(const CbEvidence *evidence, CbCause cause)
{
    return cb_evidence_blames(evidence, CB_STAGE_CICC) || cause == CB_CAUSE_OUT_OF_BOUNDS ||
           cause == CB_CAUSE_MISALIGNED || cause == CB_CAUSE_MISSING_RETURN ||
           cause == CB_CAUSE_DIVISION;
}

gboolean cb_evidence_needs_cause(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && cb_evidence_blames_device_code(evidence) &&
           !cb_evidence_yes(evidence, CB_CLUE_LAUNCH) &&
           !cb_evidence_yes(evidence, CB_CLUE_NUMERICS) &&
           !cb_evidence_yes(evidence, CB_CLUE_POISON) && !cb_evidence_blames_asm(evidence);
}
