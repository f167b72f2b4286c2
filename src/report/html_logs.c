#include "html.h"

#include "aggregate.h"
#include "text.h"

enum { LOG_BUDGET_BYTES = 8 << 20 };

/* Adds `outcome` to `list` if it has a log that is not yet in `seen`. */
static void add_once(GPtrArray *list, GHashTable *seen, const CbOutcome *outcome)
{
    if (outcome->log && g_hash_table_add(seen, (gpointer)outcome->log))
        g_ptr_array_add(list, (gpointer)outcome);
}

/* The outcomes of `c` that have logs, starting with one for each way in which it fails. */
static GPtrArray *list_logs(const CbRunCase *c, GHashTable *seen)
{
    GPtrArray *list = g_ptr_array_new();
    g_autoptr(GPtrArray) failures = cb_aggregate_failures(c);
    CB_FOR_EACH (const CbCellGroup, group, failures)
        add_once(list, seen, group->example);
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    CB_FOR_EACH_STRUCT (const CbCell, cell, cells)
        add_once(list, seen, cell->outcome);
    return list;
}

static void put_log(CbJsonWriter *json, const CbRun *run, const CbOutcome *outcome, gsize *budget)
{
    gboolean has_room = *budget > 0;
    char *text = cb_text_log(run, outcome, budget);
    cJSON *log = cJSON_CreateObject();
    cJSON_AddItemToObject(log, "name", cb_json_take_text(cb_text_block(outcome->log)));
    cJSON_AddItemToObject(log, "path", cb_json_take_text(cb_run_log_path(run, outcome)));
    if (text)
        cJSON_AddItemToObject(log, "text", cb_json_take_text(text));
    else if (has_room)
        cJSON_AddTrueToObject(log, "lost");
    cb_json_put(json, NULL, log);
}

void cb_html_put_logs(CbJsonWriter *json, const CbRun *run)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) of_findings = g_ptr_array_new();
    CB_FOR_EACH (const CbRunCase, c, run->cases)
        CB_FOR_EACH (const CbFinding, finding, c->conclusion->findings)
            add_once(of_findings, seen, c->outcomes->pdata[finding->failing]);

    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    guint longest = 0;
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        GPtrArray *list = list_logs(c, seen);
        longest = MAX(longest, list->len);
        g_ptr_array_add(lists, list);
    }

    cb_json_open(json, "logs", '[');
    gsize unlimited = G_MAXSIZE;
    CB_FOR_EACH (const CbOutcome, outcome, of_findings)
        put_log(json, run, outcome, &unlimited);
    gsize budget = LOG_BUDGET_BYTES;
    for (guint turn = 0; turn < longest; turn++)
        CB_FOR_EACH (const GPtrArray, list, lists)
            if (turn < list->len)
                put_log(json, run, list->pdata[turn], &budget);
    cb_json_close(json, ']');
}
