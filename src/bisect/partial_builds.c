#include "internal.h"

gboolean cb_bisect_is_partial(const CbBisect *bisect, const CbOptions *options)
{
    return cb_builder_is_partial(bisect->builder, bisect->c, options);
}

void cb_bisect_expect_ends(const CbBisect *bisect, const CbOptions *good, const CbOptions *bad)
{
    if (!bisect->replay || !cb_bisect_is_partial(bisect, good))
        return;
    for (gboolean plain = FALSE; plain <= TRUE; plain++) {
        cb_builder_expect(bisect->builder, bisect->c, good, plain);
        cb_builder_expect(bisect->builder, bisect->c, bad, plain);
    }
    g_autoptr(CbOptions) singles = cb_options_parse("-lineinfo", NULL, NULL);
    CB_FOR_EACH (const CbOption, option, good) {
        g_autoptr(CbOptions) parts = cb_option_parts(option);
        CB_FOR_EACH (CbOption, part, parts)
            if (!cb_options_contain(bad, option) && !cb_options_contain(singles, part))
                g_ptr_array_add(singles, part);
    }
    CB_FOR_EACH (const CbOption, single, singles) {
        g_autoptr(CbOptions) added = cb_options_parse(single->text, NULL, NULL);
        g_autoptr(CbOptions) options = cb_options_layer(bad, added);
        cb_builder_expect(bisect->builder, bisect->c, options, FALSE);
    }
}

/* A run of all kernels under -G may take a hundred times as long as the bad end's. But a comparison
 * needs the good end's own results, and a hang or a rare failure needs runs of both. */
gboolean cb_bisect_try_bad_end_first(CbBisect *bisect, const CbOptions *good, const CbOptions *bad,
                                     GError **error)
{
    const CbCompare *compare = &bisect->c->compare;
    if (!cb_bisect_is_partial(bisect, good) || !cb_bisect_is_partial(bisect, bad) ||
        compare->enabled || compare->launches)
        return TRUE;
    CbTrial ends[] = { { .options = good },
                       { .options = bad, .runs = bisect->c->repeat, .no_image_fails = TRUE } };
    if (!cb_runner_try(bisect->runner, ends, G_N_ELEMENTS(ends), error))
        return FALSE;
    cb_spending_estimate(bisect, ends[1].outcome, G_N_ELEMENTS(ends));
    CbFlip flip = cb_flip_of(bisect, CB_CURE, ends[1].outcome->failure, NULL);
    if (ends[0].outcome->verdict != CB_VERDICT_PENDING ||
        ends[1].outcome->verdict != CB_VERDICT_FAIL || !cb_flip_may_replay(bisect, &flip) ||
        !cb_bisect_is_partial(bisect, good))
        return TRUE;
    CbFinding finding = { CB_CURE, .failure = flip.failure, .passing = ends[0].outcome->id,
                          .failing = ends[1].outcome->id };
    return bisect->replay(bisect, &finding, bad, &(CbReproduced){ CB_INCONCLUSIVE }, error);
}

/* Examines the baseline with `flags`, unless that fails in a way of its own. */
static gboolean try_as_good_end(CbBisect *bisect, const char *flags, GArray *ids,
                                gboolean *is_unusable, GError **error)
{
    g_autoptr(CbOptions) added = cb_options_parse(flags, NULL, NULL);
    g_autoptr(CbOptions) good = cb_options_layer(bisect->baseline, added);
    if (!cb_bisect_is_partial(bisect, good) || cb_options_conflict(good))
        return TRUE;
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    g_ptr_array_add(sets, g_ptr_array_ref(good));
    if (!cb_bisect_try_bad_end_first(bisect, good, bisect->baseline, error) ||
        !cb_bisect_try_all(bisect, sets, ids, error))
        return FALSE;
    const CbOutcome *outcome = cb_bisect_try(bisect, good, 0, error);
    if (!outcome)
        return FALSE;
    cb_spending_estimate(bisect, outcome, sets->len);
    *is_unusable =
        cb_outcome_failed(outcome) && outcome->failure != bisect->baseline_outcome->failure;
    if (!*is_unusable)
        return cb_bisect_examine(bisect, ids, error);
    g_array_set_size(ids, 0);
    g_clear_pointer(&bisect->replay_data, bisect->free_replay_data);
    return TRUE;
}

/* Under -G, a kernel often needs more registers than a large block has. */
gboolean cb_bisect_device_cures(CbBisect *bisect, GArray *ids, GError **error)
{
    if (!bisect->replay || bisect->baseline_outcome->verdict != CB_VERDICT_FAIL ||
        !cb_bisect_is_partial(bisect, bisect->baseline))
        return TRUE;
    gboolean is_unusable = FALSE;
    if (!try_as_good_end(bisect, "-G", ids, &is_unusable, error) ||
        (is_unusable && !try_as_good_end(bisect, "-Xcicc -O0", ids, &is_unusable, error)))
        return FALSE;
    if (cb_bisect_is_answered(bisect))
        return TRUE;
    cb_runner_widen(bisect->runner);
    g_array_set_size(ids, 0);
    return TRUE;
}

void cb_bisect_note_reach(CbBisect *bisect)
{
    if (cb_case_traits(bisect->c)->is_existing_build)
        cb_conclusion_note(bisect->conclusion,
                           "The options reached only the device code of the sources whose kernels "
                           "were launched. Options for the host, macros and targets do not reach "
                           "an existing build: try them with --cmake or --build.");
    else if (cb_bisect_is_partial(bisect, bisect->baseline))
        cb_conclusion_note(bisect->conclusion,
                           "Options for device code reached only the sources whose kernels were "
                           "launched. 'cudabisect bisect' gives them to all.");
    if (*bisect->c->only)
        cb_conclusion_note(bisect->conclusion,
                           "The options reached only the sources that --only names.");
}
