#include "host_code.h"

gboolean cb_host_code_is_innocent(const CbSides *sides, const CbSourceLine *line)
{
    char **guilty = sides->finding->files;
    g_auto(GStrv) sources = cb_builder_files(sides->bisect->builder, sides->c);
    return guilty && sources && g_strv_contains(cb_words_of(sources), line->file) &&
           !g_strv_contains(cb_words_of(guilty), line->file);
}

gboolean cb_host_code_test_flag(CbExplainState *state, const char *flag, CbRecord *record,
                                GError **error)
{
    g_autofree char *text = g_strconcat("-Xcompiler ", flag, NULL);
    CbReproduced failing;
    CbReproduced passing = CB_INCONCLUSIVE;
    /* A program may also pass only because of what the optimiser assumes. */
    if (!cb_sides_test_flags(state->sides, CB_FAILING, text, &failing, error) ||
        (failing == CB_REPRODUCED &&
         !cb_sides_test_flags(state->sides, CB_PASSING, text, &passing, error)))
        return FALSE;
    if (failing != CB_NOT_REPRODUCED && passing == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, record->experiment, "the case cannot be judged with %s",
                                   text);
    record->strength = passing == CB_NOT_REPRODUCED ? CB_CLEAR : CB_TIED;
    if (passing == CB_REPRODUCED)
        cb_explain_say(state, "The passing side fails too with %s.", text);
    else
        cb_explain_say(state, "The failing side %s with %s.",
                       failing == CB_REPRODUCED ? "still fails" : "passes", text);
    return TRUE;
}

gboolean cb_host_code_defines(const CbSides *sides, CbSide side, const char *macro)
{
    g_autofree char *pattern = g_strdup_printf("-([DU])%s(?:=|$)", macro);
    for (CbSide owner = 0; owner < CB_N_SIDES; owner++) {
        CB_FOR_EACH (const CbOption, option, sides->options[owner]) {
            g_auto(GStrv) letters = cb_words_extract(pattern, option->text, -1);
            if (!*letters || cb_options_contain(sides->options[!owner], option))
                continue;
            gboolean defines = (**letters == 'D') == !option->removes;
            if (defines == (owner == side))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean cb_host_code_test_unoptimised(CbExplainState *state, CbRecord *record, GError **error)
{
    CbReproduced seen = CB_REPRODUCED;
    if (cb_sides_have_gpu_code(state->sides) &&
        !cb_sides_test_flags(state->sides, CB_FAILING, "-G", &seen, error))
        return FALSE;
    if (seen == CB_REPRODUCED)
        return TRUE;
    if (seen == CB_INCONCLUSIVE) {
        record->strength = CB_HINT;
        return cb_explain_not_done(state, record->experiment, "the case cannot be judged with -G");
    }
    cb_explain_say(state, "The failing side also passes with -G.");
    return cb_record_doubt(
        record,
        "The sides compile different text, but the failing side's passes with -G, so the other "
        "text may only hide the bug.",
        "Run explain again, with the failing side's flags in --flags, and --good -G.");
}
