/* Builds the failing side with other versions of the toolkit, and of ptxas alone. */
#include "experiment.h"

#define NAME "Toolkits"

static gboolean test_rungs(CbExplainState *state, const CbLadder *ladder, GError **error)
{
    guint n_rungs = ladder->rungs->len;
    g_autofree CbTrial *trials = g_new0(CbTrial, n_rungs);
    g_autofree CbReproduced *seen = g_new(CbReproduced, n_rungs);
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < n_rungs; i++) {
        const CbRung *rung = ladder->rungs->pdata[i];
        g_ptr_array_add(sets, cb_runner_options(state->sides->bisect->runner, rung->outcome));
        trials[i].options = sets->pdata[i];
    }
    return cb_sides_test(state->sides, trials, n_rungs, seen, error);
}

/* Sets `best` to the ladder of `tool`, if there is one. */
static gboolean measure(CbExplainState *state, CbTool tool, const char *const *wanted,
                        const CbLadder **best, GError **error)
{
    if (!cb_series_can_swap(state->sides->bisect, tool))
        return cb_explain_not_done(state, NAME, "the command does not compile with %s",
                                   cb_tool_name(tool));
    /* A whole toolkit includes its ptxas. */
    g_autoptr(CbOptions) base = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, state->sides->options[CB_FAILING])
        if (tool != CB_TOOLKIT_NVCC || option->kind != CB_OPTION_PTXAS)
            g_ptr_array_add(base, (gpointer)option);
    g_autoptr(CbLadder) ladder =
        cb_series_of_versions(state->sides->bisect, base, tool, wanted, error);
    if (!ladder)
        return FALSE;
    if (ladder->rungs->len == 0)
        return cb_explain_not_done(state, NAME, "none of those versions has its %s installed",
                                   cb_tool_name(tool));
    if (!test_rungs(state, ladder, error))
        return FALSE;
    ladder->summary = cb_series_summarise(state->sides->bisect, ladder);
    cb_explain_say(state, "The failing side, with other versions of %s: %s.",
                   tool == CB_TOOLKIT_NVCC ? "the whole toolkit" : "ptxas alone", ladder->summary);
    *best = ladder;
    g_ptr_array_add(state->sides->bisect->conclusion->ladders, g_steal_pointer(&ladder));
    return TRUE;
}

static void advise_trying(CbExplainState *state)
{
    CbTool tool = state->location->stage == CB_STAGE_PTXAS ? CB_TOOLKIT_PTXAS : CB_TOOLKIT_NVCC;
    g_autoptr(CbWords) here = cb_installed_versions(tool);
    g_autofree char *list = cb_versions_join(here);
    if (here->len > 1)
        cb_explanation_advise(state->explanation,
                              "Add --toolkits all to see when it broke and whether it is fixed: %s "
                              "are installed.",
                              list);
}

/* The index of the span that has this failure and the failing side's own version; failing that, of
 * the newest that has this failure; or -1. */
static int find_failing_span(const CbExplainState *state, const GArray *spans)
{
    const CbToolkit *own = state->sides->toolkits[CB_FAILING];
    int found = -1;
    for (guint i = 0; i < spans->len; i++) {
        const CbSpan *span = &g_array_index(spans, CbSpan, i);
        if (span->failure != state->sides->finding->failure)
            continue;
        found = (int)i;
        if (own && cb_version_compare(span->last->level, own->version) >= 0)
            break;
    }
    return found;
}

static void add_versions(CbExplainState *state, const CbLadder *versions)
{
    g_autoptr(GArray) spans = cb_series_spans(state->sides->bisect, versions);
    int index = find_failing_span(state, spans);
    if (index < 0)
        return;
    const CbSpan *span = &g_array_index(spans, CbSpan, index);
    const char *tool = g_str_equal(versions->tool, "ptxas") ? "ptxas" : "CUDA";

    CbExplanation *explanation = state->explanation;
    GString *summary = g_string_new(explanation->summary);
    if (index > 0 && !span[-1].failure) {
        explanation->introduced_in = g_strdup(span->first->level);
        g_string_append_printf(summary, " Introduced in %s %s (%s passes).", tool,
                               span->first->level, span[-1].last->level);
    }
    if ((guint)index + 1 < spans->len && !span[1].failure) {
        explanation->fixed_in = g_strdup(span[1].first->level);
        g_string_append_printf(summary, " Fixed in %s %s (%s fails).", tool, span[1].first->level,
                               span->last->level);
    } else if (span->last != span->first) {
        g_string_append_printf(summary, " Not fixed in %s %s.", tool, span->last->level);
    }
    g_free(explanation->summary);
    explanation->summary = g_string_free(summary, FALSE);
}

gboolean cb_explain_versions(CbExplainState *state, const char *const *wanted, CbClass class,
                             GError **error)
{
    if (!wanted) {
        if (class == CB_CLASS_COMPILER_SUSPECTED || class == CB_CLASS_COMPILER_CRASH)
            advise_trying(state);
        return TRUE;
    }
    const CbLadder *best = NULL;
    if (!measure(state, CB_TOOLKIT_NVCC, wanted, &best, error) ||
        (state->location->stage == CB_STAGE_PTXAS &&
         !measure(state, CB_TOOLKIT_PTXAS, wanted, &best, error)))
        return FALSE;
    /* A version that hides a bug of the program's has fixed nothing. */
    if (best && class != CB_CLASS_PROGRAM && class != CB_CLASS_NUMERICS)
        add_versions(state, best);
    return TRUE;
}
