/* The search with no ends given: each value of each axis alone, then pairs of them. */
#include "internal.h"

typedef struct {
    CbBisect *bisect;
    const CbSpace *space;
    const CbOutcome *baseline;
} AxisSearch;

/* Those of a user's matrix are tried even if they are known to conflict: the user asked. */
static gboolean try_rows(const AxisSearch *search, const CbRows *rows, GArray *ids, GError **error)
{
    gboolean spare =
        search->space != search->bisect->space && !cb_options_conflict(search->bisect->baseline);
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        g_autoptr(CbOptions) options = cb_space_options(search->space, cb_rows_at(rows, i));
        if (!spare || !cb_options_conflict(options))
            g_ptr_array_add(sets, g_steal_pointer(&options));
    }
    return cb_bisect_try_all(search->bisect, sets, ids, error);
}

/* A value that makes a difference alone would only hide what its companions do. One that is invalid
 * alone may need a companion, unless nvcc would have none of it. */
static gboolean acts_alone(guint axis, guint value, void *data)
{
    const AxisSearch *search = data;
    g_autofree guint *row = g_new0(guint, cb_space_matrix(search->space)->axes->len);
    row[axis] = value;
    g_autoptr(CbOptions) options = cb_space_options(search->space, row);
    if (value == 0 || cb_space_excludes(search->space, options))
        return FALSE;
    const CbOutcome *outcome = cb_bisect_try(search->bisect, options, 0, NULL);
    if (!outcome || (outcome->verdict == CB_VERDICT_INVALID && cb_options_conflict(options)))
        return FALSE;
    return outcome->failure != search->baseline->failure ||
           outcome->built != search->baseline->built ||
           cb_outcome_judged(outcome) != cb_outcome_judged(search->baseline);
}

static gboolean search_space(CbBisect *bisect, const CbSpace *space, GArray *ids, GError **error)
{
    AxisSearch search = { bisect, space, cb_bisect_try(bisect, bisect->baseline, 0, error) };
    g_autoptr(CbRows) singles = cb_space_neighbours(space);
    if (search.baseline && space != bisect->space &&
        cb_spending_leaves_out(bisect, cb_rows_count(singles)))
        return TRUE;
    if (!search.baseline || !try_rows(&search, singles, ids, error) ||
        !cb_bisect_rule_out_luck(bisect, ids, error) || !cb_bisect_examine(bisect, ids, error))
        return FALSE;
    /* The catalogue's pairs are a last resort; all that a matrix's axes hold is of interest. */
    if (bisect->conclusion->test_at_fault ||
        (space != bisect->space && cb_bisect_is_answered(bisect)))
        return TRUE;
    g_autoptr(CbRows) pairs = cb_space_cover(space, acts_alone, &search, error);
    if (!pairs || !try_rows(&search, pairs, ids, error) ||
        !cb_bisect_repeat_passes(bisect, ids, error) || !cb_bisect_examine(bisect, ids, error) ||
        !cb_project_search_further(bisect, ids, error))
        return FALSE;
    return cb_negative_check(bisect,
                             space == bisect->space
                                 ? "Not tried: most cells that differ on three or more axes, "
                                   "which 'cudabisect run' sweeps."
                                 : "Not tried: most sets of three or more options, options "
                                   "outside the catalogue, and other toolkits.",
                             error);
}

/* The baseline with each of the catalogue's likeliest options that `space` offers, as CbOptions. */
static GPtrArray *list_likeliest(const CbBisect *bisect, const CbSpace *space)
{
    GPtrArray *sets = cb_bisect_new_sets();
    const GPtrArray *axes = cb_space_matrix(space)->axes;
    gboolean fails = cb_outcome_failed(bisect->baseline_outcome);
    for (const char *const *text = fails ? cb_likeliest_cures : cb_likeliest_triggers; *text;
         text++) {
        g_autofree guint *row = g_new0(guint, axes->len);
        CB_FOR_EACH (const CbAxis, axis, axes)
            CB_FOR_EACH (const CbAxisValue, value, axis->values)
                if (g_str_equal(value->label, *text))
                    row[axis_index] = value_index;
        g_autoptr(CbOptions) options = cb_space_options(space, row);
        if (cb_bisect_changes_flags(bisect, options) && !cb_options_conflict(options))
            g_ptr_array_add(sets, g_steal_pointer(&options));
    }
    return sets;
}

static gboolean any_differs(const CbBisect *bisect, const GArray *ids)
{
    CB_FOR_EACH_STRUCT (const guint, id, ids) {
        const CbOutcome *outcome = cb_runner_outcome(bisect->runner, *id);
        if (cb_outcome_judged(outcome) && outcome->failure != bisect->baseline_outcome->failure)
            return TRUE;
    }
    return FALSE;
}

/* Tries the likeliest options one by one, until one of them or of `ids` makes a difference, and
 * examines that at once. It changes when the user hears of a finding, and not what is found. */
static gboolean try_likeliest(CbBisect *bisect, const CbSpace *space, const GArray *ids,
                              GError **error)
{
    g_autoptr(GPtrArray) sets = list_likeliest(bisect, space);
    CB_FOR_EACH (const CbOptions, options, sets)
        cb_runner_build_early(bisect->runner, options, FALSE);
    if (!cb_rates_repeat_baseline(bisect, error))
        return FALSE;
    /* Where a pass may be luck, it takes many runs to tell, and nothing comes early. */
    if (bisect->baseline_outcome->verdict == CB_VERDICT_FLAKY)
        return TRUE;

    g_autoptr(GArray) tried = cb_set_slice(ids, 0, ids->len);
    for (guint i = 0; i < sets->len && !any_differs(bisect, tried); i++) {
        CbTrial trial = { .options = sets->pdata[i],
                          .runs = bisect->c->repeat,
                          .may_put_aside = bisect->puts_aside };
        if (!cb_runner_try(bisect->runner, &trial, 1, error))
            return FALSE;
        g_array_append_vals(tried, &trial.outcome->id, 1);
    }
    return !any_differs(bisect, tried) || cb_bisect_examine(bisect, tried, error);
}

gboolean cb_bisect_catalogue(CbBisect *bisect, GArray *ids, GError **error)
{
    gboolean done;
    if (!cb_builder_require_nvcc(bisect->builder, bisect->c, error) ||
        !cb_build_cure_search(bisect, &done, error))
        return FALSE;
    if (done)
        return TRUE;
    g_autoptr(CbMatrix) matrix = cb_catalogue_matrix(bisect, error);
    if (!matrix)
        return FALSE;

    /* The case's own flags are in the baseline already, as are the targets that were native. */
    g_autoptr(CbCase) bare = cb_case_new(bisect->c->kind, bisect->c->name, bisect->c->dir);
    g_autoptr(CbSpace) space = cb_space_new(matrix, bare, 0);
    gboolean unaffected = FALSE;
    if (ids->len == 0 && !cb_build_error_check(bisect, space, &unaffected, error))
        return FALSE;
    if (unaffected)
        return TRUE;
    if (ids->len == 0 && !cb_bisect_device_cures(bisect, ids, error))
        return FALSE;
    if (cb_bisect_is_answered(bisect))
        return cb_other_flips_try(bisect, space, ids, error);
    cb_other_flips_expect(bisect, space);
    if (!cb_project_try_removals(bisect, ids, error) || !try_likeliest(bisect, space, ids, error))
        return FALSE;
    if (bisect->conclusion->test_at_fault)
        return TRUE;
    return cb_other_flips_suffice(bisect) ? cb_other_flips_try(bisect, space, ids, error)
                                          : search_space(bisect, space, ids, error);
}

static guint count_catalogue(void)
{
    guint count = 0;
    for (const CbCatalogueEntry *entry = cb_catalogue; entry->name; entry++)
        count += g_strv_length((char **)entry->values);
    return count;
}

gboolean cb_bisect_axes(CbBisect *bisect, GError **error)
{
    gboolean has_axes = cb_space_matrix(bisect->space)->axes->len > 0;
    g_autoptr(CbOptions) baseline = cb_space_options(bisect->space, NULL);
    cb_put_aside_allow(bisect);
    if (!cb_bisect_start(bisect, baseline, error) ||
        !cb_bisect_try_baseline(bisect, !has_axes, error))
        return FALSE;
    g_autoptr(CbRows) singles = cb_space_neighbours(bisect->space);
    cb_spending_estimate(bisect, bisect->baseline_outcome,
                         has_axes ? cb_rows_count(singles) : count_catalogue());
    g_autoptr(GArray) ids = cb_set_new(0);
    return has_axes ? search_space(bisect, bisect->space, ids, error)
                    : cb_bisect_catalogue(bisect, ids, error);
}
