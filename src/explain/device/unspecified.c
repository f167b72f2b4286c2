/* Reads the guilty PTX for instructions whose result may differ between two right compilations. */
#include "../experiments.h"
#include "../guilty_code.h"

#define NAME "Unspecified results"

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

static gboolean run(CbExplainState *state, GError **error)
{
    g_autoptr(GPtrArray) files = cb_guilty_ptx(state, state->traced_units, error);
    if (!files)
        return FALSE;
    g_autoptr(GPtrArray) instructions = cb_guilty_instructions(files);
    CbEvidence *evidence = &state->evidence;
    evidence->has_activemask = cb_ptx_find_opcode(instructions, "^activemask") != NULL;
    evidence->has_local_arrays = cb_ptx_find_opcode(instructions, "^ld\\.local") != NULL;

    const char *hidden = evidence->clues[CB_CLUE_OPAQUE].subject;
    for (guint i = 0; hidden && i < instructions->len; i++) {
        g_autofree char *text = cb_ptx_instruction_text(instructions->pdata[i]);
        if (g_str_equal(text, hidden) && touches_unspecified(instructions, instructions->pdata[i]))
            evidence->hides_unspecified = TRUE;
    }
    return TRUE;
}

const CbExperiment cb_experiment_unspecified = {
    .name = NAME,
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = cb_evidence_needs_cause,
    .run = run,
};
