#include "cudabisect/store/stored_run.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#include <string.h>

CbRun *cb_run_new(void)
{
    return CB_NEW(CbRun, .cases = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_case_free),
                  .notes = g_ptr_array_new_with_free_func(g_free),
                  .missing_shards = g_array_new(FALSE, FALSE, sizeof(guint)));
}

void cb_run_free(CbRun *run)
{
    if (!run)
        return;
    g_free(run->id);
    g_free(run->folder);
    g_free(run->header.gpus);
    g_ptr_array_unref(run->cases);
    g_ptr_array_unref(run->notes);
    g_free(run->stopped);
    g_array_unref(run->missing_shards);
    g_free(run);
}

CbRunCase *cb_run_case_new(const char *name)
{
    CbRunCase *c = g_new0(CbRunCase, 1);
    c->name = cb_intern(name);
    c->axes = g_array_new(FALSE, FALSE, sizeof(CbRunAxis));
    c->inputs = g_hash_table_new(g_str_hash, g_str_equal);
    c->opened = g_hash_table_new(g_str_hash, g_str_equal);
    c->outcomes = g_ptr_array_new_with_free_func((GDestroyNotify)cb_outcome_free);
    c->cells = g_array_new(FALSE, FALSE, sizeof(CbCell));
    c->conclusion = cb_conclusion_new();
    return c;
}

void cb_run_case_free(CbRunCase *c)
{
    CB_FOR_EACH_STRUCT (const CbRunAxis, axis, c->axes)
        g_free(axis->values);
    CB_FOR_EACH_STRUCT (const CbCell, cell, c->cells)
        g_free(cell->values);
    g_array_unref(c->axes);
    g_hash_table_unref(c->inputs);
    g_hash_table_unref(c->opened);
    g_ptr_array_unref(c->outcomes);
    g_array_unref(c->cells);
    cb_conclusion_free(c->conclusion);
    g_free(c);
}

const CbRunCase *cb_run_find_case(const CbRun *run, const char *name)
{
    CB_FOR_EACH (const CbRunCase, c, run->cases)
        if (strcmp(c->name, name) == 0)
            return c;
    return NULL;
}

static void keep_cases(CbRun *run, const char *const *names)
{
    for (guint i = run->cases->len; names && i-- > 0;)
        if (!g_strv_contains(names, ((CbRunCase *)run->cases->pdata[i])->name))
            g_ptr_array_remove_index(run->cases, i);
}

static gboolean fail_no_case(const CbRun *run, const char *name, GError **error)
{
    g_autofree const char **known = g_new0(const char *, run->cases->len + 1);
    for (guint i = 0; i < run->cases->len; i++)
        known[i] = ((CbRunCase *)run->cases->pdata[i])->name;
    g_autofree char *hint = cb_nearest_hint(name, known);
    return cb_fail(error, CB_ERROR_INPUT, "run %s has no case '%s'\nhint: %s", run->id, name, hint);
}

gboolean cb_run_select_cases(CbRun *run, CbRun *other, const char *const *names, GError **error)
{
    for (const char *const *name = names; name && *name; name++)
        if (!cb_run_find_case(run, *name) && !(other && cb_run_find_case(other, *name)))
            return fail_no_case(run, *name, error);
    keep_cases(run, names);
    if (other)
        keep_cases(other, names);
    return TRUE;
}

GArray *cb_run_case_cells(const CbRunCase *c)
{
    if (c->swept || c->axes->len > 0)
        return g_array_ref(c->cells);
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(CbCell));
    for (guint id = 0; id < c->outcomes->len; id++) {
        CbCell cell = { .position = id, .outcome = c->outcomes->pdata[id] };
        /* A set stays pending if it was built in advance, or only to see that it builds. */
        if (cell.outcome->verdict != CB_VERDICT_PENDING)
            g_array_append_val(cells, cell);
    }
    return cells;
}

const char *cb_run_case_label(const CbRunCase *c, const CbCell *cell, guint axis)
{
    return g_array_index(c->axes, CbRunAxis, axis).values[cell->values[axis]];
}

gboolean cb_run_is_plan(const CbRun *run)
{
    return strcmp(run->header.command, "plan") == 0;
}

gboolean cb_run_case_is_unjudged(const CbRunCase *c)
{
    if (c->conclusion->test_at_fault)
        return TRUE;
    gboolean build_failed = FALSE, skipped = FALSE;
    CB_FOR_EACH (const CbOutcome, outcome, c->outcomes) {
        if (outcome->verdict == CB_VERDICT_PASS || (cb_outcome_failed(outcome) && outcome->built))
            return FALSE;
        build_failed |= cb_outcome_failed(outcome);
        skipped |= outcome->verdict == CB_VERDICT_SKIPPED;
    }
    return skipped || !build_failed;
}

gboolean cb_run_has_unjudged_case(const CbRun *run)
{
    CB_FOR_EACH (const CbRunCase, c, run->cases)
        if (cb_run_case_is_unjudged(c))
            return TRUE;
    return FALSE;
}

guint cb_run_axis_length(const CbRunAxis *axis)
{
    return g_strv_length((char **)axis->values);
}

char *cb_run_log_path(const CbRun *run, const CbOutcome *outcome)
{
    return outcome->log && run->folder ? cb_path_resolve(run->folder, outcome->log) : NULL;
}

void cb_run_add_stats(CbRun *run, const CbRunStats *stats)
{
    run->stats.builds += stats->builds;
    run->stats.runs += stats->runs;
    run->stats.replays += stats->replays;
    run->stats.seconds += stats->seconds;
}

static int compare_positions(const void *left, const void *right)
{
    const CbCell *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static const char *digest_in(const CbRunCase *c, const char *name)
{
    const char *digest = g_hash_table_lookup(c->inputs, name);
    return digest ? digest : g_hash_table_lookup(c->opened, name);
}

void cb_run_case_add_differing(CbWords *names, const CbRunCase *a, const CbRunCase *b)
{
    GHashTable *tables[] = { a->inputs, a->opened };
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        CB_FOR_EACH_ENTRY (name, digest, tables[i])
            if (digest_in(b, name) && digest_in(b, name) != digest)
                cb_words_add(names, name);
    }
}

void cb_run_case_sort_cells(CbRunCase *c)
{
    g_array_sort(c->cells, compare_positions); /* stable */
    CbCell *cells = (CbCell *)c->cells->data;
    guint kept = 0;
    for (guint i = 0; i < c->cells->len; i++) {
        if (i + 1 < c->cells->len && cells[i + 1].position == cells[i].position)
            g_free(cells[i].values);
        else
            cells[kept++] = cells[i];
    }
    g_array_set_size(c->cells, kept);
}
