/* The searches between a good end and a bad one. */
#include "cudabisect/strategies.h"
#include "evidence.h"

static const CbOutcome *try_bad_end(CbHunt *hunt, const char *what, const CbOptions *options,
                                    GError **error)
{
    const CbOutcome *outcome = cb_hunt_provoke(hunt, options, error);
    if (outcome && outcome->verdict == CB_VERDICT_INVALID) {
        cb_hunt_refuse(hunt, what, options, outcome->reason, error);
        return NULL;
    }
    return outcome;
}

/* Examines one end against the other, which is the baseline, and says why if nothing comes of it.
 */
static gboolean examine_ends(CbHunt *hunt, const CbOutcome *good, const CbOutcome *bad,
                             GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(ids, &good->id, 1);
    g_array_append_vals(ids, &bad->id, 1);
    if (!cb_hunt_examine(hunt, ids, error))
        return FALSE;

    CbConclusion *conclusion = hunt->conclusion;
    if (conclusion->unjudged)
        return TRUE;
    const CbOutcome *unjudged = cb_outcome_judged(bad) ? good : bad;
    if (!conclusion->findings->len && !cb_outcome_judged(unjudged))
        conclusion->unjudged = g_strdup_printf("the %s end cannot be judged: %s",
                                               unjudged == bad ? "bad" : "good", unjudged->reason);
    if (bad->verdict == CB_VERDICT_PASS)
        cb_conclusion_note(conclusion, "The bad end passed %u run%s out of %u.", bad->runs,
                           bad->runs == 1 ? "" : "s", bad->runs);
    if (cb_outcome_failed(good))
        cb_conclusion_note(conclusion,
                           "The good end fails (%s). With neither --good nor --bad, bisect looks "
                           "for a cure among the flags that it knows.",
                           good->signature);
    return TRUE;
}

gboolean cb_bisect_ends(CbHunt *hunt, const CbOptions *good, const CbOptions *bad, GError **error)
{
    g_autoptr(CbOptions) start = cb_space_options(hunt->space, NULL);
    g_autoptr(CbOptions) good_end = cb_space_layer(hunt->space, start, good);
    g_autoptr(CbOptions) bad_end = cb_space_layer(hunt->space, start, bad);
    hunt->given = hunt->given ? hunt->given : cb_options_copy(start);
    if (!cb_hunt_start(hunt, bad ? good_end : bad_end, error) ||
        !cb_subject_set_reference(hunt->subject, good_end, error))
        return FALSE;

    const CbOutcome *good_outcome =
        cb_hunt_try(hunt, good_end, cb_subject_case(hunt->subject)->repeat, error);
    if (!good_outcome)
        return FALSE;
    if (good_outcome->verdict == CB_VERDICT_INVALID)
        return cb_hunt_refuse(hunt, "the good end", good_end, good_outcome->reason, error);
    const CbOutcome *bad_outcome = try_bad_end(hunt, "the bad end", bad_end, error);
    return bad_outcome && examine_ends(hunt, good_outcome, bad_outcome, error);
}

/* `bare` with the fewest options of `whole` that get it as far as `whole` gets in building. */
static CbOptions *add_what_builds(CbHunt *hunt, const CbOptions *bare, const CbOptions *whole,
                                  GError **error)
{
    CbTrial ends[] = { { .options = bare, .build_only = TRUE },
                       { .options = whole, .build_only = TRUE } };
    if (!cb_subject_try(hunt->subject, ends, G_N_ELEMENTS(ends), error))
        return NULL;
    CbFlip building = { CB_CURE, NULL, ends[1].outcome->built ? NULL : ends[1].outcome->signature };
    if (!cb_evidence_tally(hunt, &building, ends[0].outcome).hits)
        return cb_options_copy(bare);

    g_autoptr(CbChanges) changes = cb_changes_new(bare, whole);
    g_autoptr(CbCauses) needed = cb_hunt_search_changes(hunt, &building, changes, error);
    if (!needed)
        return NULL;
    return cb_changes_apply(changes, needed->causes->len ? needed->causes->pdata[0] : NULL);
}

static gboolean is_tunable(const CbOption *option)
{
    return option->kind != CB_OPTION_COMPILER && !(option->traits & CB_TRAIT_PREREQUISITE);
}

/* One option may break the build while another is needed for it, so that dropping all cures
 * nothing. Adds to `ids` the sets that build with a single option dropped. */
static gboolean drop_each_option(CbHunt *hunt, GArray *ids, GError **error)
{
    g_autoptr(GPtrArray) sets = cb_hunt_new_sets();
    for (guint i = 0; i < hunt->baseline->len; i++) {
        const CbOption *option = cb_options_at(hunt->baseline, i);
        if (!is_tunable(option) || cb_options_contain(hunt->given, option))
            continue;
        CbOptions *fewer = cb_options_copy(hunt->baseline);
        g_ptr_array_remove_index(fewer, i);
        g_ptr_array_add(sets, fewer);
    }
    if (!cb_hunt_try_all(hunt, sets, ids, error))
        return FALSE;
    for (guint i = ids->len; i-- > 0;)
        if (!cb_subject_outcome(hunt->subject, g_array_index(ids, guint, i))->built)
            g_array_remove_index(ids, i);
    return TRUE;
}

static gboolean search_for_cures(CbHunt *hunt, const CbOptions *whole, GError **error)
{
    const CbOutcome *outcome = cb_hunt_start(hunt, whole, error);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
    if (!outcome || (!outcome->built && !drop_each_option(hunt, ids, error)))
        return FALSE;
    return cb_survey_catalogue(hunt, ids, error);
}

gboolean cb_bisect_command(CbHunt *hunt, const CbOptions *command, GError **error)
{
    g_autoptr(CbOptions) start = cb_space_options(hunt->space, NULL);
    g_autoptr(CbOptions) fixed = cb_options_copy(command);
    for (guint i = fixed->len; i-- > 0;)
        if (is_tunable(cb_options_at(fixed, i)))
            g_ptr_array_remove_index(fixed, i);
    g_autoptr(CbOptions) bare = cb_space_layer(hunt->space, start, fixed);
    g_autoptr(CbOptions) whole = cb_space_layer(hunt->space, start, command);
    hunt->given = hunt->given ? hunt->given : cb_options_copy(start);

    g_autoptr(CbOptions) lean = add_what_builds(hunt, bare, whole, error);
    const CbOutcome *good = lean ? cb_hunt_start(hunt, lean, error) : NULL;
    if (!good || !cb_subject_set_reference(hunt->subject, lean, error))
        return FALSE;
    const CbOutcome *bad = try_bad_end(hunt, "the command", whole, error);
    if (!bad || !cb_hunt_try_baseline(hunt, FALSE, error))
        return FALSE;

    /* The examination runs the lean command many times, and so may yet see it fail. */
    if (!(bad->signature && cb_outcome_count(good, bad->signature)) &&
        !examine_ends(hunt, good, bad, error))
        return FALSE;
    gboolean still_fails = bad->signature && cb_outcome_count(good, bad->signature);
    return !still_fails || search_for_cures(hunt, whole, error);
}
