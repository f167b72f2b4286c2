#include "survey.h"

#include "cudabisect/options/options.h"

enum { MAX_UNEXPLAINED = 5 };

CbCensus cb_survey_count(const CbRunCase *c)
{
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    CbCensus census = { .cells = cells->len, .one_signature = TRUE };
    const CbFailure *failure = NULL;
    for (guint i = 0; i < cells->len; i++) {
        const CbOutcome *outcome = g_array_index(cells, CbCell, i).outcome;
        census.pass += outcome->verdict == CB_VERDICT_PASS;
        census.fail += outcome->verdict == CB_VERDICT_FAIL;
        census.flaky += outcome->verdict == CB_VERDICT_FLAKY;
        census.invalid += outcome->verdict == CB_VERDICT_INVALID;
        if (cb_outcome_failed(outcome)) {
            census.one_signature &= !failure || failure == outcome->failure;
            failure = outcome->failure;
        }
    }
    census.skipped = census.cells - census.pass - census.fail - census.flaky - census.invalid;
    return census;
}

static void free_lot(void *data)
{
    CbLot *lot = data;
    g_ptr_array_unref(lot->flags);
    g_free(lot);
}

static CbLot *start_lot(const CbOutcome *outcome, const CbOutcome *baseline)
{
    CbLot *lot = g_new(CbLot, 1);
    *lot = (CbLot){ outcome, 0, g_ptr_array_new() };
    for (const char **flag = outcome->flags; *flag; flag++)
        if (!cb_outcome_has(baseline, *flag))
            g_ptr_array_add(lot->flags, (char *)*flag);
    return lot;
}

static void join_lot(CbLot *lot, const CbOutcome *outcome)
{
    lot->n_cells++;
    if (g_strv_length((char **)outcome->flags) < g_strv_length((char **)lot->example->flags))
        lot->example = outcome;
    for (guint i = lot->flags->len; i-- > 0;)
        if (!cb_outcome_has(outcome, lot->flags->pdata[i]))
            g_ptr_array_remove_index(lot->flags, i);
}

/* `way_of` gives NULL for an outcome that is in no lot. */
static GPtrArray *form_lots(const CbRunCase *c, const char *(*way_of)(const CbOutcome *outcome))
{
    GPtrArray *lots = g_ptr_array_new_with_free_func(free_lot);
    g_autoptr(GHashTable) by_way = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    for (guint i = 0; i < cells->len; i++) {
        const CbOutcome *outcome = g_array_index(cells, CbCell, i).outcome;
        const char *way = way_of(outcome);
        if (!way)
            continue;
        CbLot *lot = g_hash_table_lookup(by_way, way);
        if (!lot) {
            lot = start_lot(outcome, c->baseline);
            g_hash_table_insert(by_way, (char *)way, lot);
            g_ptr_array_add(lots, lot);
        }
        join_lot(lot, outcome);
    }
    return lots;
}

static const char *signature_of(const CbOutcome *outcome)
{
    return cb_outcome_failed(outcome) ? outcome->failure->signature : NULL;
}

GPtrArray *cb_survey_failures(const CbRunCase *c)
{
    return form_lots(c, signature_of);
}

GPtrArray *cb_survey_unjudged(const CbRunCase *c)
{
    return form_lots(c, cb_outcome_reason);
}

static gboolean is_in_a_finding(const CbRunCase *c, const CbFailure *failure)
{
    for (guint i = 0; i < c->conclusion->findings->len; i++)
        if (((CbFinding *)c->conclusion->findings->pdata[i])->failure == failure)
            return TRUE;
    return FALSE;
}

GPtrArray *cb_survey_unexplained(const CbRunCase *c)
{
    GPtrArray *lots = cb_survey_failures(c);
    for (guint i = lots->len; i-- > 0;) {
        CbLot *lot = lots->pdata[i];
        if (is_in_a_finding(c, lot->example->failure))
            g_ptr_array_remove_index(lots, i);
        else if (c->baseline && c->baseline->failure == lot->example->failure)
            lot->example = c->baseline;
    }
    g_ptr_array_set_size(lots, (int)MIN(lots->len, MAX_UNEXPLAINED));
    return lots;
}

int cb_survey_compare(const CbCell *a, const CbCell *b, const GArray *axes)
{
    for (guint i = 0; i < axes->len; i++) {
        guint axis = g_array_index(axes, guint, i);
        if (a->values[axis] != b->values[axis])
            return a->values[axis] < b->values[axis] ? -1 : 1;
    }
    return 0;
}

static int compare_pointed(const void *a, const void *b, void *axes)
{
    return cb_survey_compare(*(CbCell *const *)a, *(CbCell *const *)b, axes);
}

GPtrArray *cb_survey_sort(const CbRunCase *c, const GArray *axes)
{
    GPtrArray *cells = g_ptr_array_sized_new(c->cells->len);
    for (guint i = 0; i < c->cells->len; i++)
        g_ptr_array_add(cells, &g_array_index(c->cells, CbCell, i));
    g_ptr_array_sort_with_data(cells, compare_pointed, (GArray *)axes);
    return cells;
}

static gboolean environment_within(const CbOutcome *part, const CbOutcome *whole)
{
    for (const char **flag = part->flags; *flag; flag++)
        if (!cb_outcome_has(whole, *flag) && cb_option_from_text(*flag)->kind == CB_OPTION_ENV)
            return FALSE;
    return TRUE;
}

gboolean *cb_survey_idle_values(const CbRunCase *c, guint axis)
{
    guint n_values = cb_run_axis_length(&g_array_index(c->axes, CbRunAxis, axis));
    gboolean *idle = g_new0(gboolean, n_values);
    g_autofree gboolean *acted = g_new0(gboolean, n_values);
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint other = 0; other < c->axes->len; other++)
        if (other != axis)
            g_array_append_val(others, other);

    /* The sort is stable, so a run of cells that differ only on `axis` starts at its first value.
     */
    g_autoptr(GPtrArray) cells = cb_survey_sort(c, others);
    const CbCell *first = NULL;
    for (guint i = 0; i < cells->len; i++) {
        const CbCell *cell = cells->pdata[i];
        guint value = cell->values[axis];
        if (value == 0)
            first = cell;
        if (value == 0 || !first || cb_survey_compare(first, cell, others) != 0)
            continue;
        const CbOutcome *a = first->outcome, *b = cell->outcome;
        if (!a->built && !b->built)
            continue;
        acted[value] |= !a->binary || a->binary != b->binary || !environment_within(a, b) ||
                        !environment_within(b, a);
        idle[value] = !acted[value];
    }
    return idle;
}

static gboolean has_host_level(const char *const *flags, const CbOutcome *but_for)
{
    for (; *flags; flags++)
        if (!cb_outcome_has(but_for, *flags) &&
            (cb_option_from_text(*flags)->traits & CB_TRAIT_HOST_LEVEL))
            return TRUE;
    return FALSE;
}

gboolean cb_survey_host_levels(const CbRunCase *c)
{
    const GPtrArray *findings = c->conclusion->findings;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        if (has_host_level((const char *const *)finding->flags, NULL) ||
            has_host_level((const char *const *)finding->without, NULL))
            return TRUE;
    }
    for (guint i = 1; i < c->cells->len; i++) {
        const CbOutcome *first = g_array_index(c->cells, CbCell, 0).outcome;
        const CbOutcome *outcome = g_array_index(c->cells, CbCell, i).outcome;
        if (has_host_level(outcome->flags, first) || has_host_level(first->flags, outcome))
            return TRUE;
    }
    return FALSE;
}
