/* Takes away one freedom of the optimiser at a time, by editing the preprocessed source. */
#include "cudabisect/source/repairs.h"

#include "../edit_search.h"
#include "../experiments.h"
#include "../guilty_code.h"
#include "../lines.h"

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

    /* If not NULL, only a place whose subject matches this pattern can have that cause. */
    const char *guilty_subjects;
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
    NULL,
};

static const Repair cures[] = {
    { CB_REPAIR_ZERO_LOCALS, CB_FAILING, CB_CLUE_ZERO, CB_CAUSE_UNINITIALISED, "Zeroed variables",
      "It passes once", "starts as zero", "It still fails when its local variables start as zero.",
      NULL },
    { CB_REPAIR_RESTRICT, CB_FAILING, CB_CLUE_RESTRICT, CB_CAUSE_RESTRICT, "__restrict__",
      "It passes once", "is not __restrict__", "It still fails with no __restrict__.", NULL },
    { CB_REPAIR_ASM, CB_FAILING, CB_CLUE_ASM, CB_CAUSE_INLINE_ASM, "Inline assembly",
      "It passes once the asm", "is volatile and clobbers memory",
      "It still fails when each asm is volatile and clobbers memory.", HIDDEN_STATE },
};

static gboolean can_be_guilty(const Repair *repair, const char *subject)
{
    return !repair->guilty_subjects ||
           g_regex_match_simple(repair->guilty_subjects, subject, G_REGEX_RAW, 0);
}

/* One search of the places of a repair. */
typedef struct {
    const Repair *repair;
    gboolean everywhere; /* also those that cannot be guilty */
    guint n_edited, n_left_out;
} Attempt;

static gboolean add_source(CbExplainState *state, Attempt *attempt, const CbGuiltyPtx *ptx,
                           CbEditSearch *search, GError **error)
{
    g_autoptr(GBytes) text = cb_unit_read(ptx->unit, ptx->source, error);
    if (!text)
        return FALSE;
    CbEdits *edits = cb_repairs_find(g_bytes_get_data(text, NULL), attempt->repair->kind);
    for (guint i = edits->list->len; i-- > 0;) {
        const CbEdit *edit = edits->list->pdata[i];
        if (cb_guilty_excludes(state, ptx->unit, g_array_index(edit->lines, CbFileLine, 0))) {
            g_ptr_array_remove_index(edits->list, i);
        } else if (!attempt->everywhere && !can_be_guilty(attempt->repair, edit->subject)) {
            g_ptr_array_remove_index(edits->list, i);
            attempt->n_left_out++;
        }
    }
    cb_edit_search_add(search, ptx->unit, ptx->source, text, edits);
    return TRUE;
}

static gboolean search_places(CbExplainState *state, Attempt *attempt, GError **error)
{
    const Repair *repair = attempt->repair;
    g_autoptr(GPtrArray) files = cb_guilty_ptx(state, state->units[repair->side], error);
    g_autoptr(CbEditSearch) search =
        cb_edit_search_new(state, repair->name, repair->side, state->sides->options[repair->side],
                           state->units[repair->side]);
    CB_FOR_EACH (const CbGuiltyPtx, ptx, files)
        if (ptx->source && !add_source(state, attempt, ptx, search, error))
            return FALSE;
    attempt->n_edited = cb_edit_search_count(search);
    return files && cb_edit_search_run(search, &state->evidence.clues[repair->clue], error);
}

static gboolean try_repair(CbExplainState *state, const Repair *repair, GError **error)
{
    /* Any asm that clobbers memory keeps its neighbours in order, and so can hide their fault. The
     * places that can be guilty are therefore repaired without the others first. */
    CbClue *clue = &state->evidence.clues[repair->clue];
    Attempt attempt = { .repair = repair };
    if (!search_places(state, &attempt, error))
        return FALSE;
    if (clue->answer == CB_NO && attempt.n_left_out > 0) {
        attempt.everywhere = TRUE;
        if (!search_places(state, &attempt, error))
            return FALSE;
    }

    if (clue->answer == CB_NO && attempt.n_edited > 0)
        cb_explain_say(state, "%s", repair->everywhere);
    if (!clue->subject)
        return TRUE;
    g_autofree char *place = cb_lines_place(clue);
    cb_explain_say(state, "%s '%s'%s %s.", repair->subject, clue->subject, place, repair->change);
    if (can_be_guilty(repair, clue->subject))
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
