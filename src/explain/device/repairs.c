/* Takes away one freedom of the optimiser at a time, by editing the preprocessed source. */
#include "cudabisect/source/source.h"

#include "../edit_search.h"
#include "../lines.h"

/* What an asm statement depends on besides its operands: memory, other threads, or the time. */
#define HIDDEN_STATE                                                                               \
    "\\b(ldu?|st|atom|red|cp|(ld|st)matrix|w?g?mma|multimem|(m|mem)?bar(rier)?|fence|shfl|vote|"   \
    "match|redux|activemask|addc|subc|madc|tex|suld|sust)\\b|\\.cc\\b|%(clock|globaltimer)"

typedef struct {
    CbRepairKind kind;
    CbBase base;
    CbCause cause;
    const char *subject, *change; /* "SUBJECT 'x' at x.cu:3 CHANGE" */
    const char *everywhere;
    const char *reason;
    const char *only; /* if not NULL, a pattern for the subjects of the places to edit */
} Repair;

/* A search of the repair's places in the guilty functions. */
static CbEditSearch *find_places(CbExplainState *state, const Repair *repair, GError **error)
{
    CbVariant base = { .base = repair->base };
    const GPtrArray *modules = cb_subject_modules(state->subject, &base, error);
    g_autoptr(CbEditSearch) search = cb_edit_search_new(state, base);
    CB_FOR_EACH (const CbModule, module, modules) {
        if (!module->source)
            continue;
        g_autoptr(GBytes) text = cb_unit_read(module->unit, module->source, error);
        if (!text)
            return NULL;
        CbEdits *edits = cb_repairs_find(g_bytes_get_data(text, NULL), repair->kind);
        for (guint i = edits->list->len; i-- > 0;) {
            const CbEdit *edit = edits->list->pdata[i];
            if (cb_lines_is_innocent(state->location, module->unit,
                                     g_array_index(edit->lines, CbFileLine, 0)) ||
                (repair->only &&
                 !g_regex_match_simple(repair->only, edit->subject, G_REGEX_RAW, 0)))
                g_ptr_array_remove_index(edits->list, i);
        }
        cb_edit_search_add(search, module->unit, module->source, text, edits);
    }
    return modules ? g_steal_pointer(&search) : NULL;
}

static gboolean try_repair(CbExplainState *state, const Repair *repair, CbRecord *record,
                           GError **error)
{
    g_autoptr(CbEditSearch) search = find_places(state, repair, error);
    if (!search || !cb_edit_search_run(search, record, error))
        return FALSE;
    g_autofree char *place = cb_lines_place(record->lines);
    if (record->subject)
        cb_explain_say(state, "%s '%s'%s %s.", repair->subject, record->subject, place,
                       repair->change);
    else if (record->strength == CB_CLEAR && cb_edit_search_count(search) > 0 && !repair->only)
        cb_explain_say(state, "%s", repair->everywhere);
    return record->strength < CB_HINT ||
           cb_record_sign(record, record->strength, repair->cause, repair->reason);
}

/* The control makes the same edits with zeros. If the passing side fails with those too, it may be
 * the edits that break it, and not the values. */
static gboolean check_poison(CbExplainState *state, CbRecord *record, GError **error)
{
    Repair repair = {
        CB_REPAIR_POISON_LOCALS,
        CB_BASE_PASSING,
        CB_CAUSE_UNINITIALISED,
        "The passing side fails once",
        "starts as garbage",
        .everywhere = "The passing side still passes when its local variables start as garbage.",
        .reason = "The result depends on what a variable holds before it is set."
    };
    if (!try_repair(state, &repair, record, error))
        return FALSE;
    if (record->strength < CB_HINT)
        return TRUE;

    repair.kind = CB_REPAIR_ZERO_LOCALS;
    g_autoptr(CbEditSearch) control = find_places(state, &repair, error);
    CbResult result;
    if (!control || !cb_edit_search_probe(control, &result, error))
        return FALSE;
    if (result.seen != CB_NOT_REPRODUCED)
        return cb_record_doubt(
            record,
            "The passing side does not pass when its local variables are filled, even with zeros.",
            "Give each local variable a value before it is read, and run explain again.");
    cb_explain_say(state, "The passing side passes when its local variables start as zero.");
    record->strength = record->subject ? CB_SEEN : CB_HINT;
    return TRUE;
}

static gboolean check_zeroes(CbExplainState *state, CbRecord *record, GError **error)
{
    Repair repair = { CB_REPAIR_ZERO_LOCALS,
                      CB_BASE_FAILING,
                      CB_CAUSE_UNINITIALISED,
                      "It passes once",
                      "starts as zero",
                      .everywhere = "It still fails when its local variables start as zero.",
                      .reason = "It passes once that variable is set." };
    return try_repair(state, &repair, record, error);
}

static gboolean check_restrict(CbExplainState *state, CbRecord *record, GError **error)
{
    Repair repair = { CB_REPAIR_RESTRICT,
                      CB_BASE_FAILING,
                      CB_CAUSE_RESTRICT,
                      "It passes once",
                      "is not __restrict__",
                      .everywhere = "It still fails with no __restrict__.",
                      .reason = "It passes without that __restrict__." };
    return try_repair(state, &repair, record, error);
}

/* Any asm that clobbers memory keeps its neighbours in order, and so can hide their fault. Those
 * that can be guilty are therefore repaired without the others first. */
static gboolean check_asm(CbExplainState *state, CbRecord *record, GError **error)
{
    Repair repair = { CB_REPAIR_ASM,
                      CB_BASE_FAILING,
                      CB_CAUSE_INLINE_ASM,
                      "It passes once the asm",
                      "is volatile and clobbers memory",
                      .everywhere = "It still fails when each asm is volatile and clobbers memory.",
                      .reason =
                          "It passes once that asm statement is volatile and clobbers memory.",
                      .only = HIDDEN_STATE };
    if (!try_repair(state, &repair, record, error))
        return FALSE;
    /* The repair's words never reach ptxas, so they cure a failure there only by moving code. */
    if (record->subject && state->location->stage == CB_STAGE_CICC)
        return cb_record_sign(
            record, CB_PROOF, repair.cause,
            "The asm statement depends on more than its operands, and does not tell the compiler.");
    if (record->strength != CB_CLEAR)
        return TRUE;
    repair.only = NULL;
    return try_repair(state, &repair, record, error) &&
           (record->strength < CB_HINT ||
            cb_record_doubt(
                record, "It passes once an asm statement that only computes is made volatile.",
                "Check the operands and constraints of that statement, and the code around it."));
}

#define REPAIR(title, function)                                                                    \
    {                                                                                              \
        .name = (title), .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,                           \
        .stages = CB_AT_DEVICE_CODE, .check = (function)                                           \
    }

const CbExperiment cb_experiment_poison = REPAIR("Unset variables", check_poison);
const CbExperiment cb_experiment_zeroes = REPAIR("Zeroed variables", check_zeroes);
const CbExperiment cb_experiment_no_restrict = REPAIR("__restrict__", check_restrict);
const CbExperiment cb_experiment_volatile_asm = REPAIR("Inline assembly", check_asm);
