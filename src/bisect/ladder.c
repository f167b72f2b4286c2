/* The ladder: every level of ptxas and of cicc, and the series of series.c, rung by rung. */
#include "cudabisect/base/error.h"
#include "internal.h"

static const char *const tools[] = { "ptxas", "cicc" };

typedef gboolean (*OutcomeTest)(const CbOutcome *outcome);

static gboolean passed(const CbOutcome *outcome)
{
    return outcome->verdict == CB_VERDICT_PASS;
}

static gboolean is_unjudged(const CbOutcome *outcome)
{
    return !cb_outcome_judged(outcome);
}

/* The levels of the rungs that are `wanted`, joined for a sentence. */
static char *list_levels(const CbBisect *bisect, const CbLadder *ladder, OutcomeTest wanted)
{
    GString *levels = g_string_new(NULL);
    CB_FOR_EACH (const CbRung, rung, ladder->rungs)
        if (wanted(cb_runner_outcome(bisect->runner, rung->outcome)))
            g_string_append_printf(levels, "%s%s", levels->len ? ", " : "", rung->level);
    return g_string_free(levels, FALSE);
}

/* The rungs that could be judged, read from the top. */
typedef struct {
    guint judged, turns;
    gboolean fails_at_top, same_failure;
    const CbRung *turn; /* the first below the last change of verdict */
} Shape;

static Shape find_shape(const CbBisect *bisect, const CbLadder *ladder)
{
    Shape shape = { .same_failure = TRUE };
    const CbOutcome *above = NULL;
    const CbFailure *failure = NULL;
    CB_FOR_EACH (const CbRung, rung, ladder->rungs) {
        const CbOutcome *outcome = cb_runner_outcome(bisect->runner, rung->outcome);
        if (!cb_outcome_judged(outcome))
            continue;
        if (!shape.judged++) {
            shape.fails_at_top = cb_outcome_failed(outcome);
        } else if (cb_outcome_failed(outcome) != cb_outcome_failed(above)) {
            shape.turns++;
            shape.turn = rung;
        }
        if (outcome->failure) {
            shape.same_failure &= !failure || failure == outcome->failure;
            failure = outcome->failure;
        }
        above = outcome;
    }
    return shape;
}

static CbTally tally_of(const CbBisect *bisect, const CbRung *rung)
{
    const CbOutcome *outcome = cb_runner_outcome(bisect->runner, rung->outcome);
    return (CbTally){ outcome->failures, outcome->runs - outcome->failures };
}

static gboolean rates_differ(const CbBisect *bisect, const CbLadder *ladder)
{
    const GPtrArray *rungs = ladder->rungs;
    for (guint i = 0; i < rungs->len; i++)
        for (guint k = 0; k < i; k++)
            if (cb_odds_differ(tally_of(bisect, rungs->pdata[i]),
                               tally_of(bisect, rungs->pdata[k])))
                return TRUE;
    return FALSE;
}

static char *summarise(const CbBisect *bisect, const CbLadder *ladder, const CbOutcome *baseline)
{
    if (bisect->conclusion->test_at_fault)
        return g_strdup("the levels say nothing while the test is at fault");
    Shape shape = find_shape(bisect, ladder);
    if (!shape.judged)
        return g_strdup_printf("no %s level could be judged", ladder->tool);
    const char *caveat = shape.judged < ladder->rungs->len ? ", of those that could be judged" : "";
    if (!shape.turns && !shape.same_failure)
        return g_strdup_printf("fails at every %s level%s, but not always in the same way",
                               ladder->tool, caveat);
    if (!shape.turns && rates_differ(bisect, ladder))
        return g_strdup_printf("fails at every %s level%s, but much more often at some",
                               ladder->tool, caveat);
    const char *verb = shape.fails_at_top ? "fails" : "passes";
    if (!shape.turns && shape.judged < ladder->rungs->len) {
        g_autofree char *judged = list_levels(bisect, ladder, cb_outcome_judged);
        g_autofree char *unjudged = list_levels(bisect, ladder, is_unjudged);
        return g_strdup_printf("%s at %s; %s could not be judged", verb, judged, unjudged);
    }
    if (!shape.turns && bisect->conclusion->unjudged && !bisect->conclusion->findings->len)
        return g_strdup_printf("%s at every %s level", verb, ladder->tool);
    if (!shape.turns && cb_outcome_judged(baseline) &&
        cb_outcome_failed(baseline) != shape.fails_at_top)
        return g_strdup_printf("%s at every %s level, though not as it is", verb, ladder->tool);
    if (!shape.turns)
        return g_strdup_printf("no %s level matters: it %s at every one", ladder->tool, verb);
    if (shape.turns == 1) {
        gboolean lowest = shape.turn == ladder->rungs->pdata[ladder->rungs->len - 1];
        return g_strdup_printf("%s at %s %s%s", shape.fails_at_top ? "hidden" : "shown",
                               shape.turn->level, lowest ? "only" : "and below", caveat);
    }
    g_autofree char *failing = list_levels(bisect, ladder, cb_outcome_failed);
    g_autofree char *passing = list_levels(bisect, ladder, passed);
    return g_strdup_printf("not monotone: fails at %s; passes at %s", failing, passing);
}

static const CbCatalogueEntry *find_entry(const char *tool)
{
    const CbCatalogueEntry *entry = cb_catalogue;
    while (!g_str_equal(entry->name, tool))
        entry++;
    return entry;
}

static gboolean can_set_level(const CbBisect *bisect, const char *tool)
{
    g_autoptr(CbOptions) level = cb_options_parse(find_entry(tool)->values[0], NULL, NULL);
    return cb_builder_takes(bisect->builder, bisect->c, level);
}

/* Adds the options of each rung to `sets`. A rung's outcome is, for now, its place there. */
static CbLadder *new_ladder(const CbBisect *bisect, const char *tool, GPtrArray *sets)
{
    CbLadder *ladder = cb_ladder_new(tool);
    for (const char *const *level = find_entry(tool)->values; *level; level++) {
        g_autoptr(CbOptions) value = cb_options_parse(*level, NULL, NULL);
        cb_ladder_add_rung(ladder, *level, sets->len);
        g_ptr_array_add(sets, cb_options_layer(bisect->baseline, value));
    }
    return ladder;
}

static gboolean add_levels(CbBisect *bisect, GError **error)
{
    GPtrArray *ladders = bisect->conclusion->ladders;
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    for (guint i = 0; i < G_N_ELEMENTS(tools); i++)
        if (can_set_level(bisect, tools[i]))
            g_ptr_array_add(ladders, new_ladder(bisect, tools[i], sets));
    cb_project_remove_obstacles(bisect, sets);
    CB_FOR_EACH (const CbLadder, ladder, ladders) {
        CB_FOR_EACH (CbRung, rung, ladder->rungs) {
            const CbOutcome *outcome = cb_bisect_try(bisect, sets->pdata[rung->outcome], 0, error);
            if (!outcome)
                return FALSE;
            rung->outcome = outcome->id;
        }
    }
    return TRUE;
}

static gboolean add_versions(CbBisect *bisect, CbTool tool, const char *const *terms,
                             GError **error)
{
    if (!cb_series_can_swap(bisect, tool)) {
        cb_conclusion_note(
            bisect->conclusion,
            "The command does not compile with %s, so no other version of it was tried.",
            cb_tool_name(tool));
        return TRUE;
    }
    g_autoptr(CbLadder) ladder =
        cb_series_of_versions(bisect, bisect->baseline, tool, terms, error);
    if (!ladder)
        return FALSE;
    const char *ptxas = cb_options_value_of(bisect->baseline, CB_OPTION_PTXAS);
    if (ptxas && tool == CB_TOOLKIT_NVCC && ladder->rungs->len > 0)
        cb_conclusion_note(bisect->conclusion,
                           "Each toolkit was tried with your ptxas=%s in place of its own ptxas. "
                           "To try whole toolkits, leave that option out.",
                           ptxas);
    if (ladder->rungs->len > 0)
        g_ptr_array_add(bisect->conclusion->ladders, g_steal_pointer(&ladder));
    else
        cb_conclusion_note(bisect->conclusion, "None of those versions has its %s here.",
                           cb_tool_name(tool));
    return TRUE;
}

/* The ladders of levels come first, and `n_levels` counts them. The rest are series. */
static gboolean add_ladders(CbBisect *bisect, const CbLadderSettings *settings, guint *n_levels,
                            GError **error)
{
    GPtrArray *ladders = bisect->conclusion->ladders;
    g_ptr_array_set_size(ladders, 0);
    if (!settings->targets && !add_levels(bisect, error))
        return FALSE;
    *n_levels = ladders->len;
    if (settings->targets) {
        CbLadder *targets = cb_series_of_targets(bisect, bisect->baseline, error);
        if (!targets)
            return FALSE;
        g_ptr_array_add(ladders, targets);
    }
    for (CbTool tool = 0; settings->toolkits && tool < CB_N_TOOLS; tool++)
        if (!add_versions(bisect, tool, settings->toolkits, error))
            return FALSE;
    return TRUE;
}

static GPtrArray *list_sets(const CbBisect *bisect)
{
    GPtrArray *sets = cb_bisect_new_sets();
    CB_FOR_EACH (const CbLadder, ladder, bisect->conclusion->ladders)
        CB_FOR_EACH (const CbRung, rung, ladder->rungs)
            g_ptr_array_add(sets, cb_runner_options(bisect->runner, rung->outcome));
    return sets;
}

/* The outcomes to make findings of: every level, and one rung of each span of a series. That is
 * the oldest, but of passes that a failure ends, the newest. */
static GArray *list_telling(const CbBisect *bisect, guint n_levels)
{
    GArray *ids = cb_set_new(0);
    const GPtrArray *ladders = bisect->conclusion->ladders;
    for (guint i = 0; i < n_levels; i++)
        CB_FOR_EACH (const CbRung, rung, ((const CbLadder *)ladders->pdata[i])->rungs)
            g_array_append_vals(ids, &rung->outcome, 1);
    for (guint i = n_levels; i < ladders->len; i++) {
        g_autoptr(GArray) spans = cb_series_spans(bisect, ladders->pdata[i]);
        for (guint k = 0; k < spans->len; k++) {
            const CbSpan *span = &g_array_index(spans, CbSpan, k);
            const CbRung *rung = !span->failure && k + 1 < spans->len ? span->last : span->first;
            g_array_append_vals(ids, &rung->outcome, 1);
        }
    }
    return ids;
}

/* The examination repeats only what differs from the baseline. A rung that passed like it may have
 * been lucky, so each is held to the rate at which another fails. */
static gboolean repeat_passes(CbBisect *bisect, const GPtrArray *sets, GError **error)
{
    g_autofree CbTrial *trials = g_new0(CbTrial, sets->len);
    g_autofree CbReproduced *seen = g_new(CbReproduced, sets->len);
    const GPtrArray *findings = bisect->conclusion->findings;
    for (guint i = 0; i < sets->len; i++)
        trials[i].options = sets->pdata[i];
    CB_FOR_EACH (const CbFinding, finding, findings)
        if (!cb_bisect_test_all(bisect, finding, trials, sets->len, seen, error))
            return FALSE;
    return TRUE;
}

/* With no finding, a level that was not judged may be the one that matters. A series is expected to
 * have rungs that cannot be built, and says so itself, but it must have one that can. */
static void require_judged(CbBisect *bisect, guint n_levels)
{
    CbConclusion *conclusion = bisect->conclusion;
    if (conclusion->findings->len || conclusion->unjudged)
        return;
    guint n_rungs = 0, n_unjudged = 0;
    for (guint i = 0; i < conclusion->ladders->len; i++) {
        const CbLadder *ladder = conclusion->ladders->pdata[i];
        guint judged = find_shape(bisect, ladder).judged;
        if (i < n_levels || judged == 0) {
            n_rungs += ladder->rungs->len;
            n_unjudged += ladder->rungs->len - judged;
        }
    }
    if (conclusion->ladders->len == 0)
        conclusion->unjudged = g_strdup("no level reaches the compilers that this case uses");
    else if (n_unjudged > 0)
        conclusion->unjudged =
            g_strdup_printf("%u of the %u levels could not be judged", n_unjudged, n_rungs);
}

/* The versions of ptxas are the last ladder, if they are one. They are worth showing only where the
 * failure depends on ptxas: on its version or its level, or because it crashes. */
static void drop_needless_ptxas(CbBisect *bisect, guint n_levels)
{
    GPtrArray *ladders = bisect->conclusion->ladders;
    if (ladders->len == n_levels)
        return;
    const CbLadder *ladder = ladders->pdata[ladders->len - 1];
    if (!g_str_equal(ladder->tool, "ptxas") ||
        (n_levels > 0 && find_shape(bisect, ladders->pdata[0]).turns > 0))
        return;
    g_autoptr(GArray) spans = cb_series_spans(bisect, ladder);
    if (spans->len > 1 ||
        (spans->len == 1 && g_array_index(spans, CbSpan, 0).failure == cb_failure_crash("ptxas")))
        return;
    if (spans->len == 1)
        cb_conclusion_note(bisect->conclusion, "Another ptxas alone changes nothing: it %s.",
                           ladder->summary);
    g_ptr_array_remove_index(ladders, ladders->len - 1);
}

gboolean cb_ladder_measure(CbBisect *bisect, const CbLadderSettings *settings, GError **error)
{
    if (settings->targets && !bisect->only_builds)
        return cb_fail(error, CB_ERROR_INPUT,
                       "--targets needs --build-only: a GPU runs the code of few targets");
    g_autoptr(CbOptions) baseline = cb_space_options(bisect->space, NULL);
    guint n_levels;
    if (!cb_bisect_start(bisect, baseline, error) || !cb_bisect_try_baseline(bisect, TRUE, error) ||
        !cb_builder_require_nvcc(bisect->builder, bisect->c, error) ||
        !add_ladders(bisect, settings, &n_levels, error))
        return FALSE;

    g_autoptr(GPtrArray) sets = list_sets(bisect);
    cb_spending_estimate(bisect, bisect->baseline_outcome, 1 + sets->len);
    g_autoptr(GArray) ids = cb_set_new(0);
    if (!cb_bisect_try_all(bisect, sets, ids, error) ||
        !cb_bisect_rule_out_luck(bisect, ids, error) ||
        !cb_bisect_repeat_passes(bisect, ids, error))
        return FALSE;
    for (gboolean again = TRUE; again;) {
        g_autoptr(GArray) telling = list_telling(bisect, n_levels);
        if (!cb_bisect_examine(bisect, telling, error))
            return FALSE;
        guint failed = cb_bisect_count_failed(bisect, ids);
        if (!repeat_passes(bisect, sets, error))
            return FALSE;
        again = cb_bisect_count_failed(bisect, ids) > failed;
    }
    if (!cb_project_search_further(bisect, ids, error))
        return FALSE;

    const char *untried = bisect->conclusion->ladders->len
                              ? "Only these levels were tried; bisect tries the whole catalogue."
                              : "bisect tries the other options of the catalogue.";
    if (!cb_negative_check(bisect, untried, error))
        return FALSE;
    const CbOutcome *as_it_is = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!as_it_is)
        return FALSE;
    GPtrArray *ladders = bisect->conclusion->ladders;
    for (guint i = 0; i < ladders->len; i++) {
        CbLadder *ladder = ladders->pdata[i];
        ladder->summary = i < n_levels ? summarise(bisect, ladder, as_it_is)
                                       : cb_series_summarise(bisect, ladder);
    }
    drop_needless_ptxas(bisect, n_levels);
    require_judged(bisect, n_levels);
    return TRUE;
}
