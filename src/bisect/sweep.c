/* The sweep: every cell, then the changes behind those that differ from the baseline. */
#include "internal.h"

/* Cells go to the case runner this many at a time, which bounds the memory that a large sweep
 * takes. */
enum { BATCH = 4096 };

GArray *cb_sweep_plan(CbBisect *bisect, const CbRows *rows, const GArray *positions, GError **error)
{
    g_autoptr(CbOptions) baseline = cb_space_options(bisect->space, NULL);
    if (!cb_bisect_start(bisect, baseline, error))
        return NULL;

    guint n_axes = cb_space_matrix(bisect->space)->axes->len;
    guint n_cells = positions ? positions->len : cb_rows_count(rows);
    g_autoptr(GArray) planned = g_array_sized_new(FALSE, FALSE, sizeof(guint), n_cells);
    for (guint i = 0; i < n_cells; i++) {
        CbCell cell = { .position = positions ? g_array_index(positions, guint, i) : i };
        cell.values = (guint *)cb_rows_at(rows, cell.position);
        g_autoptr(CbOptions) options = cb_space_options(bisect->space, cell.values);
        cell.outcome = (CbOutcome *)cb_bisect_try(bisect, options, 0, error);
        if (!cell.outcome ||
            !cb_journal_put_cell(bisect->execution->journal, bisect->c->name, &cell, n_axes, error))
            return NULL;
        g_array_append_val(planned, cell.outcome->id);
    }
    return g_steal_pointer(&planned);
}

/* Trying the baseline before the rest leaves cores idle. That is worth it where the others are
 * compared with it, or where it may well turn out to be bad input. */
static gboolean baseline_goes_first(CbBisect *bisect)
{
    const CbCase *c = bisect->c;
    if (!cb_case_traits(c)->has_loose_sources || c->compare.enabled || c->compare.launches ||
        c->measured.metrics->len > 0 || cb_options_conflict(bisect->baseline))
        return TRUE;
    const CbToolkit *toolkit = cb_builder_toolkit(bisect->builder, c, bisect->baseline, NULL);
    g_autofree const char **words = cb_options_words(bisect->baseline);
    return !toolkit || !cb_toolkit_accepts(toolkit, words);
}

gboolean cb_sweep(CbBisect *bisect, const GArray *planned, GError **error)
{
    if (baseline_goes_first(bisect) && !cb_bisect_try_baseline(bisect, FALSE, error))
        return FALSE;

    for (guint from = 0; from < planned->len; from += BATCH) {
        g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
        g_autoptr(GArray) ids = cb_set_new(0);
        guint to = MIN(from + BATCH, planned->len);
        g_ptr_array_add(sets, cb_options_copy(bisect->baseline));
        for (guint i = from; i < to; i++)
            g_ptr_array_add(sets,
                            cb_runner_options(bisect->runner, g_array_index(planned, guint, i)));
        cb_executor_expect(cb_runner_executor(bisect->runner), -(int)(to - from));
        if (!cb_bisect_try_all(bisect, sets, ids, error) ||
            !cb_bisect_try_baseline(bisect, FALSE, error))
            return FALSE;
    }
    if (!cb_bisect_try_baseline(bisect, FALSE, error) || !cb_bisect_examine(bisect, planned, error))
        return FALSE;
    return cb_negative_check(bisect, NULL, error);
}
