/* Takes away one freedom of the optimiser at a time, by editing the preprocessed source. */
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
    const char *everywhere;       /* the sentence for when no place cures; or NULL */
    const char *reason;
    const char *only;       /* if not NULL, a pattern for the subjects of the places to edit */
    const GPtrArray *lines; /* CbSourceLine: if not NULL, where those places must be */
} Repair;

/* Whether a repair for `cause` might have cured code whose source nvcc did not compile. Where the
 * failure comes from assembling, edits of the PTX undo all that a repair would, but for an unset
 * value. That shows in the PTX as a load of local memory, or as a comment of the compiler's. */
static gboolean misses_source(const CbExplainState *state, const CbModule *module, CbCause cause)
{
    if (module->source || state->location->stage == CB_STAGE_CICC)
        return !module->source;
    const GPtrArray *instructions = module->instructions;
    const CbPtxInstruction *first = instructions->pdata[0],
                           *last = instructions->pdata[instructions->len - 1];
    const char *code = (const char *)g_bytes_get_data(module->text, NULL) + first->start;
    return cause == CB_CAUSE_UNINITIALISED &&
           (cb_ptx_find_opcode(instructions, "^ld\\.local") ||
            g_strstr_len(code, (gssize)(last->end - first->start), "// implicit-def"));
}

static gboolean try_repair(CbExplainState *state, const Repair *repair, CbRecord *record,
                           GError **error)
{
    const GPtrArray *modules =
        cb_subject_modules(state->subject, &(CbVariant){ .base = CB_BASE_FAILING }, error);
    if (!modules)
        return FALSE;
    record->strength = CB_NOT_MADE;
    CB_FOR_EACH (const CbModule, module, modules)
        if (misses_source(state, module, repair->cause))
            return cb_explain_not_done(state, "Repairs",
                                       "the failing kernel was not compiled by nvcc");

    g_autoptr(CbEditSearch) search = cb_edit_search_of_repair(state, repair->base, repair->kind,
                                                              repair->only, repair->lines, error);
    if (!search || !cb_edit_search_run(search, record, error))
        return FALSE;
    g_autofree char *place = cb_lines_place(record->lines);
    if (record->subject)
        cb_explain_say(state, "%s '%s'%s %s.", repair->subject, record->subject, place,
                       repair->change);
    else if (record->strength == CB_CLEAR && cb_edit_search_count(search) > 0 && repair->everywhere)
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

    g_autoptr(CbEditSearch) control =
        cb_edit_search_of_repair(state, repair.base, CB_REPAIR_ZERO_LOCALS, NULL, NULL, error);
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

static gboolean has_reported_race(const CbExplainState *state)
{
    const CbRecord *report = cb_evidence_find_sign(state->evidence, CB_SANITIZERS);
    return report && report->cause == CB_CAUSE_RACE && state->location->stage == CB_STAGE_CICC;
}

/* cicc drops the stores that only other threads of a warp would read, so no edit of the PTX cures
 * that race. A wait anywhere else might only hide another fault from the optimiser. */
static gboolean check_warp(CbExplainState *state, CbRecord *record, GError **error)
{
    Repair repair = { CB_REPAIR_WAIT_FOR_WARP,
                      CB_BASE_FAILING,
                      CB_CAUSE_RACE,
                      "It passes once",
                      "is followed by __syncwarp()",
                      .reason = "It passes once the threads of a warp wait for each other there.",
                      .lines = cb_evidence_find_sign(state->evidence, CB_SANITIZERS)->lines };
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
    repair.everywhere = "It still fails when each asm is volatile and clobbers memory.";
    return try_repair(state, &repair, record, error) &&
           (record->strength < CB_HINT ||
            cb_record_doubt(
                record, "It passes once an asm statement that only computes is made volatile.",
                "Check the operands and constraints of that statement, and the code around it."));
}

/* Each of these repairs applies only where the template shows its fault, so a cure is a proof. */
static gboolean check_operands(CbExplainState *state, CbRecord *record, GError **error)
{
    static const struct {
        CbRepairKind kind;
        const char *change, *reason, *advice;
    } faults[] = {
        { CB_REPAIR_ASM_KEEP_OUTPUTS, "has \"+\" in place of \"=\"",
          "The asm statement needs the old value of an output, which \"=\" discards.",
          "Write \"+\" for an output that the asm reads, or does not always set." },
        { CB_REPAIR_ASM_COPY_INPUTS, "gets a copy of the input that it writes",
          "The asm statement writes to an input, whose register the compiler goes on using.",
          "Declare a register with .reg inside the asm, and write to that." },
        { CB_REPAIR_ASM_UPDATE_INPUTS, "has the input that it writes as an output too",
          "The asm statement writes to an input, which the compiler takes to be unchanged.",
          "Move that operand to the outputs, with \"+\"." },
        { CB_REPAIR_ASM_EARLY_CLOBBER, "has \"&\" on its outputs",
          "The asm statement writes an output before it has read all inputs, and the two may share "
          "a register.",
          "Mark that output as an early clobber, with \"=&\" or \"+&\"." },
    };
    /* The first fault leaves a register unset. The others give PTX that no ptxas makes right. */
    guint n_faults = state->location->stage == CB_STAGE_CICC ? G_N_ELEMENTS(faults) : 1;
    cb_record_clear(record);
    for (guint i = 0; i < n_faults && record->strength == CB_CLEAR; i++) {
        Repair repair = { faults[i].kind,           CB_BASE_FAILING,  CB_CAUSE_ASM_OPERAND,
                          "It passes once the asm", faults[i].change, .reason = faults[i].reason };
        if (!try_repair(state, &repair, record, error))
            return FALSE;
        record->advice = faults[i].advice;
    }
    record->strength = record->subject ? CB_PROOF : record->strength;
    return TRUE;
}

static void expect_repair(CbExplainState *state, CbBase base, CbRepairKind kind)
{
    g_autoptr(CbEditSearch) search =
        cb_subject_has_spare_cores(state->subject)
            ? cb_edit_search_of_repair(state, base, kind, NULL, NULL, NULL)
            : NULL;
    if (search)
        cb_edit_search_expect(search);
}

/* These are the repairs that most kernels have places for. */
static void start_repairs(CbExplainState *state)
{
    expect_repair(state, CB_BASE_PASSING, CB_REPAIR_POISON_LOCALS);
    expect_repair(state, CB_BASE_FAILING, CB_REPAIR_ZERO_LOCALS);
    expect_repair(state, CB_BASE_FAILING, CB_REPAIR_RESTRICT);
}

#define REPAIR(title, ...)                                                                         \
    {                                                                                              \
        .name = (title), .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,                           \
        .stages = CB_AT_DEVICE_CODE, .check = __VA_ARGS__                                          \
    }

const CbExperiment cb_experiment_poison =
    REPAIR("Unset variables", check_poison, .start = start_repairs);
const CbExperiment cb_experiment_zeroes = REPAIR("Zeroed variables", check_zeroes);
const CbExperiment cb_experiment_no_restrict = REPAIR("__restrict__", check_restrict);
const CbExperiment cb_experiment_wait_for_warp =
    REPAIR("Waiting for the warp", check_warp, .applies = has_reported_race);
const CbExperiment cb_experiment_volatile_asm = REPAIR("Inline assembly", check_asm);
const CbExperiment cb_experiment_asm_operands = REPAIR("Constraints of asm", check_operands);
