#include "host_code.h"

static gboolean may_be_guilty(const CbExplainState *state, const char *source)
{
    char **guilty = state->sides->finding->files;
    return !guilty || g_strv_contains(cb_words_of(guilty), source);
}

gboolean cb_host_code_is_innocent(const CbExplainState *state, const CbSourceLine *line)
{
    g_auto(GStrv) sources = cb_builder_files(state->sides->bisect->builder, state->sides->c);
    return sources && g_strv_contains(cb_words_of(sources), line->file) &&
           !may_be_guilty(state, line->file);
}

gboolean cb_host_code_test_flag(CbExplainState *state, const char *what, const char *flag,
                                CbAnswer *removes_flip, GError **error)
{
    *removes_flip = CB_UNTESTED;
    g_autofree char *text = g_strconcat("-Xcompiler ", flag, NULL);
    CbReproduced failing;
    if (!cb_explain_test_flags(state, state->sides->options[CB_FAILING], text, &failing, error))
        return FALSE;
    if (failing == CB_NOT_REPRODUCED) {
        *removes_flip = CB_YES;
        cb_explain_say(state, "The failing side passes with %s.", text);
        return TRUE;
    }
    if (failing == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, what, "the case cannot be judged with %s", text);

    /* A program may pass only because of what the optimiser assumes. */
    CbReproduced passing;
    if (!cb_explain_test_flags(state, state->sides->options[CB_PASSING], text, &passing, error))
        return FALSE;
    *removes_flip = passing == CB_REPRODUCED ? CB_YES : CB_NO;
    cb_explain_say(state, "%s with %s.",
                   passing == CB_REPRODUCED ? "The passing side fails too"
                                            : "The failing side still fails",
                   text);
    return TRUE;
}
