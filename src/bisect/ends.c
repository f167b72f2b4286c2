/* The searches between a good end and a bad one. */
#include "internal.h"

static const CbOutcome *try_bad_end(CbBisect *bisect, const char *what, const CbOptions *options,
                                    GError **error)
{
    const CbOutcome *outcome = cb_bisect_repeat_until_failure(bisect, options, error);
    if (outcome && outcome->verdict == CB_VERDICT_INVALID) {
        cb_bisect_refuse(bisect, what, options, outcome->reason, error);
        return NULL;
    }
    return outcome;
}

/* Examines one end against the other, which is the baseline, and says why if nothing comes of it.
 * `bad_name` is what the user knows the bad end as, for the start of a sentence. */
static gboolean examine_ends(CbBisect *bisect, const CbOutcome *good, const CbOutcome *bad,
                             const char *bad_name, GError **error)
{
    g_autoptr(GArray) ids = cb_set_new(0);
    g_array_append_vals(ids, &good->id, 1);
    g_array_append_vals(ids, &bad->id, 1);
    if (!cb_bisect_examine(bisect, ids, error))
        return FALSE;

    CbConclusion *conclusion = bisect->conclusion;
    if (conclusion->unjudged)
        return TRUE;
    const CbOutcome *unjudged = cb_outcome_judged(bad) ? good : bad;
    if (!conclusion->findings->len && !cb_outcome_judged(unjudged))
        conclusion->unjudged = g_strdup_printf("the %s end cannot be judged: %s",
                                               unjudged == bad ? "bad" : "good", unjudged->reason);
    if (bad->verdict == CB_VERDICT_PASS && bisect->only_builds)
        cb_conclusion_note(conclusion, "%s builds.", bad_name);
    else if (bad->verdict == CB_VERDICT_PASS)
        cb_conclusion_note(conclusion, "%s passed %u run%s out of %u.", bad_name, bad->runs,
                           bad->runs == 1 ? "" : "s", bad->runs);
    if (!cb_outcome_failed(good))
        return TRUE;

    CbFlip failure = cb_flip_of(bisect, CB_TRIGGER, good->failure, NULL);
    g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, good->id);
    gboolean real;
    if (!cb_confirm_hang(bisect, &failure, options, &real, error))
        return FALSE;
    if (real)
        cb_conclusion_note(conclusion, "The good end fails (%s)%s.", good->failure->signature,
                           good->verdict == CB_VERDICT_FLAKY ? " now and then" : "");
    else if (!conclusion->findings->len && !conclusion->unjudged)
        conclusion->unjudged = g_strdup("the good end is slow, and needs a longer time limit");
    if (good->failure == cb_failure_cuda("cudaErrorLaunchOutOfResources"))
        cb_conclusion_note(conclusion,
                           "Code that is built with -G may need more registers than a large block "
                           "has. Try --good '-Xcicc -O0' or --good '-Xptxas -O0'.");
    return TRUE;
}

/* Without --good, the good end is the project as it is, which may well have the bad end's build
 * type. Replaces it by another type if so, and returns that type's name in `type`. */
static gboolean choose_other_type(CbBisect *bisect, CbOptions *good_end, const CbOptions *bad_end,
                                  const char **type, GError **error)
{
    const char *bad_type = cb_options_value_of(bad_end, CB_OPTION_BUILD_TYPE);
    if (!bad_type || cb_options_value_of(good_end, CB_OPTION_BUILD_TYPE))
        return TRUE;
    CbTrial ends[] = { { .options = good_end, .alteration = &cb_trial_apart, .build_only = TRUE },
                       { .options = bad_end, .alteration = &cb_trial_apart, .build_only = TRUE } };
    if (!cb_runner_try(bisect->runner, ends, G_N_ELEMENTS(ends), error))
        return FALSE;
    if (cb_project_compiles_alike(bisect, good_end, bad_end)) {
        *type = g_ascii_strcasecmp(bad_type, "Debug") == 0 ? "Release" : "Debug";
        g_autoptr(CbOptions) preset = cb_options_parse(*type, NULL, NULL);
        cb_options_override(good_end, preset);
    }
    return TRUE;
}

/* The variables of CMake's that `options` sets and `other` does not, as text. */
static char *join_cmake_options(const CbOptions *options, const CbOptions *other)
{
    g_autoptr(CbOptions) own = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind == CB_OPTION_CMAKE && !cb_options_contain(other, option))
            g_ptr_array_add(own, (void *)option);
    return cb_options_join(own);
}

/* Where a project's configuration makes the difference, moves to a good end that differs from the
 * bad one in flags. Returns the outcome of the good end, whichever that is. */
static const CbOutcome *restate_good_end(CbBisect *bisect, const CbOutcome *good,
                                         const CbOutcome *bad, gboolean is_baseline, GError **error)
{
    if (good->verdict != CB_VERDICT_PASS || !cb_outcome_failed(bad))
        return good;
    g_autoptr(CbOptions) good_end = cb_runner_options(bisect->runner, good->id);
    g_autoptr(CbOptions) bad_end = cb_runner_options(bisect->runner, bad->id);
    g_autofree char *given =
        is_baseline ? join_cmake_options(bad_end, good_end) : join_cmake_options(good_end, bad_end);
    if (!cb_project_restate_good_end(bisect, &good_end, bad_end, error))
        return NULL;
    const CbOutcome *restated = cb_bisect_try(bisect, good_end, 0, error);
    if (!restated || restated == good)
        return restated;
    if (!is_baseline && *given)
        cb_conclusion_note(bisect->conclusion,
                           "To find the flag, the passing build was configured like the failing "
                           "one, but given the compiler flags of %s.",
                           given);
    if (!is_baseline)
        return restated;
    if (!cb_bisect_start(bisect, good_end, error))
        return NULL;
    cb_conclusion_note(bisect->conclusion,
                       "To find the flag, the passing build was configured like --bad, but given "
                       "the compiler flags of the good configuration.");
    bisect->conclusion->baseline_label =
        g_strconcat("with the flags of the good configuration",
                    *given ? ", in place of those of " : "", given, NULL);
    return restated;
}

/* Labels the baseline with the options that it has beyond `start`, if there are any. */
static void label_baseline(CbBisect *bisect, const CbOptions *start)
{
    g_autoptr(CbOptions) added = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, bisect->baseline)
        if (!cb_options_contain(start, option))
            g_ptr_array_add(added, (gpointer)option);
    g_autofree char *flags = cb_options_join(added);
    if (added->len > 0 && !bisect->conclusion->baseline_label)
        bisect->conclusion->baseline_label = g_strconcat("with ", flags, NULL);
}

static gboolean name_same_tools(const CbOptions *a, const CbOptions *b)
{
    return !g_strcmp0(cb_options_value_of(a, CB_OPTION_COMPILER),
                      cb_options_value_of(b, CB_OPTION_COMPILER)) &&
           !g_strcmp0(cb_options_value_of(a, CB_OPTION_PTXAS),
                      cb_options_value_of(b, CB_OPTION_PTXAS));
}

static gboolean search_further(CbBisect *bisect, const CbOutcome *good, const CbOutcome *bad,
                               GError **error)
{
    g_autoptr(CbOptions) good_end = cb_runner_options(bisect->runner, good->id);
    g_autoptr(CbOptions) bad_end = cb_runner_options(bisect->runner, bad->id);
    if (good != bad && name_same_tools(good_end, bad_end) &&
        cb_project_compiles_alike(bisect, good_end, bad_end))
        cb_conclusion_note(bisect->conclusion,
                           "The two ends compile alike: every file gets the same flags in both.");
    g_autoptr(GArray) ids = cb_set_new(0);
    g_array_append_vals(ids, &good->id, 1);
    g_array_append_vals(ids, &bad->id, 1);
    return cb_project_search_further(bisect, ids, error);
}

/* About how many sets a search between two ends tries, if one option is the cause. */
static guint count_sets(const CbOptions *good, const CbOptions *bad)
{
    g_autoptr(CbChanges) changes = cb_changes_new(good, bad);
    guint n_changes = cb_changes_count(changes);
    return 2 + (n_changes > 1 ? g_bit_storage(n_changes) + 1 : 0);
}

gboolean cb_bisect_ends(CbBisect *bisect, const CbOptions *good, const CbOptions *bad,
                        GError **error)
{
    g_autoptr(CbOptions) start = cb_space_options(bisect->space, NULL);
    g_autoptr(CbOptions) good_end = cb_space_layer(bisect->space, start, good);
    g_autoptr(CbOptions) bad_end = cb_space_layer(bisect->space, start, bad);
    bisect->given = bisect->given ? bisect->given : cb_options_copy(start);
    cb_put_aside_allow(bisect);
    const char *other_type = NULL;
    if ((!good && !choose_other_type(bisect, good_end, bad_end, &other_type, error)) ||
        !cb_bisect_start(bisect, bad ? good_end : bad_end, error))
        return FALSE;
    cb_runner_expect_pass(bisect->runner, good_end);
    cb_bisect_expect_ends(bisect, good_end, bad_end);
    const CbOptions *other_end = bad ? bad_end : good_end;
    if ((!cb_bisect_is_partial(bisect, other_end) &&
         !cb_project_recall_flags(bisect, other_end, error)) ||
        !cb_runner_set_reference(bisect->runner, good_end, error))
        return FALSE;

    if (good && !cb_bisect_try_bad_end_first(bisect, good_end, bad_end, error))
        return FALSE;
    cb_runner_build_early(bisect->runner, bad_end, FALSE);
    const CbOutcome *good_outcome = cb_bisect_try(bisect, good_end, bisect->c->repeat, error);
    if (!good_outcome)
        return FALSE;
    if (good_outcome->verdict == CB_VERDICT_INVALID)
        return cb_bisect_refuse(bisect, "the good end", good_end, good_outcome->reason, error);
    cb_spending_estimate(bisect, good_outcome, count_sets(good_end, bad_end));
    const CbOutcome *bad_outcome = try_bad_end(bisect, "the bad end", bad_end, error);
    if (!bad_outcome ||
        !(good_outcome = restate_good_end(bisect, good_outcome, bad_outcome, bad != NULL, error)))
        return FALSE;
    label_baseline(bisect, start);
    if (other_type)
        cb_conclusion_note(bisect->conclusion,
                           "The project compiles alike with and without the flags of --bad, so %s "
                           "was taken for the good end.",
                           other_type);

    const char *bad_name = bad ? "The bad end" : "Without the flags of --good, it";
    if (!examine_ends(bisect, good_outcome, bad_outcome, bad_name, error))
        return FALSE;
    /* What partial builds leave out may be what makes the difference. */
    if (bisect->conclusion->findings->len == 0 && cb_runner_widen(bisect->runner))
        return cb_bisect_ends(bisect, good, bad, error);
    if (!search_further(bisect, good_outcome, bad_outcome, error))
        return FALSE;
    return cb_negative_check(bisect,
                             good_outcome == bad_outcome
                                 ? "The two ends have the same options, so no flag was tried."
                                 : "Only the options in which the two ends differ were tried. "
                                   "Without --good and --bad, the catalogue is.",
                             error);
}

static gboolean has_relative_limit(const CbCase *c)
{
    CB_FOR_EACH_STRUCT (const CbLimit, limit, c->measured.limits)
        if (limit->relative)
            return TRUE;
    return FALSE;
}

static gboolean is_tunable(const CbBisect *bisect, const CbOption *option)
{
    /* Numbers are comparable only between builds for one target. */
    if ((option->traits & CB_TRAIT_TARGET) &&
        (has_relative_limit(bisect->c) || cb_cure_only_links(bisect)))
        return FALSE;
    return option->kind != CB_OPTION_COMPILER && option->kind != CB_OPTION_PTXAS &&
           !(option->traits & CB_TRAIT_PREREQUISITE) && !cb_options_contain(bisect->given, option);
}

static CbOptions *all_but(const CbOptions *options, guint index)
{
    CbOptions *fewer = cb_options_copy(options);
    g_ptr_array_remove_index(fewer, index);
    return fewer;
}

/* Builds `whole` without each of its tunable options in turn, and returns it less those that it can
 * spare. `building` gets the flip by which they were judged, and `that_build` the sets that built.
 */
static CbOptions *drop_spare_options(CbBisect *bisect, const CbOptions *whole, CbFlip *building,
                                     GPtrArray *that_build, GError **error)
{
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    g_autofree CbTrial *trials = g_new0(CbTrial, whole->len + 1);
    for (guint i = 0; i <= whole->len; i++) {
        gboolean drop = i < whole->len && is_tunable(bisect, cb_options_at(whole, i));
        g_ptr_array_add(sets, drop ? all_but(whole, i) : cb_options_copy(whole));
        trials[i] = (CbTrial){ .options = sets->pdata[i],
                               .alteration = &cb_trial_apart,
                               .build_only = TRUE };
    }
    if (!cb_runner_try(bisect->runner, trials, sets->len, error))
        return NULL;

    const CbOutcome *as_it_is = trials[whole->len].outcome;
    *building = (CbFlip){ CB_CURE, NULL, as_it_is->built ? NULL : as_it_is->failure, FALSE };
    CbOptions *needed = g_ptr_array_new();
    for (guint i = 0; i < whole->len; i++) {
        const CbOutcome *without = trials[i].outcome;
        if (without == as_it_is || cb_flip_tally(bisect, building, without).hits)
            g_ptr_array_add(needed, whole->pdata[i]);
        else if (without->built && !as_it_is->built)
            g_ptr_array_add(that_build, g_ptr_array_ref(sets->pdata[i]));
    }
    return needed;
}

/* The least of `whole` that gets as far in building as `whole` does. Options that can each be
 * spared may stand in for each other, so some may have to be put back. */
static CbOptions *keep_what_builds(CbBisect *bisect, const CbOptions *whole, GPtrArray *that_build,
                                   GError **error)
{
    CbFlip building;
    g_autoptr(CbOptions) bare = drop_spare_options(bisect, whole, &building, that_build, error);
    CbTrial trial = { .options = bare, .alteration = &cb_trial_apart, .build_only = TRUE };
    if (!bare || !cb_runner_try(bisect->runner, &trial, 1, error))
        return NULL;
    if (!cb_flip_tally(bisect, &building, trial.outcome).hits)
        return g_steal_pointer(&bare);

    g_autoptr(CbChanges) changes = cb_changes_new(bare, whole);
    g_autoptr(CbCauses) needed = cb_bisect_search_changes(bisect, &building, changes, error);
    if (!needed)
        return NULL;
    return cb_changes_apply(changes, needed->causes->len ? needed->causes->pdata[0] : NULL);
}

/* One option may break the build while another is needed for it, so that dropping all cures
 * nothing: `that_build` are the sets that build with a single one dropped. */
static gboolean search_for_cures(CbBisect *bisect, const CbOptions *whole,
                                 const GPtrArray *that_build, GError **error)
{
    g_autoptr(GArray) ids = cb_set_new(0);
    return cb_bisect_start(bisect, whole, error) &&
           cb_bisect_try_all(bisect, that_build, ids, error) &&
           cb_bisect_catalogue(bisect, ids, error);
}

/* Where the baseline fails in a way of its own, it lacks something that the command needs in order
 * to run, such as a -D. Starts again with that put back. */
static gboolean keep_what_runs(CbBisect *bisect, const CbOptions *whole, const CbOutcome *bad,
                               GError **error)
{
    const CbOutcome *lean = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!lean || !lean->failure || cb_outcome_count(bad, lean->failure))
        return lean != NULL;
    CbFlip lack = cb_flip_of(bisect, CB_CURE, lean->failure, bad->failure);
    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, whole);
    g_autoptr(CbCauses) needed = cb_bisect_search_changes(bisect, &lack, changes, error);
    if (!needed || !needed->causes->len)
        return needed != NULL;
    g_autoptr(CbOptions) enough = cb_changes_apply(changes, needed->causes->pdata[0]);
    return cb_bisect_start(bisect, enough, error) && cb_bisect_try_baseline(bisect, FALSE, error);
}

static gboolean fails_alike(const CbOutcome *good, const CbOutcome *bad)
{
    return bad->failure && cb_outcome_count(good, bad->failure);
}

static gboolean has_trigger_of(const CbBisect *bisect, const CbFailure *failure)
{
    const GPtrArray *findings = bisect->conclusion->findings;
    CB_FOR_EACH (const CbFinding, finding, findings)
        if (finding->kind == CB_TRIGGER && finding->failure == failure)
            return TRUE;
    return FALSE;
}

gboolean cb_bisect_command(CbBisect *bisect, const CbOptions *command, GError **error)
{
    g_autoptr(CbOptions) start = cb_space_options(bisect->space, NULL);
    g_autoptr(CbOptions) whole = cb_space_layer(bisect->space, start, command);
    bisect->given = bisect->given ? bisect->given : cb_options_copy(start);
    cb_put_aside_allow(bisect);

    /* A set of the case's own must not be judged before the reference of its limits is set. */
    CbTrial as_it_is = { .options = whole,
                         .alteration = bisect->c->measured.metrics->len ? &cb_trial_apart : NULL,
                         .build_only = TRUE };
    if (!cb_runner_try(bisect->runner, &as_it_is, 1, error))
        return FALSE;
    g_autoptr(GPtrArray) that_build = cb_bisect_new_sets();
    if (cb_build_error_stops(as_it_is.outcome))
        return cb_bisect_try(bisect, whole, 1, error) &&
               search_for_cures(bisect, whole, that_build, error);

    g_autoptr(CbOptions) kept = keep_what_builds(bisect, whole, that_build, error);
    g_autoptr(CbOptions) lean = kept ? cb_options_layer(start, kept) : NULL;
    if (!lean || !cb_bisect_start(bisect, lean, error) ||
        !cb_runner_set_reference(bisect->runner, lean, error))
        return FALSE;
    const CbOutcome *bad = try_bad_end(bisect, "the command", whole, error);
    if (!bad)
        return FALSE;
    cb_spending_estimate(bisect, bad, count_sets(lean, whole));
    if (!cb_bisect_try_baseline(bisect, FALSE, error) || !keep_what_runs(bisect, whole, bad, error))
        return FALSE;
    const CbOutcome *good = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!good)
        return FALSE;

    /* The examination runs the lean command many times, and so may yet see it fail. */
    g_autoptr(GArray) ids = cb_set_new(0);
    g_array_append_vals(ids, &bad->id, 1);
    if (fails_alike(good, bad) ? !cb_rates_examine(bisect, ids, error)
                               : !examine_ends(bisect, good, bad, "The command", error))
        return FALSE;
    if (fails_alike(good, bad) && !has_trigger_of(bisect, bad->failure))
        return search_for_cures(bisect, whole, that_build, error);
    if (!cb_negative_check(bisect, "Only the command's own options were tried.", error))
        return FALSE;
    if (good == bad)
        return TRUE;
    bisect->conclusion->baseline_label = g_strdup("without the command's optional flags");
    g_autofree char *kept_flags = cb_options_join(bisect->baseline);
    if (bisect->baseline->len > 0)
        cb_conclusion_note(bisect->conclusion, "These options were kept in every build: %s.",
                           kept_flags);
    return TRUE;
}
