/* A row for each cell, as RFC 4180 has it. */
#include "cudabisect/report/report.h"
#include "text.h"

#include <string.h>

static const char *const fixed_columns[] = {
    "case",   "flags",   "verdict", "signature", "runs",    "failures",    "reason",
    "detail", "seconds", "nvcc",    "gpu",       "command", "run_command", NULL,
};

/* A spreadsheet takes "-G" or "=1+1" for a formula, quoted or not, unless an apostrophe leads. */
static void put_field(FILE *out, const char *separator, const char *text)
{
    g_autofree char *line = cb_text_line(text);
    char first = line[strspn(line, " ")];
    const char *guard = first && strchr("=+-@", first) ? "'" : "";
    const char *quote = strpbrk(line, "\",;") ? "\"" : "";
    g_autofree char *doubled = cb_word_replace(line, "\"", "\"\"");
    cb_putf(out, "%s%s%s%s%s", separator, quote, guard, doubled, quote);
}

/* The names of the axes of all cases, each once. */
static GPtrArray *list_axes(const CbRun *run)
{
    GPtrArray *names = g_ptr_array_new();
    CB_FOR_EACH (CbRunCase, c, run->cases) {
        const GArray *axes = c->axes;
        CB_FOR_EACH_STRUCT (const CbRunAxis, axis, axes)
            if (!g_ptr_array_find(names, axis->name, NULL))
                g_ptr_array_add(names, (char *)axis->name);
    }
    return names;
}

/* The names of the metrics of all cases, each once, sorted. */
static GPtrArray *list_metrics(const CbRun *run)
{
    GPtrArray *all = g_ptr_array_new();
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        CB_FOR_EACH (const CbOutcome, outcome, c->outcomes) {
            g_autofree const char **names = cb_words_keys(outcome->metrics);
            for (const char **name = names; *name; name++)
                if (!g_ptr_array_find(all, *name, NULL))
                    g_ptr_array_add(all, (char *)*name);
        }
    }
    g_ptr_array_sort(all, cb_words_compare);
    return all;
}

static void put_header(FILE *out, const GPtrArray *axes, const GPtrArray *metrics)
{
    put_field(out, "", fixed_columns[0]);
    for (guint i = 0; i < axes->len; i++) {
        gboolean taken = g_strv_contains(fixed_columns, axes->pdata[i]);
        g_autofree char *name = g_strconcat(taken ? "axis " : "", axes->pdata[i], NULL);
        put_field(out, ",", name);
    }
    for (const char *const *column = fixed_columns + 1; *column; column++)
        put_field(out, ",", *column);
    CB_FOR_EACH (const char, metric, metrics) {
        gboolean taken = g_strv_contains(fixed_columns, metric) ||
                         g_ptr_array_find((GPtrArray *)axes, metric, NULL);
        g_autofree char *name = g_strconcat(taken ? "metric " : "", metric, NULL);
        put_field(out, ",", name);
    }
    cb_put(out, "\r\n");
}

static const char *find_label(const CbRunCase *c, const CbCell *cell, const char *axis)
{
    for (guint i = 0; i < c->axes->len; i++)
        if (g_array_index(c->axes, CbRunAxis, i).name == axis)
            return cb_run_case_label(c, cell, i);
    return NULL;
}

static void put_row(FILE *out, const GPtrArray *axes, const GPtrArray *metrics, const CbRunCase *c,
                    const CbCell *cell)
{
    const CbOutcome *outcome = cell->outcome;
    g_autofree char *flags = g_strjoinv(" ", (char **)outcome->flags);
    put_field(out, "", c->name);
    CB_FOR_EACH (const char, axis, axes)
        put_field(out, ",", find_label(c, cell, axis));
    put_field(out, ",", flags);
    put_field(out, ",", cb_verdict_name(outcome->verdict));
    put_field(out, ",", cb_text_signature(outcome));
    cb_putf(out, ",%u,%u", outcome->runs, outcome->failures);
    put_field(out, ",", cb_outcome_reason(outcome));
    put_field(out, ",", outcome->detail);
    cb_putf(out, ",%.3f", outcome->seconds);
    put_field(out, ",", outcome->nvcc);
    put_field(out, ",", outcome->gpu);
    put_field(out, ",", outcome->command);
    put_field(out, ",", outcome->run_command);
    CB_FOR_EACH (const char, metric, metrics) {
        const CbEstimate *number = cb_numbers_get(outcome->metrics, metric);
        cb_put(out, ",");
        if (number)
            cb_putf(out, "%.9g", number->value);
    }
    cb_put(out, "\r\n");
}

void cb_report_csv(FILE *out, const CbReport *report)
{
    g_autoptr(GPtrArray) axes = list_axes(report->run);
    g_autoptr(GPtrArray) metrics = list_metrics(report->run);
    put_header(out, axes, metrics);
    CB_FOR_EACH (const CbRunCase, c, report->run->cases) {
        g_autoptr(GArray) cells = cb_run_case_cells(c);
        CB_FOR_EACH_STRUCT (const CbCell, cell, cells)
            put_row(out, axes, metrics, c, cell);
    }
}
