/* The ladder: every level of ptxas and of cicc, measured one by one. */
#include "cudabisect/catalogue.h"
#include "cudabisect/strategies.h"
#include "evidence.h"

static const char *const tools[] = { "ptxas", "cicc" };

/* The levels of the rungs whose verdict is `failing`, or a pass, joined for a sentence. */
static char *list_levels(const CbHunt *hunt, const CbLadder *ladder, gboolean failing)
{
    GString *levels = g_string_new(NULL);
    for (guint i = 0; i < ladder->rungs->len; i++) {
        const CbRung *rung = ladder->rungs->pdata[i];
        const CbOutcome *outcome = cb_subject_outcome(hunt->subject, rung->outcome);
        if (cb_outcome_judged(outcome) && cb_outcome_failed(outcome) == failing)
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

static char *summarise(const CbHunt *hunt, const CbLadder *ladder)
{
    Shape shape = find_shape(hunt, ladder);
    if (!shape.judged)
        return g_strdup_printf("no %s level could be judged", ladder->tool);
    const char *caveat = shape.judged < ladder->rungs->len ? ", of those that could be judged" : "";
    if (!shape.turns && !shape.same_failure)
        return g_strdup_printf("fails at every %s level%s, but not always in the same way",
                               ladder->tool, caveat);
    if (!shape.turns)
        return g_strdup_printf("no %s level matters: it %s at every one%s", ladder->tool,
                               shape.fails_at_top ? "fails" : "passes", caveat);
    if (shape.turns == 1) {
        gboolean lowest = shape.turn == ladder->rungs->pdata[ladder->rungs->len - 1];
        return g_strdup_printf("%s at %s %s%s", shape.fails_at_top ? "hidden" : "shown",
                               shape.turn->level, lowest ? "only" : "and below", caveat);
    }
    g_autofree char *failing = list_levels(hunt, ladder, TRUE);
    g_autofree char *passing = list_levels(hunt, ladder, FALSE);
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

    for (guint i = 0; i < ladders->len; i++) {
        CbLadder *ladder = ladders->pdata[i];
        for (guint k = 0; k < ladder->rungs->len; k++) {
            CbRung *rung = ladder->rungs->pdata[k];
            rung->outcome = g_array_index(ids, guint, rung->outcome);
        }
        g_free(ladder->summary);
        ladder->summary = summarise(hunt, ladder);
    }
    return TRUE;
}
