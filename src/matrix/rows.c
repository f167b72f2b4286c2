#include "rows.h"

#include <string.h>

CbRows *cb_rows_new(guint n_axes)
{
    return CB_NEW(CbRows, .n_axes = n_axes,
                  .values = g_array_sized_new(FALSE, FALSE, sizeof(guint), 1));
}

void cb_rows_free(CbRows *rows)
{
    if (!rows)
        return;
    g_array_unref(rows->values);
    g_free(rows);
}

guint cb_rows_count(const CbRows *rows)
{
    return rows->count;
}

static guint *row_at(const CbRows *rows, guint i)
{
    return &g_array_index(rows->values, guint, (gsize)i * rows->n_axes);
}

const guint *cb_rows_at(const CbRows *rows, guint i)
{
    return row_at(rows, i);
}

void cb_rows_add(CbRows *rows, const guint *row)
{
    g_array_append_vals(rows->values, row, rows->n_axes);
    rows->count++;
}

static int compare_rows(const void *row_a, const void *row_b, void *data)
{
    const guint *a = row_a, *b = row_b;
    const CbRows *rows = data;
    for (guint axis = 0; axis < rows->n_axes; axis++) {
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    }
    return 0;
}

void cb_rows_sort(CbRows *rows)
{
    gsize row_size = rows->n_axes * sizeof(guint);
    if (row_size)
        g_qsort_with_data(rows->values->data, (int)rows->count, row_size, compare_rows, rows);
    guint kept = 0;
    for (guint i = 0; i < rows->count; i++) {
        if (!kept || compare_rows(row_at(rows, kept - 1), row_at(rows, i), rows) != 0)
            memmove(row_at(rows, kept++), row_at(rows, i), row_size);
    }
    rows->count = kept;
    g_array_set_size(rows->values, kept * rows->n_axes);
}

/* Needs `rows` sorted. */
static gboolean contains(const CbRows *rows, const guint *row)
{
    for (guint low = 0, high = rows->count; low < high;) {
        guint middle = low + (high - low) / 2;
        int order = compare_rows(row_at(rows, middle), row, (void *)rows);
        if (order == 0)
            return TRUE;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return FALSE;
}

static void clear_term(void *term)
{
    g_array_unref(((CbTerm *)term)->values);
}

CbRule *cb_rule_add(GPtrArray *excluded)
{
    CbRule *rule = cb_array_new(sizeof(CbTerm), clear_term);
    g_ptr_array_add(excluded, rule);
    return rule;
}

void cb_rule_add_value(CbRule *rule, guint axis, guint value)
{
    if (!rule->len || g_array_index(rule, CbTerm, rule->len - 1).axis != axis)
        CB_APPEND(rule, CbTerm, axis, g_array_new(FALSE, FALSE, sizeof(guint)));
    g_array_append_val(g_array_index(rule, CbTerm, rule->len - 1).values, value);
}

gboolean cb_term_has(const CbTerm *term, guint value)
{
    CB_FOR_EACH_STRUCT (const guint, each, term->values)
        if (*each == value)
            return TRUE;
    return FALSE;
}

static gboolean rule_matches(const CbRule *rule, const guint *row)
{
    CB_FOR_EACH_STRUCT (const CbTerm, term, rule)
        if (!cb_term_has(term, row[term->axis]))
            return FALSE;
    return TRUE;
}

const CbRule *cb_rules_find(const GPtrArray *excluded, const guint *row)
{
    CB_FOR_EACH (const GArray, rule, excluded)
        if (rule_matches(rule, row))
            return rule;
    return NULL;
}

gboolean cb_rules_allow(const CbMatrix *matrix, const guint *row)
{
    return !cb_rules_find(matrix->excluded, row) ||
           (matrix->included && contains(matrix->included, row));
}
