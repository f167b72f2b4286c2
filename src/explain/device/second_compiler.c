/* Has clang optimise the guilty kernels. Two compilers rarely have the same bug. */
#include "../experiment.h"

static gboolean test_flags(CbExplainState *state, const char *const *flags, CbReproduced *seen,
                           GError **error)
{
    g_auto(CbVariant) variant = { 0 };
    CbResult result = { .seen = CB_INCONCLUSIVE };
    if (!cb_clang_variant(state, CB_SECOND_COMPILER, flags, &variant, error) ||
        (variant.files &&
         !cb_subject_test(state->subject, &variant, 1, CB_CONFIRMED, &result, error)))
        return FALSE;
    *seen = result.seen;
    if (!variant.files || *seen != CB_INCONCLUSIVE)
        return TRUE;
    g_autofree char *words = g_strjoinv(" ", (char **)flags);
    return cb_explain_not_done(state, CB_SECOND_COMPILER, "clang's code at %s %s%s", words,
                               result.reason ? "cannot be judged: " : "fails in another way",
                               result.reason ? result.reason : "");
}

/* Unlike nvcc, clang can repair all overflows. That proves a line only if there is just one. */
static gboolean try_wrapping(CbExplainState *state, CbRecord *overflow, CbReproduced *seen,
                             GError **error)
{
    if (!test_flags(state, CB_WORDS("-O3", "-fwrapv"), seen, error))
        return FALSE;
    if (*seen == CB_INCONCLUSIVE)
        return TRUE;
    cb_explain_say(state,
                   "Optimised by clang, the kernel fails in the same way, and %s with -fwrapv.",
                   *seen == CB_REPRODUCED ? "still does" : "passes");
    if (*seen == CB_REPRODUCED)
        return cb_record_doubt(overflow, "UBSan reports an overflow, though it is not the cause.",
                               "Fix the overflow, and run explain again.");
    return cb_record_sign(
        overflow, overflow->lines->len == 1 ? CB_PROOF : CB_SEEN, overflow->cause,
        "The kernel overflows, and passes once an optimiser may not exploit that.");
}

/* That two optimisers break the kernels is a hint of a fault, and completes a repair that cures. It
 * adds nothing to a fault that was seen, nor where any faster code may add up its sums in another
 * order. */
static gboolean may_add_to_evidence(const CbEvidence *evidence)
{
    gboolean has_cure = FALSE;
    CB_FOR_EACH (const CbRecord, record, evidence) {
        if (record->cause == CB_CAUSE_SUM_ORDER)
            return FALSE;
        has_cure |= record->strength == CB_TIED;
    }
    return has_cure || cb_evidence_strength(evidence) < CB_SEEN;
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    CbReproduced seen;
    if (!test_flags(state, CB_WORDS("-O3"), &seen, error))
        return FALSE;
    if (seen == CB_INCONCLUSIVE)
        return TRUE;
    if (seen == CB_NOT_REPRODUCED) {
        cb_explain_say(state, "Fully optimised by clang, the kernel passes.");
        if (state->location->has_asm)
            return cb_record_doubt(
                record, "The kernel has inline assembly, which neither compiler checks.",
                "Check the operands, constraints and clobbers of each asm statement.");
        record->whom = CB_CLASS_COMPILER_SUSPECTED;
        return cb_record_sign(record, CB_HINT, CB_CAUSE_MISCOMPILE,
                              "UBSan reports nothing, no change to the source that was tried cures "
                              "it, and clang's optimised code passes.");
    }

    CbRecord *overflow = cb_evidence_find_cause(state->evidence, CB_CAUSE_SIGNED_OVERFLOW);
    if (overflow && !try_wrapping(state, overflow, &seen, error))
        return FALSE;
    if (seen != CB_REPRODUCED || !may_add_to_evidence(state->evidence))
        return seen == CB_INCONCLUSIVE || cb_record_clear(record);

    /* If it fails unoptimised too, the reason may be that it was written for nvcc. */
    if (!test_flags(state, CB_WORDS("-O0"), &seen, error))
        return FALSE;
    if (seen == CB_REPRODUCED)
        cb_explain_say(state,
                       "Compiled by clang, the kernel fails whether it is optimised or not.");
    if (seen != CB_NOT_REPRODUCED)
        return TRUE;
    cb_explain_say(state,
                   "Compiled by clang, the kernel passes at -O0 and fails in the same way at -O3.");
    return cb_record_sign(
        record, CB_HINT, CB_CAUSE_UNDEFINED,
        "nvcc and clang both break it when they optimise, and they rarely share a bug.");
}

static void start(CbExplainState *state)
{
    cb_clang_expect(state, CB_WORDS("-O3"));
    cb_clang_expect(state, CB_WORDS("-O3", "-fwrapv"));
    cb_clang_expect(state, CB_WORDS("-O0"));
}

/* clang computes floating point in its own way, so it tells nothing where that matters. */
static gboolean applies(const CbExplainState *state)
{
    return !cb_evidence_find_sign(state->evidence, CB_NUMERICS) &&
           !cb_evidence_find_cause(state->evidence, CB_CAUSE_SUM_ORDER);
}

/* clang's PTX goes through the same ptxas, so it says nothing about that stage. */
const CbExperiment cb_experiment_second_compiler = {
    .name = CB_SECOND_COMPILER,
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT(CB_STAGE_CICC),
    .applies = applies,
    .check = check,
    .start = start,
};
