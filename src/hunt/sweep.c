/* The sweep: every cell, then the changes behind those that differ from the baseline. */
#include "cudabisect/strategies.h"
#include "evidence.h"

/* Cells go to the lab this many at a time, which bounds the memory that a large sweep takes. */
enum { BATCH = 4096 };

GArray *cb_sweep_plan(CbHunt *hunt, const CbRows *rows, const GArray *positions, GError **error)
{
    g_autoptr(CbOptions) baseline = cb_space_options(hunt->space, NULL);
    if (!cb_hunt_start(hunt, baseline, error))
        return NULL;

    CbLab *lab = cb_subject_lab(hunt->subject);
    const char *name = cb_subject_case(hunt->subject)->name;
    guint n_axes = cb_space_matrix(hunt->space)->axes->len;
    guint n_cells = positions ? positions->len : cb_rows_count(rows);
    g_autoptr(GArray) planned = g_array_sized_new(FALSE, FALSE, sizeof(guint), n_cells);
    for (guint i = 0; i < n_cells; i++) {
        CbCell cell = { .position = positions ? g_array_index(positions, guint, i) : i };
        cell.values = (guint *)cb_rows_at(rows, cell.position);
        g_autoptr(CbOptions) options = cb_space_options(hunt->space, cell.values);
        cell.outcome = (CbOutcome *)cb_hunt_try(hunt, options, 0, error);
        if (!cell.outcome ||
            !cb_journal_put_cell(cb_lab_settings(lab)->journal, name, &cell, n_axes, error))
            return NULL;
        g_array_append_val(planned, cell.outcome->id);
    }
    return g_steal_pointer(&planned);
}

/* Trying the baseline before the rest leaves cores idle. That is worth it where the others are
 * compared with it, or where it may well turn out to be bad input. */
static gboolean baseline_goes_first(CbHunt *hunt)
{
    const CbCase *c = cb_subject_case(hunt->subject);
    if (c->kind != CB_CASE_SOURCES || c->compare.enabled || cb_options_conflict(hunt->baseline))
        return TRUE;
    CbBuilder *builder = cb_lab_builder(cb_subject_lab(hunt->subject));
    const CbToolkit *toolkit = cb_builder_toolkit(builder, c, hunt->baseline, NULL);
    g_autofree const char **words = cb_options_words(hunt->baseline);
    return !toolkit || !cb_toolkit_accepts(toolkit, words);
}

gboolean cb_sweep(CbHunt *hunt, const GArray *planned, GError **error)
{
    if (baseline_goes_first(hunt) && !cb_hunt_try_baseline(hunt, FALSE, error))
        return FALSE;

    for (guint from = 0; from < planned->len; from += BATCH) {
        g_autoptr(GPtrArray) sets = cb_hunt_new_sets();
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
        guint to = MIN(from + BATCH, planned->len);
        g_ptr_array_add(sets, cb_options_copy(hunt->baseline));
        for (guint i = from; i < to; i++)
            g_ptr_array_add(sets,
                            cb_subject_options(hunt->subject, g_array_index(planned, guint, i)));
        cb_lab_forecast(cb_subject_lab(hunt->subject), -(int)(to - from));
        if (!cb_hunt_try_all(hunt, sets, ids, error) || !cb_hunt_try_baseline(hunt, FALSE, error))
            return FALSE;
    }
    if (!cb_hunt_try_baseline(hunt, FALSE, error) || !cb_hunt_examine(hunt, planned, error))
        return FALSE;
    cb_negative_qualify(hunt, NULL);
    return TRUE;
}
