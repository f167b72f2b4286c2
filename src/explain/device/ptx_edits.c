/* Takes one freedom away from ptxas at a time, by editing the guilty kernels' PTX. */
#include "../edit_search.h"
#include "../lines.h"
#include "cudabisect/ptx/instructions.h"

/* "It passes once 'INSTRUCTION' at x.cu:3 CHANGE"; or "It still fails when EVERYWHERE". */
static gboolean try_edit(CbExplainState *state, CbPtxEditKind kind, const char *change,
                         const char *everywhere, CbRecord *record, GError **error)
{
    CbVariant traced = { .base = CB_BASE_TRACED };
    const GPtrArray *modules = cb_subject_modules(state->subject, &traced, error);
    g_autoptr(CbEditSearch) search = cb_edit_search_new(state, traced);
    /* To hide the address of a false read-only load cures too, and says nothing against ptxas. */
    gboolean spares_addresses =
        kind == CB_PTX_OPAQUE && cb_evidence_find_cause(state->evidence, CB_CAUSE_READ_ONLY);
    CB_FOR_EACH (const CbModule, module, modules) {
        g_autoptr(GPtrArray) instructions = spares_addresses
                                                ? cb_ptx_apart_from_read_only(module->instructions)
                                                : g_ptr_array_ref(module->instructions);
        cb_edit_search_add(search, module->unit, module->name, module->text,
                           cb_ptx_edits(g_bytes_get_data(module->text, NULL), instructions, kind));
    }
    if (kind == CB_PTX_OPAQUE)
        cb_edit_search_want_instruction(search);
    if (!modules || !cb_edit_search_run(search, record, error))
        return FALSE;

    g_autofree char *place = cb_lines_place(record->lines);
    if (record->subject)
        cb_explain_say(state, "It passes once '%s'%s %s.", record->subject, place, change);
    /* No edit brings back an access that cicc has removed, so a failure then clears nothing. */
    else if (record->strength == CB_CLEAR && cb_edit_search_count(search) > 0 &&
             state->location->stage != CB_STAGE_CICC)
        cb_explain_say(state, "It still fails when %s.", everywhere);
    return TRUE;
}

static gboolean check_read_only(CbExplainState *state, CbRecord *record, GError **error)
{
    return try_edit(state, CB_PTX_COHERENT, "is not a read-only load",
                    "no load in the PTX is read-only", record, error) &&
           (record->strength < CB_HINT ||
            cb_record_sign(record, record->strength, CB_CAUSE_READ_ONLY,
                           "It passes once those loads may see what the kernel has written."));
}

const CbExperiment cb_experiment_read_only_loads = {
    .name = "Read-only loads",
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT_ASSEMBLY,
    .check = check_read_only,
};

/* A volatile access is also a slower one. If a delay of the failing side cures too, the access may
 * only hold up a thread on its way to the one that races. */
static void put_delayed_lines_first(const CbExplainState *state, CbRecord *record)
{
    const CbRecord *delays = cb_evidence_find_sign(state->evidence, CB_DELAYS);
    const CbSourceLine *first = record->lines->len > 0 ? record->lines->pdata[0] : NULL;
    if (!delays || delays->strength != CB_HINT ||
        (first && cb_lines_contain(delays->lines, first->file, first->line)))
        return;
    g_autoptr(GPtrArray) own = record->lines;
    record->lines = cb_source_lines_new();
    cb_lines_add_all(record->lines, delays->lines);
    cb_lines_add_all(record->lines, own);
}

static gboolean check_volatile(CbExplainState *state, CbRecord *record, GError **error)
{
    if (!try_edit(state, CB_PTX_VOLATILE, "is volatile",
                  "every load and store in the PTX is volatile", record, error))
        return FALSE;
    if (record->strength < CB_HINT)
        return TRUE;
    /* Where ptxas has no part in the failure, this shows that the memory does change meanwhile. */
    const CbRecord *pointer = cb_evidence_find_cause(state->evidence, CB_CAUSE_RESTRICT);
    if (pointer && state->location->stage == CB_STAGE_CICC) {
        g_ptr_array_set_size(record->lines, 0);
        cb_lines_add_all(record->lines, pointer->lines);
        return cb_record_sign(record, CB_SEEN, CB_CAUSE_RESTRICT,
                              "It passes without that __restrict__, and with volatile accesses.");
    }
    put_delayed_lines_first(state, record);
    return cb_record_sign(record, record->strength, CB_CAUSE_RACE,
                          "It passes once those accesses are volatile, which matters only if "
                          "another thread uses the same memory.");
}

/* A volatile load is not read-only either, so its cure would add nothing. */
static gboolean has_no_false_read_only(const CbExplainState *state)
{
    return !cb_evidence_find_cause(state->evidence, CB_CAUSE_READ_ONLY);
}

const CbExperiment cb_experiment_volatile_accesses = {
    .name = "Volatile accesses",
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT_DEVICE_CODE,
    .applies = has_no_false_read_only,
    .check = check_volatile,
};

static gboolean check_opaque(CbExplainState *state, CbRecord *record, GError **error)
{
    if (!try_edit(
            state, CB_PTX_OPAQUE,
            "has its result hidden from ptxas, by an xor with a zero that is loaded at run time",
            "each result of 16, 32 or 64 bits in the PTX is hidden from ptxas", record, error))
        return FALSE;
    record->whom = CB_CLASS_COMPILER_SUSPECTED;
    return record->strength < CB_HINT ||
           cb_record_sign(record, record->strength, CB_CAUSE_MISCOMPILE,
                          "An edit that cannot change what the PTX computes cures it, so the PTX "
                          "was likely assembled wrongly.");
}

const CbExperiment cb_experiment_opaque = {
    .name = "Hiding values from ptxas",
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT_ASSEMBLY,
    .check = check_opaque,
};
