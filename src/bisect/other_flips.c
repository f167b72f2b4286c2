/* What `explain` still tries of the catalogue, once it has a flip. Another flip may be a milder
 * workaround, or act later in the toolchain and so tell more. */
#include "internal.h"

typedef enum {
    IN_ONE_LAUNCH, /* which is replayed */
    IN_KERNELS,
    IN_HOST_CODE,
    IN_ENVIRONMENT,
} Place;

static Place place_of_option(const CbOption *option)
{
    if (option->stage == CB_STAGE_RUNTIME)
        return IN_ENVIRONMENT;
    gboolean is_for_host = option->stage == CB_STAGE_HOST || option->stage == CB_STAGE_LINK ||
                           g_str_equal(option->name, "-default-stream");
    return is_for_host ? IN_HOST_CODE : IN_KERNELS;
}

/* Where the findings act. If that is in several places, it is the first of them. */
static Place place_of_findings(const CbBisect *bisect)
{
    Place place = IN_ENVIRONMENT;
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings) {
        if (finding->by_replays && bisect->replay)
            return IN_ONE_LAUNCH;
        for (char **flag = finding->flags; *flag; flag++)
            place = MIN(place, place_of_option(cb_option_from_text(*flag)));
        for (char **flag = finding->without; *flag; flag++)
            place = MIN(place, place_of_option(cb_option_from_text(*flag)));
    }
    return place;
}

static gboolean may_tell_more(const CbOption *option, Place place)
{
    if (place == IN_ONE_LAUNCH)
        return cb_option_changes_only_kernels(option);
    if (place == IN_KERNELS)
        return option->removes || option->stage == CB_STAGE_PTXAS ||
               cb_word_matches(option->text, CB_WORDS("-G", "-fmad=false"));
    /* A variable leads to no line of code, so any flag that acts beside it tells more. */
    return place == IN_ENVIRONMENT && option->stage != CB_STAGE_CICC &&
           option->stage != CB_STAGE_PTXAS;
}

static gboolean is_worth_trying(const CbBisect *bisect, const CbOptions *set, Place place)
{
    if (cb_options_conflict(set) ||
        (cb_bisect_is_partial(bisect, bisect->baseline) && !cb_bisect_is_partial(bisect, set)))
        return FALSE;
    CB_FOR_EACH (const CbOption, option, set)
        if (!cb_options_contain(bisect->baseline, option) && !may_tell_more(option, place))
            return FALSE;
    return TRUE;
}

/* Of the baseline with each value of `space`, and without each of a project's own flags. */
static GPtrArray *list_sets(const CbBisect *bisect, const CbSpace *space, Place place)
{
    GPtrArray *sets = cb_bisect_new_sets();
    g_autoptr(CbRows) rows = cb_space_neighbours(space);
    for (guint i = 0; i < cb_rows_count(rows); i++)
        g_ptr_array_add(sets, cb_space_options(space, cb_rows_at(rows, i)));
    const CbRecordedFlags *recorded =
        cb_bisect_is_partial(bisect, bisect->baseline)
            ? cb_builder_recorded_flags(bisect->builder, bisect->c, bisect->baseline)
            : NULL;
    CB_FOR_EACH (const CbOption, flag, recorded ? recorded->own : NULL) {
        CbOptions *set = cb_options_copy(bisect->baseline);
        g_ptr_array_add(set, (void *)cb_option_of_removal(flag));
        g_ptr_array_add(sets, set);
    }
    for (guint i = sets->len; i-- > 0;)
        if (!is_worth_trying(bisect, sets->pdata[i], place))
            g_ptr_array_remove_index(sets, i);
    return sets;
}

void cb_other_flips_expect(CbBisect *bisect, const CbSpace *space)
{
    if (!cb_outcome_failed(bisect->baseline_outcome))
        return;
    g_ptr_array_unref(bisect->expected);
    bisect->expected = list_sets(bisect, space, IN_ONE_LAUNCH);
}

gboolean cb_other_flips_suffice(const CbBisect *bisect)
{
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings)
        if (!finding->confirmed || cb_failure_is_of_build(finding->failure))
            return FALSE;
    if (!bisect->explains || !cb_bisect_is_answered(bisect))
        return FALSE;
    /* Another trigger may be that of another bug. Runs with no GPU go side by side, and so cost
     * little. */
    return place_of_findings(bisect) != IN_KERNELS ||
           (cb_outcome_failed(bisect->baseline_outcome) && bisect->c->gpu);
}

/* A set with which the guilty launch goes as wrong as before is no cure, and not worth a run. */
static gboolean drop_unchanged(CbBisect *bisect, GPtrArray *sets, GError **error)
{
    const CbFinding *finding = NULL;
    CB_FOR_EACH (const CbFinding, next, bisect->conclusion->findings)
        finding = !finding && next->by_replays && next->kind == CB_CURE ? next : finding;
    CB_FOR_EACH (const CbOptions, options, sets)
        if (cb_bisect_is_partial(bisect, options))
            cb_runner_build_early(bisect->runner, options, FALSE);
    for (guint i = sets->len; finding && bisect->replay && i-- > 0;) {
        CbReproduced seen;
        if (!bisect->replay(bisect, finding, sets->pdata[i], &seen, error))
            return FALSE;
        if (seen == CB_REPRODUCED) {
            g_ptr_array_remove_index(sets, i);
        } else if (seen != CB_INCONCLUSIVE) {
            cb_runner_build_early(bisect->runner, sets->pdata[i], FALSE);
            cb_confirm_build_early(bisect, sets->pdata[i]);
        }
    }
    return TRUE;
}

gboolean cb_other_flips_try(CbBisect *bisect, const CbSpace *space, GArray *ids, GError **error)
{
    static const char *const notes[] = {
        [IN_ONE_LAUNCH] = "The failure is in one launch, so only options for device code were "
                          "tried. Those that did not cure that launch got no whole run.",
        [IN_KERNELS] = "An option for device code changes the verdict, so of the rest only -G, "
                       "-fmad=false and those for ptxas were tried.",
        [IN_HOST_CODE] = "An option for host code changes the verdict, so the rest were not tried.",
        [IN_ENVIRONMENT] = "A variable changes the verdict, so the options for device code were "
                           "not all tried.",
    };
    Place place = place_of_findings(bisect);
    g_autoptr(GPtrArray) sets = list_sets(bisect, space, place);
    if (!cb_bisect_is_partial(bisect, bisect->baseline) &&
        cb_spending_leaves_out(bisect, sets->len))
        return TRUE;
    /* An examination keeps only the findings that it meets again. */
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings)
        g_array_append_vals(ids, finding->kind == CB_CURE ? &finding->passing : &finding->failing,
                            1);
    if ((place == IN_ONE_LAUNCH && !drop_unchanged(bisect, sets, error)) ||
        !cb_bisect_try_all(bisect, sets, ids, error) || !cb_bisect_examine(bisect, ids, error))
        return FALSE;
    cb_conclusion_note(bisect->conclusion, "%s 'cudabisect bisect' runs all options.",
                       notes[place]);
    return TRUE;
}
