/* The ladder: every level of ptxas and of cicc, measured one by one. */
#include "cudabisect/catalogue.h"
#include "cudabisect/odds.h"
#include "cudabisect/strategies.h"
#include "evidence.h"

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
static char *list_levels(const CbHunt *hunt, const CbLadder *ladder, OutcomeTest wanted)
{
    GString *levels = g_string_new(NULL);
    for (guint i = 0; i < ladder->rungs->len; i++) {
        const CbRung *rung = ladder->rungs->pdata[i];
        if (wanted(cb_subject_outcome(hunt->subject, rung->outcome)))
            g_string_append_printf(levels, "%s%s", levels->len ? ", " : "", rung->level);
    }
    return g_string_free(levels, FALSE);
}

/* The rungs that could be judged, read from the top. */
typedef struct {
    guint judged, turns;
    gboolean fails_at_top, same_failure;
    const CbRung *turn; /* the first below the last change of verdict */
} Shape;

static Shape find_shape(const CbHunt *hunt, const CbLadder *ladder)
{
    Shape shape = { .same_failure = TRUE };
    const CbOutcome *above = NULL;
    const char *signature = NULL;
    for (guint i = 0; i < ladder->rungs->len; i++) {
        const CbRung *rung = ladder->rungs->pdata[i];
        const CbOutcome *outcome = cb_subject_outcome(hunt->subject, rung->outcome);
        if (!cb_outcome_judged(outcome))
            continue;
        if (!shape.judged++) {
            shape.fails_at_top = cb_outcome_failed(outcome);
        } else if (cb_outcome_failed(outcome) != cb_outcome_failed(above)) {
            shape.turns++;
            shape.turn = rung;
        }
        if (outcome->signature) {
            shape.same_failure &= !signature || signature == outcome->signature;
            signature = outcome->signature;
        }
        above = outcome;
    }
    return shape;
}

static CbTally tally_of(const CbHunt *hunt, const CbRung *rung)
{
    const CbOutcome *outcome = cb_subject_outcome(hunt->subject, rung->outcome);
    return (CbTally){ outcome->failures, outcome->runs - outcome->failures };
}

static gboolean rates_differ(const CbHunt *hunt, const CbLadder *ladder)
{
    const GPtrArray *rungs = ladder->rungs;
    for (guint i = 0; i < rungs->len; i++)
        for (guint k = 0; k < i; k++)
            if (cb_odds_differ(tally_of(hunt, rungs->pdata[i]), tally_of(hunt, rungs->pdata[k])))
                return TRUE;
    return FALSE;
}

static char *summarise(const CbHunt *hunt, const CbLadder *ladder)
{
    if (hunt->conclusion->test_at_fault)
        return g_strdup("the levels say nothing while the test is at fault");
    Shape shape = find_shape(hunt, ladder);
    if (!shape.judged)
        return g_strdup_printf("no %s level could be judged", ladder->tool);
    const char *caveat = shape.judged < ladder->rungs->len ? ", of those that could be judged" : "";
    if (!shape.turns && !shape.same_failure)
        return g_strdup_printf("fails at every %s level%s, but not always in the same way",
                               ladder->tool, caveat);
    if (!shape.turns && rates_differ(hunt, ladder))
        return g_strdup_printf("fails at every %s level%s, but much more often at some",
                               ladder->tool, caveat);
    const char *verb = shape.fails_at_top ? "fails" : "passes";
    if (!shape.turns && shape.judged < ladder->rungs->len) {
        g_autofree char *judged = list_levels(hunt, ladder, cb_outcome_judged);
        g_autofree char *unjudged = list_levels(hunt, ladder, is_unjudged);
        return g_strdup_printf("%s at %s; %s could not be judged", verb, judged, unjudged);
    }
    if (!shape.turns && hunt->conclusion->unjudged && !hunt->conclusion->findings->len)
        return g_strdup_printf("%s at every %s level", verb, ladder->tool);
    if (!shape.turns)
        return g_strdup_printf("no %s level matters: it %s at every one", ladder->tool, verb);
    if (shape.turns == 1) {
        gboolean lowest = shape.turn == ladder->rungs->pdata[ladder->rungs->len - 1];
        return g_strdup_printf("%s at %s %s%s", shape.fails_at_top ? "hidden" : "shown",
                               shape.turn->level, lowest ? "only" : "and below", caveat);
    }
    g_autofree char *failing = list_levels(hunt, ladder, cb_outcome_failed);
    g_autofree char *passing = list_levels(hunt, ladder, passed);
    return g_strdup_printf("not monotone: fails at %s; passes at %s", failing, passing);
}

static const CbCatalogueEntry *find_entry(const char *tool)
{
    const CbCatalogueEntry *entry = cb_catalogue();
    while (!g_str_equal(entry->name, tool))
        entry++;
    return entry;
}

/* Adds the options of each rung to `sets`. A rung's outcome is, for now, its place there. */
static CbLadder *new_ladder(const CbHunt *hunt, const char *tool, GPtrArray *sets)
{
    CbLadder *ladder = cb_ladder_new(tool);
    for (const char *const *level = find_entry(tool)->values; *level; level++) {
        g_autoptr(CbOptions) value = cb_options_parse(*level, NULL, NULL);
        cb_ladder_add_rung(ladder, *level, sets->len);
        g_ptr_array_add(sets, cb_options_layer(hunt->baseline, value));
    }
    return ladder;
}

/* The examination repeats only what differs from the baseline. A rung that passed like it may have
 * been lucky, so each is held to the rate at which another fails. */
static gboolean repeat_passes(CbHunt *hunt, const GPtrArray *sets, GError **error)
{
    g_autofree CbTrial *trials = g_new0(CbTrial, sets->len);
    g_autofree CbSign *signs = g_new(CbSign, sets->len);
    const GPtrArray *findings = hunt->conclusion->findings;
    for (guint i = 0; i < sets->len; i++)
        trials[i].options = sets->pdata[i];
    for (guint i = 0; i < findings->len; i++)
        if (!cb_hunt_test_all(hunt, findings->pdata[i], trials, sets->len, signs, error))
            return FALSE;
    return TRUE;
}

/* With no finding, a rung that was not judged may be the one that matters. */
static void require_all_judged(CbHunt *hunt, const GArray *ids)
{
    CbConclusion *conclusion = hunt->conclusion;
    guint n_unjudged = 0;
    for (guint i = 0; i < ids->len; i++)
        n_unjudged += is_unjudged(cb_subject_outcome(hunt->subject, g_array_index(ids, guint, i)));
    if (n_unjudged > 0 && !conclusion->findings->len && !conclusion->unjudged)
        conclusion->unjudged =
            g_strdup_printf("%u of the %u levels could not be judged", n_unjudged, ids->len);
}

gboolean cb_ladder_climb(CbHunt *hunt, GError **error)
{
    g_autoptr(CbOptions) baseline = cb_space_options(hunt->space, NULL);
    if (!cb_hunt_start(hunt, baseline, error) || !cb_hunt_try_baseline(hunt, TRUE, error))
        return FALSE;
    GPtrArray *ladders = hunt->conclusion->ladders;
    g_autoptr(GPtrArray) sets = cb_hunt_new_sets();
    for (guint i = 0; i < G_N_ELEMENTS(tools); i++)
        g_ptr_array_add(ladders, new_ladder(hunt, tools[i], sets));

    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
    if (!cb_hunt_try_all(hunt, sets, ids, error) || !cb_hunt_rule_out_luck(hunt, ids, error) ||
        !cb_hunt_look_harder(hunt, ids, error))
        return FALSE;
    for (gboolean again = TRUE; again;) {
        if (!cb_hunt_examine(hunt, ids, error))
            return FALSE;
        guint failed = cb_hunt_count_failed(hunt, ids);
        if (!repeat_passes(hunt, sets, error))
            return FALSE;
        again = cb_hunt_count_failed(hunt, ids) > failed;
    }

    cb_negative_qualify(hunt, "Only these levels were tried; bisect tries the whole catalogue.");
    for (guint i = 0; i < ladders->len; i++) {
        CbLadder *ladder = ladders->pdata[i];
        for (guint k = 0; k < ladder->rungs->len; k++) {
            CbRung *rung = ladder->rungs->pdata[k];
            rung->outcome = g_array_index(ids, guint, rung->outcome);
        }
        g_free(ladder->summary);
        ladder->summary = summarise(hunt, ladder);
    }
    require_all_judged(hunt, ids);
    return TRUE;
}
