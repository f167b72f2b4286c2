#include "aggregate.h"

#include "cudabisect/options/options.h"
#include "text.h"

enum { MAX_UNEXPLAINED = 5 };

CbCellCounts cb_aggregate_count(const CbRunCase *c)
{
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    CbCellCounts counts = { .cells = cells->len, .one_signature = TRUE };
    const CbFailure *failure = NULL;
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells) {
        const CbOutcome *outcome = cell->outcome;
        counts.pass += outcome->verdict == CB_VERDICT_PASS;
        counts.fail += outcome->verdict == CB_VERDICT_FAIL;
        counts.flaky += outcome->verdict == CB_VERDICT_FLAKY;
        counts.invalid += outcome->verdict == CB_VERDICT_INVALID;
        if (cb_outcome_failed(outcome)) {
            counts.one_signature &= !failure || failure == outcome->failure;
            failure = outcome->failure;
        }
    }
    counts.failed = counts.fail + counts.flaky;
    counts.judged = counts.pass + counts.failed;
    counts.skipped = counts.cells - counts.judged - counts.invalid;
    return counts;
}

static void free_group(void *data)
{
    CbCellGroup *group = data;
    g_ptr_array_unref(group->flags);
    g_free(group);
}

static CbCellGroup *start_group(const CbOutcome *outcome, const CbOutcome *baseline)
{
    CbCellGroup *group = CB_NEW(CbCellGroup, outcome, 0, g_ptr_array_new());
    for (const char **flag = outcome->flags; *flag; flag++)
        if (!cb_outcome_has(baseline, *flag))
            g_ptr_array_add(group->flags, (char *)*flag);
    return group;
}

static void join_group(CbCellGroup *group, const CbOutcome *outcome)
{
    group->n_cells++;
    if (g_strv_length((char **)outcome->flags) < g_strv_length((char **)group->example->flags))
        group->example = outcome;
    for (guint i = group->flags->len; i-- > 0;)
        if (!cb_outcome_has(outcome, group->flags->pdata[i]))
            g_ptr_array_remove_index(group->flags, i);
}

/* `key_of` gives NULL for an outcome that is in no group. */
static GPtrArray *group_cells(const CbRunCase *c, const char *(*key_of)(const CbOutcome *outcome))
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells) {
        const CbOutcome *outcome = cell->outcome;
        const char *key = key_of(outcome);
        if (!key)
            continue;
        CbCellGroup *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = start_group(outcome, c->baseline);
            g_hash_table_insert(by_key, (char *)key, group);
            g_ptr_array_add(groups, group);
        }
        join_group(group, outcome);
    }
    return groups;
}

GPtrArray *cb_aggregate_failures(const CbRunCase *c)
{
    return group_cells(c, cb_text_signature);
}

GPtrArray *cb_aggregate_unjudged(const CbRunCase *c)
{
    return group_cells(c, cb_outcome_reason);
}

static gboolean is_in_a_finding(const CbRunCase *c, const CbFailure *failure)
{
    CB_FOR_EACH (CbFinding, finding, c->conclusion->findings)
        if (finding->failure == failure)
            return TRUE;
    return FALSE;
}

GPtrArray *cb_aggregate_unexplained(const CbRunCase *c)
{
    GPtrArray *groups = cb_aggregate_failures(c);
    for (guint i = groups->len; i-- > 0;) {
        CbCellGroup *group = groups->pdata[i];
        if (is_in_a_finding(c, group->example->failure))
            g_ptr_array_remove_index(groups, i);
        else if (c->baseline && c->baseline->failure == group->example->failure)
            group->example = c->baseline;
    }
    g_ptr_array_set_size(groups, (int)MIN(groups->len, MAX_UNEXPLAINED));
    return groups;
}

int cb_aggregate_compare(const CbCell *a, const CbCell *b, const GArray *axes)
{
    CB_FOR_EACH_STRUCT (const guint, axis, axes)
        if (a->values[*axis] != b->values[*axis])
            return a->values[*axis] < b->values[*axis] ? -1 : 1;
    return 0;
}

static int compare_pointed(const void *a, const void *b, void *axes)
{
    return cb_aggregate_compare(*(CbCell *const *)a, *(CbCell *const *)b, axes);
}

GPtrArray *cb_aggregate_sort(const CbRunCase *c, const GArray *axes)
{
    GPtrArray *cells = g_ptr_array_sized_new(c->cells->len);
    CB_FOR_EACH_STRUCT (CbCell, cell, c->cells)
        g_ptr_array_add(cells, cell);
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

gboolean *cb_aggregate_ineffective_values(const CbRunCase *c, guint axis)
{
    guint n_values = cb_run_axis_length(&g_array_index(c->axes, CbRunAxis, axis));
    gboolean *ineffective = g_new0(gboolean, n_values);
    g_autofree gboolean *had_effect = g_new0(gboolean, n_values);
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint other = 0; other < c->axes->len; other++)
        if (other != axis)
            g_array_append_val(others, other);

    /* The sort is stable, so cells that differ only on `axis` start with its first value. */
    g_autoptr(GPtrArray) cells = cb_aggregate_sort(c, others);
    const CbCell *first = NULL;
    CB_FOR_EACH (const CbCell, cell, cells) {
        guint value = cell->values[axis];
        if (value == 0)
            first = cell;
        if (value == 0 || !first || cb_aggregate_compare(first, cell, others) != 0)
            continue;
        const CbOutcome *a = first->outcome, *b = cell->outcome;
        if (!a->built && !b->built)
            continue;
        had_effect[value] |= !a->binary || a->binary != b->binary || !environment_within(a, b) ||
                             !environment_within(b, a);
        ineffective[value] = !had_effect[value];
    }
    return ineffective;
}

static gboolean has_host_level(const char *const *flags, const CbOutcome *except)
{
    for (; *flags; flags++)
        if (!cb_outcome_has(except, *flags) &&
            (cb_option_from_text(*flags)->traits & CB_TRAIT_HOST_LEVEL))
            return TRUE;
    return FALSE;
}

gboolean cb_aggregate_vary_host_level(const CbRunCase *c)
{
    const GPtrArray *findings = c->conclusion->findings;
    CB_FOR_EACH (const CbFinding, finding, findings)
        if (has_host_level(cb_words_of(finding->flags), NULL) ||
            has_host_level(cb_words_of(finding->without), NULL))
            return TRUE;
    for (guint i = 1; i < c->cells->len; i++) {
        const CbOutcome *first = g_array_index(c->cells, CbCell, 0).outcome;
        const CbOutcome *outcome = g_array_index(c->cells, CbCell, i).outcome;
        if (has_host_level(outcome->flags, first) || has_host_level(first->flags, outcome))
            return TRUE;
    }
    return FALSE;
}
