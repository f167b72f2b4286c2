/* Where the preprocessor makes the difference, lists the user's lines that it changes. */
#include "cudabisect/source/tokens.h"
#include "experiments.h"
#include "intermediates.h"
#include "lines.h"

static gboolean compare_file(CbExplainState *state, const CbUnit *unit, const char *name,
                             CbClue *clue, GError **error)
{
    g_autofree char *other = cb_intermediates_counterpart(state->units[CB_PASSING], unit, name);
    if (!other)
        return TRUE;
    g_autoptr(GBytes) failing = cb_unit_read(unit, name, error);
    g_autofree char *passing = NULL;
    if (!failing || !g_file_get_contents(other, &passing, NULL, error))
        return FALSE;
    g_autoptr(GArray) failing_tokens = cb_tokens_read(g_bytes_get_data(failing, NULL));
    g_autoptr(GArray) passing_tokens = cb_tokens_read(passing);
    g_autoptr(GArray) lines = cb_tokens_differing_lines(failing_tokens, passing_tokens);
    for (guint i = 0; i < lines->len; i++)
        cb_lines_add(state, clue, unit, g_array_index(lines, CbFileLine, i), NULL);
    return TRUE;
}

static gboolean may_be_guilty(const CbExplainState *state, const CbUnit *unit)
{
    char **guilty = state->finding->files;
    for (char **source = unit->sources; guilty && *source; source++)
        if (g_strv_contains(cb_words_of(guilty), *source))
            return TRUE;
    return !guilty;
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_MACRO];
    const GPtrArray *units = state->units[CB_FAILING];
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_unit_files(unit, ".ii", FALSE);
        for (guint j = 0; may_be_guilty(state, unit) && j < names->len; j++)
            if (!compare_file(state, unit, names->pdata[j], clue, error))
                return FALSE;
    }
    /* A macro that is given as an option is the user's doing, wherever it is tested. */
    gboolean by_option = state->evidence.has_sole_stage;
    clue->answer = clue->lines->len > 0 || by_option ? CB_YES : CB_NO;
    clue->cause = CB_CAUSE_MACRO;
    g_autofree char *place = cb_lines_place(clue);
    if (clue->lines->len > 0)
        cb_explain_say(state, "Once preprocessed, the two sides' text differs%s%s.", place,
                       clue->lines->len > 1 ? " and elsewhere" : "");
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && cb_evidence_blames(evidence, CB_STAGE_PREPROCESSOR);
}

const CbExperiment cb_experiment_macros = { .name = "Macros", .applies = applies, .run = run };
