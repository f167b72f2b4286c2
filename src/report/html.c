/* One self-contained page: the files in page/, with the run as JSON for the script to draw. */
#include "cudabisect/report/report.h"
#include "cudabisect/store/archive.h"
#include "json_writer.h"
#include "sentences.h"
#include "text.h"

#include <string.h>

/* Each earlier run is read whole to count its verdicts, so the history of a huge sweep is short. */
enum { LOG_BUDGET_BYTES = 8 << 20, MAX_HISTORY_RUNS = 30, MAX_HISTORY_CELLS = 300000 };

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"src/report/page/" file "\"\n"             \
            ".byte 0\n.popsection")

extern const char page_markup[], page_style[], page_script[];
EMBED(page_markup, "page.html");
EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

/* The shapes written here are the typedefs at the top of page.js. */
typedef struct {
    CbJsonWriter json;
    const CbRun *run;
    GHashTable *logs; /* interned paths, to the first outcome that has each */
} Page;

/* Leaves out what is NULL: a page may hold 100,000 cells. */
static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text)
        cJSON_AddItemToObject(object, key, cb_json_take_text(cb_text_block(text)));
}

static void take_text(cJSON *object, const char *key, char *text)
{
    add_text(object, key, text);
    g_free(text);
}

static cJSON *from_outcome(Page *page, const CbOutcome *outcome)
{
    cJSON *object = cJSON_CreateObject();
    add_text(object, "verdict", cb_verdict_name(outcome->verdict));
    take_text(object, "result", cb_say_outcome(outcome));
    take_text(object, "flags", g_strjoinv(" ", (char **)outcome->flags));
    cJSON_AddNumberToObject(object, "runs", outcome->runs);
    add_text(object, "signature", cb_text_signature(outcome));
    add_text(object, "detail", outcome->detail);
    take_text(object, "command", cb_say_command(outcome));
    add_text(object, "log", outcome->log);
    if (outcome->log && !g_hash_table_contains(page->logs, outcome->log))
        g_hash_table_insert(page->logs, (char *)outcome->log, (CbOutcome *)outcome);
    return object;
}

static cJSON *from_finding(Page *page, const CbRunCase *c, const CbFinding *finding)
{
    cJSON *object = cJSON_CreateObject();
    take_text(object, "title", cb_say_finding(c, finding));
    take_text(object, "evidence", cb_say_evidence(page->run, c, finding));
    cJSON_AddItemToObject(object, "passing",
                          from_outcome(page, c->outcomes->pdata[finding->passing]));
    cJSON_AddItemToObject(object, "failing",
                          from_outcome(page, c->outcomes->pdata[finding->failing]));
    take_text(object, "files", finding->files ? g_strjoinv(", ", finding->files) : NULL);
    add_text(object, "workaround", finding->workaround);
    return object;
}

static cJSON *add_panel(cJSON *panels, const char *title)
{
    cJSON *panel = cJSON_CreateObject();
    add_text(panel, "title", title);
    cJSON_AddItemToArray(panels, panel);
    return panel;
}

static void add_list_panel(cJSON *panels, const char *title, char **sentences)
{
    if (*sentences)
        cJSON_AddItemToObject(add_panel(panels, title), "items", cb_json_list(sentences));
}

static void add_ladder_panel(cJSON *panels, const CbRunCase *c, const CbLadder *ladder)
{
    g_autofree char *title = cb_say_ladder(ladder);
    cJSON *pairs = cJSON_AddArrayToObject(add_panel(panels, title), "pairs");
    CB_FOR_EACH (const CbRung, rung, ladder->rungs) {
        cJSON_AddItemToArray(pairs, cb_json_text(rung->level));
        cJSON_AddItemToArray(pairs,
                             cb_json_take_text(cb_say_outcome(c->outcomes->pdata[rung->outcome])));
    }
}

static cJSON *list_panels(const CbRunCase *c)
{
    cJSON *panels = cJSON_CreateArray();
    CB_FOR_EACH (const CbLadder, ladder, c->conclusion->ladders)
        add_ladder_panel(panels, c, ladder);
    const CbExplanation *explanation = c->conclusion->explanation;
    if (!explanation)
        return panels;
    if (explanation->summary)
        add_text(add_panel(panels, explanation->summary), "text", explanation->excerpt);
    add_list_panel(panels, "What to do next", explanation->advice);
    cJSON_AddItemToObject(add_panel(panels, "Explanation"), "pairs",
                          cb_json_take_array(cb_say_explanation(explanation)));
    add_list_panel(panels, "Evidence", explanation->evidence);
    add_list_panel(panels, "Not done", explanation->not_done);
    CB_FOR_EACH (const CbAttachment, attachment, explanation->attachments)
        add_text(add_panel(panels, attachment->title), "text", attachment->text);
    return panels;
}

static cJSON *list_axes(const CbRunCase *c)
{
    cJSON *axes = cJSON_CreateArray();
    CB_FOR_EACH_STRUCT (const CbRunAxis, axis, c->axes) {
        cJSON *object = cJSON_CreateObject();
        add_text(object, "name", axis->name);
        cJSON *values = cJSON_AddArrayToObject(object, "values");
        for (const char **value = axis->values; *value; value++)
            cJSON_AddItemToArray(values, cb_json_take_text(cb_text_line(cb_say_label(*value))));
        cJSON_AddItemToArray(axes, object);
    }
    return axes;
}

static void put_case(Page *page, const CbRunCase *c)
{
    CbJsonWriter *json = &page->json;
    cb_json_open(json, NULL, '{');
    cb_json_put(json, "name", cb_json_take_text(cb_text_line(c->name)));
    cb_json_put_text(json, "dir", c->dir);
    cb_json_put(json, "headline", cb_json_take_text(cb_say_case(page->run, c)));
    cb_json_put(json, "counts", cb_json_take_text(cb_say_counts(c)));
    cb_json_put(json, "notes", cb_json_take_array(cb_say_case_notes(c)));
    cb_json_put(json, "panels", list_panels(c));
    cb_json_put(json, "axes", list_axes(c));

    cb_json_open(json, "findings", '[');
    CB_FOR_EACH (const CbFinding, finding, c->conclusion->findings)
        cb_json_put(json, NULL, from_finding(page, c, finding));
    cb_json_close(json, ']');

    g_autoptr(GArray) cells = cb_run_case_cells(c);
    cb_json_open(json, "cells", '[');
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells) {
        cJSON *object = from_outcome(page, cell->outcome);
        cJSON *values = cJSON_AddArrayToObject(object, "values");
        for (guint axis = 0; axis < c->axes->len; axis++)
            cJSON_AddItemToArray(values, cJSON_CreateNumber(cell->values[axis]));
        cb_json_put(json, NULL, object);
    }
    cb_json_close(json, ']');
    cb_json_close(json, '}');
}

static cJSON *from_diff(const CbDiff *diff)
{
    cJSON *object = cJSON_CreateObject();
    take_text(object, "headline", cb_say_diff(diff));
    cJSON_AddItemToObject(object, "notes", cb_json_take_array(cb_say_diff_notes(diff)));
    cJSON *panels = cJSON_AddArrayToObject(object, "panels");
    for (CbDiffKind kind = 0; diff && kind < CB_DIFF_KINDS; kind++) {
        if (diff->groups[kind]->len == 0)
            continue;
        cJSON *pairs = cJSON_AddArrayToObject(add_panel(panels, cb_say_diff_kind(kind)), "pairs");
        CB_FOR_EACH (const CbDiffGroup, group, diff->groups[kind]) {
            cJSON_AddItemToArray(pairs, cb_json_text(group->example->c->name));
            cJSON_AddItemToArray(pairs, cb_json_take_text(cb_say_diff_group(group)));
        }
    }
    return object;
}

static void put_logs(Page *page)
{
    gsize budget = LOG_BUDGET_BYTES;
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(page->logs), (GCompareFunc)strcmp);
    cb_json_open(&page->json, "logs", '[');
    for (const GList *path = paths; path; path = path->next) {
        char *text = cb_text_log(page->run, g_hash_table_lookup(page->logs, path->data), &budget);
        cJSON *log = cJSON_CreateObject();
        add_text(log, "path", path->data);
        take_text(log, "text", text);
        cb_json_put(&page->json, NULL, log);
    }
    cb_json_close(&page->json, ']');
}

/* Writes one line of the history. Returns the number of cells in `run`. */
static guint put_past_run(Page *page, const CbRun *run)
{
    guint n_cells = 0;
    cJSON *entry = cJSON_CreateObject();
    add_text(entry, "id", run->id);
    take_text(entry, "environment", cb_say_environment(&run->header));
    cJSON_AddBoolToObject(entry, "complete", run->complete);
    cJSON *cases = cJSON_AddArrayToObject(entry, "cases");
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        CbCellCounts counts = cb_aggregate_count(c);
        cJSON *item = cJSON_CreateObject();
        take_text(item, "name", cb_text_line(c->name));
        take_text(item, "headline", cb_say_case(run, c));
        cJSON_AddNumberToObject(item, "failed", counts.failed);
        cJSON_AddNumberToObject(item, "judged", counts.judged);
        cJSON_AddItemToArray(cases, item);
        n_cells += counts.cells;
    }
    cb_json_put(&page->json, NULL, entry);
    return n_cells;
}

/* This run, then the earlier ones of its matrix. */
static void put_history(Page *page, const char *out_dir)
{
    const CbRun *run = page->run;
    cb_json_open(&page->json, "history", '[');
    guint n_cells = put_past_run(page, run), n_runs = 1;
    g_autoptr(GPtrArray) stored =
        out_dir && run->header.matrix ? cb_archive_list(out_dir, &run->header) : g_ptr_array_new();
    for (guint i = 0; i < stored->len && n_runs < MAX_HISTORY_RUNS && n_cells < MAX_HISTORY_CELLS;
         i++) {
        const CbRun *peeked = stored->pdata[i];
        g_autoptr(CbRun) earlier =
            strcmp(peeked->id, run->id) < 0 ? cb_run_load(peeked->folder, NULL) : NULL;
        if (earlier) {
            n_cells += put_past_run(page, earlier);
            n_runs++;
        }
    }
    cb_json_close(&page->json, ']');
}

static void put_data(FILE *out, const CbReport *report)
{
    const CbRun *run = report->run;
    g_autoptr(GHashTable) logs = g_hash_table_new(NULL, NULL);
    Page page = { { .out = out, .in_html = TRUE }, run, logs };
    CbJsonWriter *json = &page.json;
    cb_json_open(json, NULL, '{');
    cb_json_put_text(json, "id", run->id);
    cb_json_put(json, "subject",
                cb_json_take_text(run->header.matrix ? g_path_get_basename(run->header.matrix)
                                                     : g_strdup(run->header.command)));
    cb_json_put(json, "footer", cb_json_take_text(cb_say_run(run)));
    cb_json_put(json, "notes", cb_json_take_array(cb_say_run_notes(run)));
    if (report->against)
        cb_json_put(json, "diff", from_diff(report->diff));
    cb_json_open(json, "cases", '[');
    CB_FOR_EACH (const CbRunCase, c, run->cases)
        put_case(&page, c);
    cb_json_close(json, ']');
    put_logs(&page);
    put_history(&page, report->out_dir);
    cb_json_close(json, '}');
}

void cb_report_html(FILE *out, const CbReport *report)
{
    /* The markup has one mark for each of the style, the data and the script, in that order. */
    g_auto(GStrv) pieces = g_strsplit(page_markup, "@EMBED@", 4);
    cb_putf(out, "%s%s%s", pieces[0], page_style, pieces[1]);
    put_data(out, report);
    cb_putf(out, "%s%s%s", pieces[2], page_script, pieces[3]);
}
