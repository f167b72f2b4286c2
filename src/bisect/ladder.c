/* The ladder: every level of ptxas and of cicc, measured one by one. */
#include "cudabisect/bisect/strategies.h"
#include "cudabisect/options/catalogue.h"
#include "cudabisect/search/odds.h"
#include "internal.h"
#include "project.h"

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

/* With no finding, a rung that was not judged may be the one that matters. */
static void require_all_judged(CbBisect *bisect, const GArray *ids)
{
    CbConclusion *conclusion = bisect->conclusion;
    guint n_unjudged = 0;
    for (guint i = 0; i < ids->len; i++)
        n_unjudged += is_unjudged(cb_bisect_outcome_at(bisect, ids, i));
    if (n_unjudged > 0 && !conclusion->findings->len && !conclusion->unjudged)
        conclusion->unjudged =
            g_strdup_printf("%u of the %u levels could not be judged", n_unjudged, ids->len);
}

gboolean cb_ladder_measure(CbBisect *bisect, GError **error)
{
    g_autoptr(CbOptions) baseline = cb_space_options(bisect->space, NULL);
    if (!cb_bisect_start(bisect, baseline, error) || !cb_bisect_try_baseline(bisect, TRUE, error))
        return FALSE;
    GPtrArray *ladders = bisect->conclusion->ladders;
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    for (guint i = 0; i < G_N_ELEMENTS(tools); i++)
        if (can_set_level(bisect, tools[i]))
            g_ptr_array_add(ladders, new_ladder(bisect, tools[i], sets));
    cb_project_remove_obstacles(bisect, sets);

    g_autoptr(GArray) ids = cb_bisect_new_ids();
    if (!cb_bisect_try_all(bisect, sets, ids, error) ||
        !cb_bisect_rule_out_luck(bisect, ids, error) ||
        !cb_bisect_repeat_passes(bisect, ids, error))
        return FALSE;
    for (gboolean again = TRUE; again;) {
        if (!cb_bisect_examine(bisect, ids, error))
            return FALSE;
        guint failed = cb_bisect_count_failed(bisect, ids);
        if (!repeat_passes(bisect, sets, error))
            return FALSE;
        again = cb_bisect_count_failed(bisect, ids) > failed;
    }
    if (!cb_project_search_further(bisect, ids, error))
        return FALSE;

    cb_bisect_note_untried(bisect,
                           "Only these levels were tried; bisect tries the whole catalogue.");
    const CbOutcome *as_it_is = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!as_it_is)
        return FALSE;
    CB_FOR_EACH (CbLadder, ladder, ladders) {
        CB_FOR_EACH (CbRung, rung, ladder->rungs)
            rung->outcome = g_array_index(ids, guint, rung->outcome);
        g_free(ladder->summary);
        ladder->summary = summarise(bisect, ladder, as_it_is);
    }
    require_all_judged(bisect, ids);
    return TRUE;
}
