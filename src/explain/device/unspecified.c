/* Reads the guilty PTX for instructions whose result may differ between two right compilations. */
#include "../experiment.h"

/* A shuffle gives garbage from a lane that takes no part. An approximation that ptxas works out
 * itself need not equal the GPU's. */
#define UNSPECIFIED "^shfl\\.|\\.(approx|full)\\."

static gboolean is_operand(const CbPtxInstruction *instruction, const char *name)
{
    for (char **operand = instruction->operands; *operand; operand++) {
        g_auto(GStrv) parts = g_strsplit(*operand, "|", -1); /* "%r1|%p1" */
        if (g_strv_contains(cb_words_of(parts), name))
            return TRUE;
    }
    return FALSE;
}

/* Whether one of the `hidden` instruction's registers goes to or comes from such an instruction. */
static gboolean touches_unspecified(const GPtrArray *instructions, const CbPtxInstruction *hidden)
{
    g_autoptr(GRegex) unspecified = g_regex_new(UNSPECIFIED, G_REGEX_RAW, 0, NULL);
    CB_FOR_EACH (const CbPtxInstruction, other, instructions) {
        if (other->function != hidden->function ||
            !g_regex_match(unspecified, other->opcode, 0, NULL))
            continue;
        for (char **operand = hidden->operands; *operand; operand++)
            if (**operand == '%' && is_operand(other, *operand))
                return TRUE;
    }
    return FALSE;
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    const GPtrArray *modules = cb_traced_modules(state, error);
    if (!modules)
        return FALSE;
    if (cb_modules_have_opcode(modules, "^activemask"))
        return cb_record_doubt(
            record, "The kernel uses __activemask(), whose value the optimiser is free to change.",
            "Compute the mask with __ballot_sync() before the branch, and run explain again.");

    const CbRecord *hidden = cb_evidence_find_cause(state->evidence, CB_CAUSE_MISCOMPILE);
    g_autoptr(GPtrArray) instructions = cb_modules_instructions(modules);
    for (guint i = 0; hidden && hidden->subject && i < instructions->len; i++) {
        g_autofree char *text = cb_ptx_instruction_text(instructions->pdata[i]);
        if (g_str_equal(text, hidden->subject) &&
            touches_unspecified(instructions, instructions->pdata[i]))
            return cb_record_doubt(record,
                                   "The cure is not at an exact value, but at a shuffle or an "
                                   "approximate instruction, whose result may rightly differ.",
                                   "Check that each shuffle reads a lane that takes part in it, "
                                   "and that the test allows for the error of fast math.");
    }
    return cb_record_clear(record);
}

const CbExperiment cb_experiment_unspecified = {
    .name = "Unspecified results",
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT_DEVICE_CODE,
    .check = check,
};
