/* Takes away one freedom of the optimiser at a time, by editing the preprocessed source. */
#include "cudabisect/source/repairs.h"

#include "edit_search.h"
#include "experiments.h"
#include "guilty_code.h"
#include "lines.h"

/* What an asm statement depends on besides its operands: memory, other threads, or the time. */
#define HIDDEN_STATE                                                                               \
    "\\b(ldu?|st|atom|red|cp|(ld|st)matrix|w?g?mma|multimem|(m|mem)?bar(rier)?|fence|shfl|vote|"   \
    "match|redux|activemask|addc|subc|madc|tex|suld|sust)\\b|\\.cc\\b|%(clock|globaltimer)"

typedef struct {
    CbRepairKind kind;
    CbSide side;
    CbClueKind clue;
    CbCause cause;
    const char *name;
    const char *subject, *change; /* "SUBJECT 'x' at x.cu:3 CHANGE" */
    const char *everywhere;
} Repair;

static const Repair poison = {
    CB_REPAIR_POISON_LOCALS,
    CB_PASSING,
    CB_CLUE_POISON,
    CB_CAUSE_UNINITIALISED,
    "Unset variables",
    "The passing side fails once",
    "starts as garbage",
    "The passing side still passes when its local variables start as garbage.",
};

static const Repair cures[] = {
    { CB_REPAIR_ZERO_LOCALS, CB_FAILING, CB_CLUE_ZERO, CB_CAUSE_UNINITIALISED, "Zeroed variables",
      "It passes once", "starts as zero",
      "It still fails when its local variables start as zero." },
    { CB_REPAIR_RESTRICT, CB_FAILING, CB_CLUE_RESTRICT, CB_CAUSE_RESTRICT, "__restrict__",
      "It passes once", "is not __restrict__", "It still fails with no __restrict__." },
    { CB_REPAIR_ASM, CB_FAILING, CB_CLUE_ASM, CB_CAUSE_INLINE_ASM, "Inline assembly",
      "It passes once the asm", "is volatile and clobbers memory",
      "It still fails when each asm is volatile and clobbers memory." },
};

static gboolean add_source(CbExplainState *state, const Repair *repair, const CbGuiltyPtx *ptx,
                           CbEditSearch *search, GError **error)
{
    g_autoptr(GBytes) text = cb_unit_read(ptx->unit, ptx->source, error);
    if (!text)
        return FALSE;
    CbEdits *edits = cb_repairs_find(g_bytes_get_data(text, NULL), repair->kind);
    for (guint i = edits->list->len; i-- > 0;) {
        const CbEdit *edit = edits->list->pdata[i];
        if (cb_guilty_excludes(state, ptx->unit, g_array_index(edit->lines, CbFileLine, 0)))
            g_ptr_array_remove_index(edits->list, i);
    }
    cb_edit_search_add(search, ptx->unit, ptx->source, text, edits);
    return TRUE;
}

static gboolean try_repair(CbExplainState *state, const Repair *repair, GError **error)
{
    g_autoptr(GPtrArray) files = cb_guilty_ptx(state, state->units[repair->side], error);
    g_autoptr(CbEditSearch) search =
        cb_edit_search_new(state, repair->name, repair->side, state->options[repair->side],
                           state->units[repair->side]);
    CB_FOR_EACH (const CbGuiltyPtx, ptx, files)
        if (ptx->source && !add_source(state, repair, ptx, search, error))
            return FALSE;
    CbClue *clue = &state->evidence.clues[repair->clue];
    if (!files || !cb_edit_search_run(search, clue, error))
        return FALSE;

    if (clue->answer == CB_NO && cb_edit_search_count(search) > 0)
        cb_explain_say(state, "%s", repair->everywhere);
    if (!clue->subject)
        return TRUE;
    g_autofree char *place = cb_lines_place(clue);
    cb_explain_say(state, "%s '%s'%s %s.", repair->subject, clue->subject, place, repair->change);
    if (repair->kind != CB_REPAIR_ASM ||
        g_regex_match_simple(HIDDEN_STATE, clue->subject, G_REGEX_RAW, 0))
        clue->cause = repair->cause;
    return TRUE;
}

static gboolean run_poison(CbExplainState *state, GError **error)
{
    return try_repair(state, &poison, error);
}

/* A floating-point option can hide a variable that is never set, so this is tried even then. */
static gboolean poison_applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && cb_evidence_blames_device_code(evidence) &&
           !cb_evidence_yes(evidence, CB_CLUE_LAUNCH);
}

const CbExperiment cb_experiment_unset_variables = {
    .name = "Unset variables",
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = poison_applies,
    .run = run_poison,
};

static gboolean run_cures(CbExplainState *state, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(cures); i++)
        if (!try_repair(state, &cures[i], error))
            return FALSE;
    return TRUE;
}

const CbExperiment cb_experiment_repairs = {
    .name = "Repairs",
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = cb_evidence_needs_cause,
    .run = run_cures,
};
