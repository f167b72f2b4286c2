#include "cudabisect/base/error.h"
#include "cudabisect/capture/preload.h"
#include "internal.h"

#define HOST_TRAITS (CB_TRAIT_ANY_LANGUAGE | CB_TRAIT_HOST_LEVEL)

static const CbRecordedFlags *recorded_flags(const CbBisect *bisect, const CbOptions *options)
{
    return cb_builder_recorded_flags(bisect->builder, bisect->c, options);
}

gboolean cb_project_recall_flags(CbBisect *bisect, const CbOptions *options, GError **error)
{
    if (!bisect->c->project || recorded_flags(bisect, options))
        return TRUE;
    const CbOutcome *outcome = cb_bisect_try(bisect, options, 0, error);
    CbTrial again = { options, .alteration = &cb_trial_apart, .build_only = TRUE };
    return outcome && (outcome->verdict == CB_VERDICT_PENDING ||
                       cb_runner_try(bisect->runner, &again, 1, error));
}

/* The project's tuning flags in the build of `options`, but for those that are options too. */
static CbOptions *list_own_flags(const CbBisect *bisect, const CbOptions *options)
{
    const CbRecordedFlags *recorded = recorded_flags(bisect, options);
    CbOptions *flags = cb_options_without(recorded ? recorded->own : NULL, CB_TRAIT_PREREQUISITE);
    CB_FOR_EACH (const CbOption, option, options)
        g_ptr_array_remove(flags, (void *)option);
    return flags;
}

static CbOptions *with_removal(const CbOptions *options, const CbOption *flag)
{
    CbOptions *set = cb_options_copy(options);
    g_ptr_array_add(set, (void *)cb_option_of_removal(flag));
    return set;
}

/* Tries those of `sets` that get as far in building as the baseline does, and drops the others. */
static gboolean try_those_that_build(CbBisect *bisect, const CbOutcome *baseline, GPtrArray *sets,
                                     GArray *ids, GError **error)
{
    g_autofree CbTrial *trials = g_new0(CbTrial, sets->len);
    for (guint i = 0; i < sets->len; i++)
        trials[i] = (CbTrial){ .options = sets->pdata[i],
                               .alteration = &cb_trial_apart,
                               .build_only = TRUE };
    if (!cb_runner_try(bisect->runner, trials, sets->len, error))
        return FALSE;
    for (guint i = sets->len; i-- > 0;) {
        const CbOutcome *outcome = trials[i].outcome;
        if (!outcome->built && (baseline->built || outcome->failure != baseline->failure))
            g_ptr_array_remove_index(sets, i);
    }
    return cb_bisect_try_all(bisect, sets, ids, error);
}

gboolean cb_project_try_removals(CbBisect *bisect, GArray *ids, GError **error)
{
    const CbOutcome *baseline = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!baseline)
        return FALSE;
    g_autoptr(CbOptions) flags = list_own_flags(bisect, bisect->baseline);
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    CB_FOR_EACH (const CbOption, flag, flags)
        g_ptr_array_add(sets, with_removal(bisect->baseline, flag));
    guint first = ids->len;
    if (!try_those_that_build(bisect, baseline, sets, ids, error))
        return FALSE;
    if (!baseline->failure)
        return TRUE;

    /* Several flags may each bring the failure, so that only removing them all cures it. */
    g_autoptr(CbOptions) all = cb_options_copy(bisect->baseline);
    for (guint i = 0; i < sets->len; i++)
        if (cb_runner_outcome(bisect->runner, cb_set_at(ids, first + i))->failure ==
            baseline->failure)
            g_ptr_array_add(all,
                            g_ptr_array_index((CbOptions *)sets->pdata[i], bisect->baseline->len));
    if (all->len < bisect->baseline->len + 2)
        return TRUE;
    g_ptr_array_set_size(sets, 0);
    g_ptr_array_add(sets, g_steal_pointer(&all));
    return try_those_that_build(bisect, baseline, sets, ids, error);
}

/* Tries again, with CB_HOST_FLAGS, the changes of `ids` that a host compiler can take. */
static gboolean try_host_flags(CbBisect *bisect, GArray *ids, GError **error)
{
    const CbRecordedFlags *recorded = recorded_flags(bisect, bisect->baseline);
    if (!recorded || !recorded->has_host_files)
        return TRUE;
    g_autoptr(CbOptions) rest = cb_options_without(bisect->baseline, HOST_TRAITS);
    g_autoptr(CbWords) keys = cb_words_new();
    g_ptr_array_add(keys, cb_options_key(bisect->baseline));
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    CB_FOR_EACH_STRUCT (const guint, id, ids) {
        g_autoptr(CbOptions) tried = cb_runner_options(bisect->runner, *id);
        g_autoptr(CbOptions) taken = cb_options_with(tried, HOST_TRAITS);
        g_autoptr(CbOptions) set = cb_options_layer(rest, taken);
        g_autofree char *key = cb_options_key(set);
        g_ptr_array_add(set, (void *)cb_option_from_text(CB_HOST_FLAGS));
        if (cb_words_add_once(keys, key))
            g_ptr_array_add(sets, g_steal_pointer(&set));
    }
    return cb_bisect_try_all(bisect, sets, ids, error);
}

/* Tries the sets of `ids` again, with their options also given to the prebuilt modules of a command
 * that compiles as it runs, if any of those that ran hold PTX. */
static gboolean try_prebuilt_modules(CbBisect *bisect, GArray *ids, GError **error)
{
    const CbCase *c = bisect->c;
    if (!c->gpu || !cb_case_traits(c)->has_front_ends || cb_builder_is_prebuilt(bisect->builder, c))
        return TRUE;
    g_auto(GStrv) before = cb_builder_files(bisect->builder, c);
    g_autoptr(CbOptions) listing = cb_options_copy(bisect->baseline);
    g_ptr_array_add(listing, (void *)cb_option_of_env(CB_MODULES_VARIABLE, CB_MODULES_LISTED));
    CbTrial probe = {
        .options = listing, .alteration = &cb_trial_apart, .runs = 1, .keeps_build = TRUE
    };
    g_autoptr(GError) refusal = NULL;
    if (!cb_runner_try(bisect->runner, &probe, 1, &refusal) &&
        !g_error_matches(refusal, CB_ERROR, CB_ERROR_INPUT))
        return cb_fail_with(error, g_steal_pointer(&refusal));
    g_auto(GStrv) after = cb_builder_files(bisect->builder, c);
    if (refusal || g_strv_length(after) == g_strv_length(before))
        return TRUE;

    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    CB_FOR_EACH_STRUCT (const guint, id, ids) {
        g_autoptr(CbOptions) set = cb_runner_options(bisect->runner, *id);
        g_autoptr(CbOptions) for_ptxas = cb_options_for_ptxas(set);
        g_ptr_array_add(set, (void *)cb_option_of_env(CB_MODULES_VARIABLE, CB_MODULES_ASSEMBLED));
        if (for_ptxas->len > 0)
            g_ptr_array_add(sets, g_steal_pointer(&set));
    }
    return cb_bisect_try_all(bisect, sets, ids, error);
}

static gboolean has_nothing(const CbConclusion *conclusion)
{
    return !conclusion->findings->len && !conclusion->unjudged;
}

/* Adds outcomes to `ids` with `try_more`, examines all, and says `note` if nothing is found. */
static gboolean go_on(CbBisect *bisect, GArray *ids,
                      gboolean (*try_more)(CbBisect *, GArray *, GError **), const char *note,
                      GError **error)
{
    guint before = ids->len;
    if (!has_nothing(bisect->conclusion))
        return TRUE;
    if (!try_more(bisect, ids, error) ||
        (ids->len > before && !cb_bisect_examine(bisect, ids, error)))
        return FALSE;
    if (ids->len > before && has_nothing(bisect->conclusion))
        cb_conclusion_note(bisect->conclusion, "%s", note);
    return TRUE;
}

gboolean cb_project_search_further(CbBisect *bisect, const GArray *ids, GError **error)
{
    const CbOutcome *baseline = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!baseline)
        return FALSE;
    g_autoptr(GArray) all = cb_set_slice(ids, 0, ids->len);
    if (cb_outcome_failed(baseline) &&
        !go_on(bisect, all, cb_project_try_removals,
               "It was also tried without each of the project's own flags that it can spare.",
               error))
        return FALSE;
    return go_on(bisect, all, try_host_flags,
                 "The options were also given to the host compiler's files, as by --host-flags.",
                 error) &&
           go_on(bisect, all, try_prebuilt_modules,
                 "The options were also given to the PTX of its prebuilt modules.", error);
}

void cb_project_remove_obstacles(CbBisect *bisect, const GPtrArray *sets)
{
    g_autoptr(CbOptions) own = list_own_flags(bisect, bisect->baseline);
    g_autoptr(CbOptions) obstacles = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOptions, set, sets) {
        for (const CbOption *flag; (flag = cb_options_find_obstacle(set, own));) {
            g_ptr_array_remove(own, (void *)flag);
            g_ptr_array_add(obstacles, (void *)flag);
            cb_conclusion_note(bisect->conclusion,
                               "The levels were tried without the project's own %s, beside which "
                               "they cannot work.",
                               flag->text);
        }
    }
    CB_FOR_EACH (CbOptions, set, sets)
        cb_options_add_removals(set, obstacles);
}

gboolean cb_project_compiles_alike(const CbBisect *bisect, const CbOptions *a, const CbOptions *b)
{
    const CbRecordedFlags *of_a = recorded_flags(bisect, a), *of_b = recorded_flags(bisect, b);
    g_autoptr(CbOptions) paths_of_a = cb_options_with(a, CB_TRAIT_PATH | CB_TRAIT_LINK_INPUT);
    g_autoptr(CbOptions) paths_of_b = cb_options_with(b, CB_TRAIT_PATH | CB_TRAIT_LINK_INPUT);
    g_autoptr(CbChanges) unrecorded = cb_changes_new(paths_of_a, paths_of_b);
    return of_a && of_b && g_str_equal(of_a->digest, of_b->digest) &&
           cb_changes_count(unrecorded) == 0;
}

static gboolean configures(const CbOption *option)
{
    return cb_option_is_for_cmake(option) || option->kind == CB_OPTION_ENV;
}

/* The flags that `good` has from its build type, and `bad` lacks. */
static CbOptions *list_type_flags_beyond(const CbOptions *good, const CbOptions *bad)
{
    g_autoptr(CbOptions) preset =
        cb_options_of_preset(cb_options_value_of(good, CB_OPTION_BUILD_TYPE));
    CbOptions *flags = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, flag, preset)
        if (cb_options_contain(good, flag) && !cb_options_contain(bad, flag))
            g_ptr_array_add(flags, (void *)flag);
    return flags;
}

/* `good`, with the build type and the variables of `bad` in place of its own, and without the flags
 * that only its own build type brings. */
static CbOptions *configure_like(const CbOptions *good, const CbOptions *bad)
{
    g_autoptr(CbOptions) of_type = list_type_flags_beyond(good, bad);
    CbOptions *set = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, good)
        if (!configures(option) && !cb_options_contain(of_type, option))
            g_ptr_array_add(set, (void *)option);
    CB_FOR_EACH (const CbOption, option, bad)
        if (configures(option))
            g_ptr_array_add(set, (void *)option);
    return set;
}

/* The project's flags in the build of `one` that no compiler got in the build of `other`. */
static CbOptions *list_own_flags_beyond(const CbBisect *bisect, const CbOptions *one,
                                        const CbOptions *other)
{
    CbOptions *flags = list_own_flags(bisect, one);
    const CbOptions *given = recorded_flags(bisect, other)->given;
    CB_FOR_EACH (const CbOption, flag, given)
        g_ptr_array_remove(flags, (void *)flag);
    return flags;
}

/* Makes `set` the good end if it passes. */
static gboolean offer(CbBisect *bisect, CbOptions **good, CbOptions *set, GError **error)
{
    const CbOutcome *outcome = cb_bisect_try(bisect, set, bisect->c->repeat, error);
    if (outcome && outcome->verdict == CB_VERDICT_PASS) {
        g_ptr_array_unref(*good);
        *good = g_ptr_array_ref(set);
    }
    return outcome != NULL;
}

gboolean cb_project_restate_good_end(CbBisect *bisect, CbOptions **good, const CbOptions *bad,
                                     GError **error)
{
    g_autoptr(CbOptions) removing = configure_like(*good, bad);
    g_autoptr(CbChanges) configuration = cb_changes_new(*good, removing);
    if (!recorded_flags(bisect, *good) || !recorded_flags(bisect, bad) ||
        cb_changes_count(configuration) == 0 || cb_project_compiles_alike(bisect, *good, bad))
        return TRUE;

    /* A removal touches only the files that have the flag, where an added flag goes to all. So
     * flags are added only if it takes that. */
    g_autoptr(CbOptions) only_bad = list_own_flags_beyond(bisect, bad, *good);
    g_autoptr(CbOptions) only_good = list_type_flags_beyond(*good, bad);
    g_autoptr(CbOptions) own_of_good = list_own_flags_beyond(bisect, *good, bad);
    cb_options_append(only_good, own_of_good);
    cb_options_add_removals(removing, only_bad);
    g_autoptr(CbOptions) adding = cb_options_layer(only_good, removing);
    return offer(bisect, good, removing, error) &&
           (*good == removing || !only_good->len || offer(bisect, good, adding, error));
}
