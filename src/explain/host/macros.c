/* Where the preprocessor makes the difference, gives some of the user's lines the other side's
 * text, and finds those that flip the verdict. */
#include "../edit_search.h"
#include "../experiments.h"
#include "../intermediates.h"
#include "../lines.h"
#include "cudabisect/source/differences.h"

/* One preprocessed file, as each side has it. */
typedef struct {
    const CbUnit *unit[CB_N_SIDES];
    char *name[CB_N_SIDES];
    GBytes *text[CB_N_SIDES];
} Pair;

static void clear_pair(void *data)
{
    Pair *pair = data;
    for (guint side = 0; side < CB_N_SIDES; side++) {
        g_free(pair->name[side]);
        g_bytes_unref(pair->text[side]);
    }
}

static gboolean add_pair(const CbExplainState *state, const CbUnit *unit, const char *name,
                         GArray *pairs, GError **error)
{
    g_autofree char *other = cb_intermediates_counterpart(state->units[CB_PASSING], unit, name);
    if (!other)
        return TRUE;
    g_array_set_size(pairs, pairs->len + 1);
    Pair *pair = &g_array_index(pairs, Pair, pairs->len - 1);
    pair->unit[CB_FAILING] = unit;
    pair->unit[CB_PASSING] = cb_units_find(state->units[CB_PASSING], unit->id);
    pair->name[CB_FAILING] = g_strdup(name);
    pair->name[CB_PASSING] = g_path_get_basename(other);
    for (guint side = 0; side < CB_N_SIDES; side++) {
        pair->text[side] = cb_unit_read(pair->unit[side], pair->name[side], error);
        if (!pair->text[side])
            return FALSE;
    }
    return TRUE;
}

static gboolean may_be_guilty(const CbExplainState *state, const CbUnit *unit)
{
    char **guilty = state->sides->finding->files;
    for (char **source = unit->sources; guilty && *source; source++)
        if (g_strv_contains(cb_words_of(guilty), *source))
            return TRUE;
    return !guilty;
}

static GArray *read_pairs(const CbExplainState *state, GError **error)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, TRUE, sizeof(Pair));
    g_array_set_clear_func(pairs, clear_pair);
    const GPtrArray *units = state->units[CB_FAILING];
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_unit_files(unit, ".ii", FALSE);
        for (guint j = 0; may_be_guilty(state, unit) && j < names->len; j++)
            if (!add_pair(state, unit, names->pdata[j], pairs, error))
                return NULL;
    }
    return g_steal_pointer(&pairs);
}

/* A macro can also take declarations out of system headers, as NDEBUG takes assert's. The side with
 * more text is the one in which both sides' lines are likely to compile. */
static CbSide side_to_edit(const GArray *pairs)
{
    gsize sizes[CB_N_SIDES] = { 0 };
    CB_FOR_EACH_STRUCT (const Pair, pair, pairs)
        for (guint side = 0; side < CB_N_SIDES; side++)
            sizes[side] += g_bytes_get_size(pair->text[side]);
    return sizes[CB_PASSING] > sizes[CB_FAILING] ? CB_PASSING : CB_FAILING;
}

/* Other text is other code for the optimiser, so it can hide a failure that is not in the text. */
static gboolean try_unoptimised(CbExplainState *state, GError **error)
{
    CbReproduced seen;
    if (!cb_explain_test_flags(state, state->sides->options[CB_FAILING], "-G", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        state->evidence.clues[CB_CLUE_UNOPTIMISED].answer = CB_YES;
        cb_explain_say(state, "The failing side also passes with -G.");
    }
    return TRUE;
}

static gboolean run(CbExplainState *state, GError **error)
{
    g_autoptr(GArray) pairs = read_pairs(state, error);
    if (!pairs)
        return FALSE;
    CbClue *assertion = &state->evidence.clues[CB_CLUE_ASSERTION];
    if (pairs->len == 0 && !state->evidence.macro_removes_assertion)
        cb_explain_not_done(state, "Macros",
                            "the line can be found only in files that nvcc compiles as CUDA");
    CbSide side = side_to_edit(pairs);
    CbSide other = side == CB_PASSING ? CB_FAILING : CB_PASSING;
    g_autoptr(CbEditSearch) search =
        cb_edit_search_new(state, "Macros", side, state->sides->options[side], NULL);
    CB_FOR_EACH_STRUCT (const Pair, pair, pairs)
        cb_edit_search_add(search, pair->unit[side], pair->name[side], pair->text[side],
                           cb_differences_find(g_bytes_get_data(pair->text[side], NULL),
                                               g_bytes_get_data(pair->text[other], NULL)));
    CbClue *clue = &state->evidence.clues[CB_CLUE_MACRO];
    if (!cb_edit_search_run(search, clue, error))
        return FALSE;

    /* A macro that is given as an option is the user's doing, wherever it is tested. So is text of
     * theirs that differs, even if the edits to it cannot be judged. */
    if (state->evidence.has_sole_stage || clue->answer == CB_UNTESTED)
        clue->answer = CB_YES;
    clue->cause = CB_CAUSE_MACRO;
    if (!state->evidence.macro_removes_assertion)
        cb_lines_add_all(assertion, clue);
    g_autofree char *place = cb_lines_place(clue);
    if (clue->lines->len > 0)
        cb_explain_say(state, "It passes once the code%s%s is preprocessed as on the passing side.",
                       place, clue->lines->len > 1 ? " and elsewhere" : "");
    return clue->answer != CB_YES || !state->evidence.has_gpu_code || try_unoptimised(state, error);
}

static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && cb_evidence_blames(evidence, CB_STAGE_PREPROCESSOR);
}

const CbExperiment cb_experiment_macros = { .name = "Macros", .applies = applies, .run = run };
