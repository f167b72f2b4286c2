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
    if (!cb_outcome_failed(good))
        return TRUE;

    CbFlip failure = cb_evidence_flip(hunt, CB_TRIGGER, good->signature, NULL);
    g_autoptr(CbOptions) options = cb_subject_options(hunt->subject, good->id);
    gboolean real;
    if (!cb_confirm_hang(hunt, &failure, options, &real, error))
        return FALSE;
    if (real)
        cb_conclusion_note(conclusion, "The good end fails (%s)%s.", good->signature,
                           good->verdict == CB_VERDICT_FLAKY ? " now and then" : "");
    else if (!conclusion->findings->len && !conclusion->unjudged)
        conclusion->unjudged = g_strdup("the good end is slow, and needs a longer time limit");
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
    if (!bad_outcome || !examine_ends(hunt, good_outcome, bad_outcome, error))
        return FALSE;
    cb_negative_qualify(hunt, good_outcome == bad_outcome
                                  ? "The two ends have the same options, so no flag was tried."
                                  : "Only the options in which the two ends differ were tried. "
                                    "Without --good and --bad, the catalogue is.");
    return TRUE;
}

/* That a command does not build without what it needs is no result of the case's own. */
static const CbVariant trial_build = { .label = "to see what it needs" };

static gboolean is_tunable(const CbHunt *hunt, const CbOption *option)
{
    return option->kind != CB_OPTION_COMPILER && !(option->traits & CB_TRAIT_PREREQUISITE) &&
           !cb_options_contain(hunt->given, option);
}

static CbOptions *all_but(const CbOptions *options, guint index)
{
    CbOptions *fewer = cb_options_copy(options);
    g_ptr_array_remove_index(fewer, index);
    return fewer;
}

/* Builds `whole` without each of its tunable options in turn, and returns it less those that it can
 * spare. `building` gets the question that was asked, and `builders` the sets that built. */
static CbOptions *drop_spare_options(CbHunt *hunt, const CbOptions *whole, CbFlip *building,
                                     GPtrArray *builders, GError **error)
{
    g_autoptr(GPtrArray) sets = cb_hunt_new_sets();
    g_autofree CbTrial *trials = g_new0(CbTrial, whole->len + 1);
    for (guint i = 0; i <= whole->len; i++) {
        gboolean drop = i < whole->len && is_tunable(hunt, cb_options_at(whole, i));
        g_ptr_array_add(sets, drop ? all_but(whole, i) : cb_options_copy(whole));
        trials[i] =
            (CbTrial){ .options = sets->pdata[i], .variant = &trial_build, .build_only = TRUE };
    }
    if (!cb_subject_try(hunt->subject, trials, sets->len, error))
        return NULL;

    const CbOutcome *as_it_is = trials[whole->len].outcome;
    *building = (CbFlip){ CB_CURE, NULL, as_it_is->built ? NULL : as_it_is->signature };
    CbOptions *needed = g_ptr_array_new();
    for (guint i = 0; i < whole->len; i++) {
        const CbOutcome *without = trials[i].outcome;
        if (without == as_it_is || cb_evidence_tally(hunt, building, without).hits)
            g_ptr_array_add(needed, whole->pdata[i]);
        else if (without->built && !as_it_is->built)
            g_ptr_array_add(builders, g_ptr_array_ref(sets->pdata[i]));
    }
    return needed;
}

/* The least of `whole` that gets as far in building as `whole` does. Options that can each be
 * spared may stand in for each other, so some may have to be put back. */
static CbOptions *keep_what_builds(CbHunt *hunt, const CbOptions *whole, GPtrArray *builders,
                                   GError **error)
{
    CbFlip building;
    g_autoptr(CbOptions) bare = drop_spare_options(hunt, whole, &building, builders, error);
    CbTrial trial = { .options = bare, .variant = &trial_build, .build_only = TRUE };
    if (!bare || !cb_subject_try(hunt->subject, &trial, 1, error))
        return NULL;
    if (!cb_evidence_tally(hunt, &building, trial.outcome).hits)
        return g_steal_pointer(&bare);

    g_autoptr(CbChanges) changes = cb_changes_new(bare, whole);
    g_autoptr(CbCauses) needed = cb_hunt_search_changes(hunt, &building, changes, error);
    if (!needed)
        return NULL;
    return cb_changes_apply(changes, needed->causes->len ? needed->causes->pdata[0] : NULL);
}

/* One option may break the build while another is needed for it, so that dropping all cures
 * nothing: `builders` are the sets that build with a single one dropped. */
static gboolean search_for_cures(CbHunt *hunt, const CbOptions *whole, const GPtrArray *builders,
                                 GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
    return cb_hunt_start(hunt, whole, error) && cb_hunt_try_all(hunt, builders, ids, error) &&
           cb_survey_catalogue(hunt, ids, error);
}

/* Where the baseline fails in a way of its own, it lacks something that the command needs in order
 * to run, such as a -D. Starts again with that put back. */
static gboolean keep_what_runs(CbHunt *hunt, const CbOptions *whole, const CbOutcome *bad,
                               GError **error)
{
    const CbOutcome *lean = cb_hunt_try(hunt, hunt->baseline, 0, error);
    if (!lean || !lean->signature || cb_outcome_count(bad, lean->signature))
        return lean != NULL;
    CbFlip lack = cb_evidence_flip(hunt, CB_CURE, lean->signature, bad->signature);
    g_autoptr(CbChanges) changes = cb_changes_new(hunt->baseline, whole);
    g_autoptr(CbCauses) needed = cb_hunt_search_changes(hunt, &lack, changes, error);
    if (!needed || !needed->causes->len)
        return needed != NULL;
    g_autoptr(CbOptions) enough = cb_changes_apply(changes, needed->causes->pdata[0]);
    return cb_hunt_start(hunt, enough, error) && cb_hunt_try_baseline(hunt, FALSE, error);
}

static gboolean fails_alike(const CbOutcome *good, const CbOutcome *bad)
{
    return bad->signature && cb_outcome_count(good, bad->signature);
}

static gboolean has_trigger_of(const CbHunt *hunt, const char *signature)
{
    const GPtrArray *findings = hunt->conclusion->findings;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        if (finding->kind == CB_TRIGGER && g_str_equal(finding->signature, signature))
            return TRUE;
    }
    return FALSE;
}

gboolean cb_bisect_command(CbHunt *hunt, const CbOptions *command, GError **error)
{
    g_autoptr(CbOptions) start = cb_space_options(hunt->space, NULL);
    g_autoptr(CbOptions) whole = cb_space_layer(hunt->space, start, command);
    hunt->given = hunt->given ? hunt->given : cb_options_copy(start);

    g_autoptr(GPtrArray) builders = cb_hunt_new_sets();
    g_autoptr(CbOptions) kept = keep_what_builds(hunt, whole, builders, error);
    g_autoptr(CbOptions) lean = kept ? cb_options_layer(start, kept) : NULL;
    if (!lean || !cb_hunt_start(hunt, lean, error) ||
        !cb_subject_set_reference(hunt->subject, lean, error))
        return FALSE;
    const CbOutcome *bad = try_bad_end(hunt, "the command", whole, error);
    if (!bad || !cb_hunt_try_baseline(hunt, FALSE, error) ||
        !keep_what_runs(hunt, whole, bad, error))
        return FALSE;
    const CbOutcome *good = cb_hunt_try(hunt, hunt->baseline, 0, error);
    if (!good)
        return FALSE;

    /* The examination runs the lean command many times, and so may yet see it fail. */
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(ids, &bad->id, 1);
    if (fails_alike(good, bad) ? !cb_rates_examine(hunt, ids, error)
                               : !examine_ends(hunt, good, bad, error))
        return FALSE;
    if (fails_alike(good, bad) && !has_trigger_of(hunt, bad->signature))
        return search_for_cures(hunt, whole, builders, error);
    cb_negative_qualify(hunt, "Only the command's own options were tried.");
    g_autofree char *kept_flags = cb_hunt_describe(hunt->baseline);
    if (good != bad)
        cb_conclusion_note(hunt->conclusion,
                           "\"As it is\" is the command with only the options that it needs: %s.",
                           kept_flags);
    return TRUE;
}
