#include "cudabisect/report/report.h"

#include "cudabisect/base/path.h"
#include "cudabisect/store/archive.h"
#include "cudabisect/store/journal.h"
#include "json_writer.h"
#include "sentences.h"
#include "text.h"

enum { SCHEMA = 1 };

typedef struct {
    const CbRun *run;
    const char *name;  /* "latest", "previous" or NULL */
    const char *state; /* "complete", "running" or "unfinished" */
    const char *summary;
} Entry;

static char *summarise(const CbRun *run)
{
    if (run->cases->len == 1) {
        const CbRunCase *c = run->cases->pdata[0];
        g_autofree char *headline = cb_say_case(run, c);
        return g_strdup_printf("%s %s", c->name, headline);
    }
    guint n_failing = 0, n_unjudged = 0;
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        gboolean fails = cb_aggregate_count(c).failed > 0;
        n_failing += fails;
        n_unjudged += !fails && cb_run_case_is_unjudged(c);
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u cases: %u with failures", run->cases->len, n_failing);
    if (n_unjudged > 0)
        g_string_append_printf(text, ", %u not judged", n_unjudged);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static const char *state_of(const CbRun *run)
{
    if (run->complete)
        return "complete";
    return cb_journal_in_use(run->folder) ? "running" : "unfinished";
}

/* Loads one run at a time. Returns how many there were. */
static guint for_each_run(const char *out_dir, void (*put)(const Entry *entry, void *out),
                          void *out)
{
    g_autofree char *latest = cb_archive_find(out_dir, "latest", NULL);
    g_autofree char *previous = cb_archive_find(out_dir, "previous", NULL);
    g_autoptr(GPtrArray) runs = cb_archive_list(out_dir, NULL);
    CB_FOR_EACH (const CbRun, peeked, runs) {
        g_autoptr(CbRun) run = cb_run_load(peeked->folder, NULL);
        if (!run)
            continue;
        g_autofree char *folder = cb_path_real(NULL, run->folder);
        g_autofree char *summary = summarise(run);
        Entry entry = { run, NULL, state_of(run), summary };
        if (g_strcmp0(folder, latest) == 0)
            entry.name = "latest";
        else if (g_strcmp0(folder, previous) == 0)
            entry.name = "previous";
        put(&entry, out);
    }
    return runs->len;
}

static void put_line(const Entry *entry, void *out)
{
    const CbRun *run = entry->run;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s  %-8s  %-7s  ", run->id, entry->name ? entry->name : "",
                    run->header.command);
    if (run->header.matrix) {
        g_autofree char *matrix = g_path_get_basename(run->header.matrix);
        g_string_append_printf(line, "%s: ", matrix);
    }
    if (!run->complete)
        g_string_append_printf(line, "(%s) ", entry->state);
    g_autofree char *text = cb_text_line(g_string_append(line, entry->summary)->str);
    cb_putf(out, "%s\n", text);
}

void cb_run_list_terminal(FILE *out, const char *out_dir)
{
    if (for_each_run(out_dir, put_line, out) == 0)
        g_message("%s holds no run.", out_dir);
}

static void put_object(const Entry *entry, void *json)
{
    cb_json_open(json, NULL, '{');
    cb_json_put_text(json, "run", entry->run->id);
    cb_json_put_text(json, "name", entry->name);
    cb_json_put_text(json, "folder", entry->run->folder);
    cb_json_put_text(json, "command", entry->run->header.command);
    cb_json_put_text(json, "matrix", entry->run->header.matrix);
    cb_json_put_text(json, "state", entry->state);
    cb_json_put_text(json, "summary", entry->summary);
    cb_json_close(json, '}');
}

void cb_run_list_json(FILE *out, const char *out_dir)
{
    CbJsonWriter json = { .out = out };
    cb_json_open(&json, NULL, '{');
    cb_json_put(&json, "schema", cJSON_CreateNumber(SCHEMA));
    cb_json_open(&json, "runs", '[');
    for_each_run(out_dir, put_object, &json);
    cb_json_close(&json, ']');
    cb_json_close(&json, '}');
}
