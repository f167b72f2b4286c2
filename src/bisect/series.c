#include "internal.h"

#define TARGETS "arch"

static gboolean add_rung(CbBisect *bisect, CbLadder *ladder, const char *level,
                         const CbOptions *base, const CbOption *option, GError **error)
{
    g_autoptr(CbOptions) change = cb_options_copy(NULL);
    g_ptr_array_add(change, (gpointer)option);
    g_autoptr(CbOptions) options = cb_options_layer(base, change);
    const CbOutcome *outcome = cb_bisect_try(bisect, options, 0, error);
    if (outcome)
        cb_ladder_add_rung(ladder, level, outcome->id);
    return outcome != NULL;
}

static const CbOption *option_of_version(CbTool tool, const char *version)
{
    return tool == CB_TOOLKIT_NVCC ? cb_option_of_cuda(version) : cb_option_of_ptxas(version);
}

gboolean cb_series_can_swap(const CbBisect *bisect, CbTool tool)
{
    g_autoptr(CbOptions) swap = cb_options_copy(NULL);
    g_ptr_array_add(swap, (gpointer)option_of_version(tool, "0.0")); /* any version will do */
    return cb_builder_takes(bisect->builder, bisect->c, swap);
}

CbLadder *cb_series_of_versions(CbBisect *bisect, const CbOptions *base, CbTool tool,
                                const char *const *terms, GError **error)
{
    g_autoptr(CbLadder) ladder = cb_ladder_new(tool == CB_TOOLKIT_NVCC ? "cuda" : "ptxas");
    g_autoptr(CbWords) versions = cb_installed_select(tool, terms);
    CB_FOR_EACH (const char, version, versions)
        if (!add_rung(bisect, ladder, version, base, option_of_version(tool, version), error))
            return NULL;
    return g_steal_pointer(&ladder);
}

CbLadder *cb_series_of_targets(CbBisect *bisect, const CbOptions *base, GError **error)
{
    const CbToolkit *toolkit = cb_builder_toolkit(bisect->builder, bisect->c, base, error);
    if (!toolkit)
        return NULL;
    g_autoptr(CbLadder) ladder = cb_ladder_new(TARGETS);
    CB_FOR_EACH_STRUCT (const guint, sm, toolkit->sms) {
        for (const char *const *suffix = CB_WORDS("", "f", "a"); *suffix; suffix++) {
            g_autofree char *level = g_strdup_printf("sm_%u%s", *sm, *suffix);
            const CbOption *target = cb_option_of_target(*sm, *suffix);
            if ((!**suffix || cb_toolkit_accepts(toolkit, target->words)) &&
                !add_rung(bisect, ladder, level, base, target, error))
                return NULL;
        }
    }
    return g_steal_pointer(&ladder);
}

static const CbOutcome *outcome_of(const CbBisect *bisect, const CbRung *rung)
{
    return cb_runner_outcome(bisect->runner, rung->outcome);
}

/* Whether it is all about building: none was run, and running is not the test or some fail to
 * build. Then a rung that was built has passed, even where there is no GPU to run it. */
static gboolean is_about_building(const CbBisect *bisect, const CbLadder *ladder)
{
    gboolean any_failed = FALSE;
    CB_FOR_EACH (const CbRung, rung, ladder->rungs) {
        const CbOutcome *outcome = outcome_of(bisect, rung);
        if (outcome->built && cb_outcome_judged(outcome) && !bisect->only_builds)
            return FALSE;
        any_failed |= cb_outcome_failed(outcome);
    }
    return any_failed || bisect->only_builds;
}

static gboolean counts(const CbOutcome *outcome, gboolean about_building)
{
    return cb_outcome_judged(outcome) || (about_building && outcome->built);
}

GArray *cb_series_spans(const CbBisect *bisect, const CbLadder *ladder)
{
    gboolean about_building = is_about_building(bisect, ladder);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(CbSpan));
    CB_FOR_EACH (const CbRung, rung, ladder->rungs) {
        const CbOutcome *outcome = outcome_of(bisect, rung);
        if (!counts(outcome, about_building))
            continue;
        CbSpan *last = spans->len ? &g_array_index(spans, CbSpan, spans->len - 1) : NULL;
        if (last && last->failure == outcome->failure)
            last->last = rung;
        else
            CB_APPEND(spans, CbSpan, rung, rung, outcome->failure);
    }
    return spans;
}

static gboolean fails_in_several_ways(const GArray *spans)
{
    const CbFailure *seen = NULL;
    CB_FOR_EACH_STRUCT (const CbSpan, span, spans) {
        if (span->failure && seen && span->failure != seen)
            return TRUE;
        seen = span->failure ? span->failure : seen;
    }
    return FALSE;
}

static void describe_span(GString *text, const CbLadder *ladder, const GArray *spans, guint index,
                          const char *passes)
{
    const CbSpan *span = &g_array_index(spans, CbSpan, index);
    const char *first = span->first->level, *last = span->last->level;
    const char *verb = span->failure ? "fails" : passes;
    g_string_append(text, index > 0 ? "; " : "");
    if (index > 0 && !span->failure && !g_str_equal(ladder->tool, TARGETS)) {
        g_string_append_printf(text, "fixed in %s", first);
        if (first != last)
            g_string_append_printf(text, ", and %s up to %s", verb, last);
    } else if (first == last) {
        g_string_append_printf(text, "%s with %s", verb, first);
    } else if (index == 0 && !span->failure && spans->len > 1) {
        g_string_append_printf(text, "%s up to %s", verb, last);
    } else {
        g_string_append_printf(text, "%s from %s to %s", verb, first, last);
    }
    if (span->failure && fails_in_several_ways(spans))
        g_string_append_printf(text, " (%s)", span->failure->signature);
}

char *cb_series_summarise(const CbBisect *bisect, const CbLadder *ladder)
{
    if (bisect->conclusion->test_at_fault)
        return g_strdup("these say nothing while the test is at fault");
    g_autoptr(GArray) spans = cb_series_spans(bisect, ladder);
    if (spans->len == 0)
        return g_strdup("none could be judged");

    gboolean about_building = is_about_building(bisect, ladder);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < spans->len; i++)
        describe_span(text, ladder, spans, i, about_building ? "builds" : "passes");
    const GPtrArray *rungs = ladder->rungs;
    if (g_array_index(spans, CbSpan, spans->len - 1).last == rungs->pdata[rungs->len - 1])
        g_string_append(text, rungs->len > 1 ? ", the newest tried" : ", the only one tried");

    g_autoptr(CbWords) skipped = cb_words_new();
    CB_FOR_EACH (const CbRung, rung, rungs)
        if (!counts(outcome_of(bisect, rung), about_building))
            cb_words_add(skipped, rung->level);
    g_autofree char *list = cb_versions_join(skipped);
    if (skipped->len > 0)
        g_string_append_printf(text, "; %s could not be judged", list);
    return g_string_free(text, FALSE);
}
