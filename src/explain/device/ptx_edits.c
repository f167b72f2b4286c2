/* Edits the guilty kernels' PTX, to find the instruction that the failure depends on. */
#include "../edit_search.h"
#include "../experiments.h"
#include "../guilty_code.h"
#include "../intermediates.h"
#include "../lines.h"
#include "cudabisect/base/embed.h"
#include "cudabisect/options/variables.h"
#include "cudabisect/ptx/edits.h"
#include "cudabisect/ptx/ptx.h"
#include "cudabisect/ptx/transplant.h"

#include <string.h>

CB_EMBED(exact_source, CB_FILE("explain/assets/exact.cu"));

typedef struct {
    CbPtxEditKind kind;
    CbClueKind clue;
    CbCause cause;
    const char *name;
    const char *change;     /* "It passes once 'INSTRUCTION' at x.cu:3 CHANGE" */
    const char *everywhere; /* or NULL */
} Edit;

static const Edit numeric_edits[] = {
    { CB_PTX_KEEP_DENORMALS, CB_CLUE_NUMERICS, CB_CAUSE_FTZ, "Denormals", "keeps denormals", NULL },
    { CB_PTX_UNFUSE, CB_CLUE_NUMERICS, CB_CAUSE_FMA, "Fused operations", "is not fused", NULL },
    { CB_PTX_EXACT, CB_CLUE_NUMERICS, CB_CAUSE_APPROXIMATION, "Approximations", "is exact", NULL },
};

static const Edit volatile_edit = {
    CB_PTX_VOLATILE, CB_CLUE_VOLATILE,
    CB_CAUSE_RACE,   "Volatile accesses",
    "is volatile",   "It still fails when every load and store in the PTX is volatile.",
};

static const Edit opaque_edit = {
    CB_PTX_OPAQUE,
    CB_CLUE_OPAQUE,
    CB_CAUSE_MISCOMPILE,
    "Hiding values from ptxas",
    "has its result hidden from ptxas, by an xor with a zero that is loaded at run time",
    "It still fails when every value in the PTX is hidden from ptxas.",
};

/* Has nvcc compile the functions that CB_PTX_EXACT calls, and makes them the edits' prologue. */
static gboolean define_exact_functions(CbExplainState *state, const CbGuiltyPtx *file,
                                       CbEdits *edits, GError **error)
{
    g_autofree char *source = cb_explain_write(state, "exact.cu", exact_source, error);
    g_autofree char *arch =
        g_strdup_printf("-arch=compute_%u", cb_ptx_target(g_bytes_get_data(file->text, NULL)));
    g_autofree char *output = g_build_filename(state->sides->folder, "exact.ptx", NULL);
    const char *host = file->source ? cb_unit_maker_of(file->unit, file->source)->argv[0] : NULL;
    CbCommand command = {
        .argv = CB_WORDS(state->sides->toolkits[CB_FAILING]->nvcc, arch, "-rdc=true", "-ptx",
                         source, "-o", output, host ? "-ccbin" : NULL, host),
        .env = CB_FLAG_VARIABLES,
        .timeout_s = state->sides->c->build_timeout_s,
    };
    g_autoptr(CbProcessResult) result = source ? cb_process_run(&command, error) : NULL;
    /* Without the functions, the edited PTX does not assemble, and that is reported. */
    g_autofree char *ptx = NULL;
    if (!result || !g_file_get_contents(output, &ptx, NULL, NULL))
        return result != NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) symbols = cb_ptx_read(ptx);
    CB_FOR_EACH (CbPtxSymbol, symbol, symbols) {
        char *name = symbol->name;
        if (g_str_has_prefix(name, CB_PTX_EXACT_PREFIX))
            g_hash_table_insert(names, name, name);
    }
    edits->prologue = cb_ptx_extract(ptx, names);
    return TRUE;
}

/* Instructions that have their like in `reference`, if that is not NULL, are left alone. */
static gboolean try_edit(CbExplainState *state, const Edit *edit, const GPtrArray *reference,
                         CbClue *clue, GError **error)
{
    g_autoptr(GPtrArray) files = cb_guilty_ptx(state, state->traced_units, error);
    g_autoptr(CbEditSearch) search = cb_edit_search_new(state, edit->name, CB_FAILING,
                                                        state->traced_options, state->traced_units);
    CB_FOR_EACH (const CbGuiltyPtx, file, files) {
        g_autoptr(GPtrArray) instructions = reference
                                                ? cb_ptx_unmatched(file->instructions, reference)
                                                : g_ptr_array_ref(file->instructions);
        CbEdits *edits = cb_ptx_edits(g_bytes_get_data(file->text, NULL), instructions, edit->kind);
        cb_edit_search_add(search, file->unit, file->name, file->text, edits);
        if (edit->kind == CB_PTX_EXACT && state->sides->toolkits[CB_FAILING] &&
            edits->list->len > 0 && !define_exact_functions(state, file, edits, error))
            return FALSE;
    }
    if (!files || !cb_edit_search_run(search, clue, error))
        return FALSE;

    g_autofree char *place = cb_lines_place(clue);
    if (clue->answer == CB_YES)
        clue->cause = edit->cause;
    if (clue->subject)
        cb_explain_say(state, "It passes once '%s'%s %s.", clue->subject, place, edit->change);
    else if (clue->answer == CB_NO && edit->everywhere && cb_edit_search_count(search) > 0)
        cb_explain_say(state, "%s", edit->everywhere);
    return TRUE;
}

/* The math library and the user's own fmaf() calls need their fused operations. So only those
 * instructions are edited that a build with strict floating point does not have. */
static gboolean find_numeric_instruction(CbExplainState *state, GError **error)
{
    g_autoptr(CbOptions) strict = cb_explain_strict_options(state, state->traced_options);
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    g_autoptr(GPtrArray) units = cb_intermediates_build(state, strict, plan, error);
    g_autoptr(GPtrArray) files = units ? cb_guilty_ptx(state, units, error) : NULL;
    if (!files)
        return FALSE;
    g_autoptr(GPtrArray) reference = cb_guilty_instructions(files);

    CbClue *clue = &state->evidence.clues[CB_CLUE_NUMERICS];
    for (guint i = 0; i < G_N_ELEMENTS(numeric_edits) && !clue->subject; i++) {
        if (!try_edit(state, &numeric_edits[i], reference, clue, error))
            return FALSE;
        clue->answer = CB_YES;
    }
    return clue->subject || cb_explain_not_done(state, "Instruction",
                                                "the failure was not traced to one flushed "
                                                "denormal, fused multiplication or approximation");
}

static gboolean numeric_applies(const CbEvidence *evidence)
{
    return cb_evidence_yes(evidence, CB_CLUE_NUMERICS) &&
           cb_evidence_blames_device_code(evidence) && !cb_evidence_yes(evidence, CB_CLUE_POISON);
}

const CbExperiment cb_experiment_numeric_instruction = {
    .name = "Instruction",
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = numeric_applies,
    .run = find_numeric_instruction,
};

static gboolean run_volatile(CbExplainState *state, GError **error)
{
    return try_edit(state, &volatile_edit, NULL, &state->evidence.clues[CB_CLUE_VOLATILE], error);
}

const CbExperiment cb_experiment_volatile = {
    .name = "Volatile accesses",
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = cb_evidence_needs_cause,
    .run = run_volatile,
};

static gboolean run_opaque(CbExplainState *state, GError **error)
{
    return try_edit(state, &opaque_edit, NULL, &state->evidence.clues[CB_CLUE_OPAQUE], error);
}

static gboolean opaque_applies(const CbEvidence *evidence)
{
    return cb_evidence_needs_cause(evidence) && !cb_evidence_blames(evidence, CB_STAGE_CICC);
}

const CbExperiment cb_experiment_opaque = {
    .name = "Hiding values from ptxas",
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = opaque_applies,
    .run = run_opaque,
};
