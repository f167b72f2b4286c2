/* JUnit XML, as Jenkins and GitLab read it: a suite for each case, and a test for each cell. */
#include "cudabisect/report/report.h"
#include "sentences.h"
#include "text.h"

/* GitLab refuses a file of 30 MB. */
enum { LOG_BUDGET_BYTES = 4 << 20 };

static void put_text(FILE *out, const char *text)
{
    g_autofree char *block = cb_text_block(text);
    g_autofree char *escaped = g_markup_escape_text(block, -1);
    cb_put(out, escaped);
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
    g_autofree char *line = cb_text_line(value);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    cb_putf(out, " %s=\"%s\"", name, escaped);
}

static void put_line(FILE *out, const char *text)
{
    if (text) {
        put_text(out, text);
        cb_put(out, "\n");
    }
}

static void put_failure(FILE *out, const CbRun *run, const CbOutcome *outcome, gsize *budget)
{
    g_autofree char *message = cb_say_outcome(outcome);
    g_autofree char *command = cb_say_command(outcome);
    g_autofree char *log = cb_text_log(run, outcome, budget);
    cb_put(out, "      <failure");
    put_attribute(out, "type", outcome->failure->signature);
    put_attribute(out, "message", message);
    cb_put(out, ">");
    put_line(out, message);
    put_line(out, outcome->detail);
    put_line(out, command);
    cb_put(out, "</failure>\n");
    if (log) {
        cb_put(out, "      <system-out>");
        put_text(out, log);
        cb_put(out, "</system-out>\n");
    }
}

static void put_test(FILE *out, const CbRun *run, const CbRunCase *c, const CbCell *cell,
                     gsize *budget)
{
    const CbOutcome *outcome = cell->outcome;
    g_autofree char *name = cb_say_cell(c, cell);
    cb_put(out, "    <testcase");
    put_attribute(out, "classname", c->name);
    put_attribute(out, "name", name);
    cb_putf(out, " time=\"%.3f\"", outcome->seconds);
    if (outcome->verdict == CB_VERDICT_PASS) {
        cb_put(out, "/>\n");
        return;
    }
    cb_put(out, ">\n");
    if (cb_outcome_failed(outcome)) {
        put_failure(out, run, outcome, budget);
    } else {
        g_autofree char *message = cb_say_outcome(outcome);
        cb_put(out, "      <skipped");
        put_attribute(out, "message", message);
        cb_put(out, "/>\n");
    }
    cb_put(out, "    </testcase>\n");
}

static void put_suite(FILE *out, const CbRun *run, const CbRunCase *c, const GPtrArray *run_notes,
                      gsize *budget)
{
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    CbCellCounts counts = cb_aggregate_count(c);
    double seconds = 0;
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells)
        seconds += cell->outcome->seconds;

    cb_put(out, "  <testsuite");
    put_attribute(out, "name", c->name);
    cb_putf(out, " tests=\"%u\" failures=\"%u\" errors=\"0\" skipped=\"%u\" time=\"%.3f\">\n",
            counts.cells, counts.failed, counts.invalid + counts.skipped, seconds);
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells)
        put_test(out, run, c, cell, budget);

    g_autofree char *answer = cb_say_case(run, c);
    g_autofree char *headline = g_strconcat(c->name, " ", answer, NULL);
    cb_put(out, "    <system-out>");
    CB_FOR_EACH (const char, note, run_notes)
        put_line(out, note);
    put_line(out, headline);
    cb_put(out, "</system-out>\n  </testsuite>\n");
}

void cb_report_junit(FILE *out, const CbReport *report)
{
    const CbRun *run = report->run;
    g_autoptr(GPtrArray) notes = cb_say_run_notes(run);
    gsize budget = LOG_BUDGET_BYTES;
    guint tests = 0, failures = 0;
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        CbCellCounts counts = cb_aggregate_count(c);
        tests += counts.cells;
        failures += counts.failed;
    }
    cb_putf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<testsuites name=\"cudabisect\" tests=\"%u\" failures=\"%u\" errors=\"0\" "
            "time=\"%.3f\">\n",
            tests, failures, run->stats.seconds);
    CB_FOR_EACH (const CbRunCase, c, run->cases)
        put_suite(out, run, c, notes, &budget);
    cb_put(out, "</testsuites>\n");
}
