/* The JSON documents. Their fields are promised for ever; docs/reports.md lists them. */
#include "cudabisect/report/report.h"
#include "sentences.h"
#include "stream.h"

#include <math.h>

enum { SCHEMA = 1 };

static void add(cJSON *object, const char *key, cJSON *value)
{
    cJSON_AddItemToObject(object, key, value);
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    add(object, key, cb_json_text(text));
}

static double to_milliseconds(double seconds)
{
    return round(seconds * 1000) / 1000;
}

static cJSON *from_settings(const CbRunCase *c, const CbCell *cell)
{
    cJSON *settings = cJSON_CreateObject();
    for (guint i = 0; i < c->axes->len; i++) {
        g_autofree char *name = g_utf8_make_valid(g_array_index(c->axes, CbRunAxis, i).name, -1);
        add_text(settings, name, cb_run_case_label(c, cell, i));
    }
    return settings;
}

/* An outcome that is NULL was not reached. */
static cJSON *add_verdict(cJSON *object, const CbOutcome *outcome)
{
    static const CbOutcome pending = { .verdict = CB_VERDICT_PENDING };
    outcome = outcome ? outcome : &pending;
    add_text(object, "verdict", cb_verdict_name(outcome->verdict));
    add_text(object, "signature", cb_outcome_failed(outcome) ? outcome->failure->signature : NULL);
    if (!cb_outcome_judged(outcome))
        add_text(object, "reason", cb_outcome_reason(outcome));
    return object;
}

static void add_counts(cJSON *object, const CbOutcome *outcome)
{
    cJSON_AddNumberToObject(object, "runs", outcome->runs);
    cJSON_AddNumberToObject(object, "failures", outcome->failures);
}

static void add_commands(cJSON *object, const CbOutcome *outcome)
{
    add_text(object, "command", outcome->command);
    add_text(object, "run_command", outcome->run_command);
}

static cJSON *from_cell(const CbRun *run, const CbRunCase *c, const CbCell *cell)
{
    const CbOutcome *outcome = cell->outcome;
    cJSON *object = cJSON_CreateObject();
    add(object, "settings", from_settings(c, cell));
    add(object, "flags", cb_json_list(outcome->flags));
    if (!cb_run_is_plan(run)) {
        add_counts(add_verdict(object, outcome), outcome);
        add_text(object, "detail", outcome->detail);
        add_text(object, "nvcc", outcome->nvcc);
        add_text(object, "gpu", outcome->gpu);
        add_text(object, "binary", outcome->binary);
        cJSON_AddBoolToObject(object, "jit", outcome->jit != 0);
        cJSON_AddNumberToObject(object, "seconds", to_milliseconds(outcome->seconds));
        add(object, "log", cb_json_take_text(cb_run_log_path(run, outcome)));
    }
    add_commands(object, outcome);
    return object;
}

static cJSON *from_side(const CbOutcome *outcome)
{
    cJSON *object = cJSON_CreateObject();
    add(object, "flags", cb_json_list(outcome->flags));
    add_counts(add_verdict(object, outcome), outcome);
    add_text(object, "detail", outcome->detail);
    add_commands(object, outcome);
    return object;
}

static cJSON *from_finding(const CbRunCase *c, const CbFinding *finding)
{
    cJSON *object = cJSON_CreateObject();
    add_text(object, "kind", finding->kind == CB_CURE ? "cure" : "trigger");
    add(object, "flags", cb_json_list(finding->flags));
    add(object, "without", cb_json_list(finding->without));
    add(object, "because", cb_json_list(finding->because));
    add_text(object, "signature", finding->failure->signature);
    cJSON_AddBoolToObject(object, "confirmed", finding->confirmed);
    cJSON_AddBoolToObject(object, "ran", finding->ran);
    cJSON_AddNumberToObject(object, "confidence", finding->confidence);
    add(object, "passing", from_side(c->outcomes->pdata[finding->passing]));
    add(object, "failing", from_side(c->outcomes->pdata[finding->failing]));
    add(object, "files", cb_json_list(finding->files));
    add_text(object, "workaround", finding->workaround);
    return object;
}

static cJSON *from_ladder(const CbRunCase *c, const CbLadder *ladder)
{
    cJSON *object = cJSON_CreateObject();
    add_text(object, "tool", ladder->tool);
    add_text(object, "summary", ladder->summary);
    cJSON *rungs = cJSON_AddArrayToObject(object, "rungs");
    for (guint i = 0; i < ladder->rungs->len; i++) {
        const CbRung *rung = ladder->rungs->pdata[i];
        const CbOutcome *outcome = c->outcomes->pdata[rung->outcome];
        cJSON *item = cJSON_CreateObject();
        add_text(item, "level", rung->level);
        add_counts(add_verdict(item, outcome), outcome);
        cJSON_AddItemToArray(rungs, item);
    }
    return object;
}

static void put_explanation(CbStream *stream, const CbExplanation *explanation)
{
    cb_stream_open(stream, "explanation", '{');
    cb_stream_put(stream, "finding",
                  explanation->finding < 0 ? cJSON_CreateNull()
                                           : cJSON_CreateNumber(explanation->finding));
    cb_stream_put(stream, "stage", cb_json_text(explanation->stage));
    cb_stream_put(stream, "files", cb_json_list(explanation->files));
    cb_stream_put(stream, "kernels", cb_json_list(explanation->kernels));
    cb_stream_put(stream, "pass", cb_json_text(explanation->pass));
    cb_stream_put(stream, "sanitizer", cb_json_text(explanation->sanitizer));
    cb_stream_put(stream, "class", cb_json_text(explanation->class));
    cb_stream_put(stream, "evidence", cb_json_list(explanation->evidence));
    cb_stream_put(stream, "advice", cb_json_list(explanation->advice));
    cb_stream_put(stream, "not_done", cb_json_list(explanation->not_done));
    cb_stream_open(stream, "exhibits", '[');
    for (guint i = 0; i < explanation->attachments->len; i++) {
        const CbAttachment *attachment = explanation->attachments->pdata[i];
        cJSON *item = cJSON_CreateObject();
        add_text(item, "title", attachment->title);
        add_text(item, "text", attachment->text);
        cb_stream_put(stream, NULL, item);
    }
    cb_stream_close(stream, ']');
    cb_stream_close(stream, '}');
}

static void put_conclusion(CbStream *stream, const CbRunCase *c)
{
    const CbConclusion *conclusion = c->conclusion;
    cb_stream_open(stream, "findings", '[');
    for (guint i = 0; i < conclusion->findings->len; i++)
        cb_stream_put(stream, NULL, from_finding(c, conclusion->findings->pdata[i]));
    cb_stream_close(stream, ']');
    cb_stream_put(stream, "suspects", cb_json_array(conclusion->suspects));
    cb_stream_put(stream, "unjudged", cb_json_text(conclusion->unjudged));
    cb_stream_put(stream, "notes", cb_json_take_array(cb_say_case_notes(c)));
    if (conclusion->ladders->len > 0) {
        cb_stream_open(stream, "ladders", '[');
        for (guint i = 0; i < conclusion->ladders->len; i++)
            cb_stream_put(stream, NULL, from_ladder(c, conclusion->ladders->pdata[i]));
        cb_stream_close(stream, ']');
    }
    if (conclusion->explanation)
        put_explanation(stream, conclusion->explanation);
}

static void put_case(CbStream *stream, const CbRun *run, const CbRunCase *c)
{
    cb_stream_open(stream, NULL, '{');
    cb_stream_put(stream, "name", cb_json_text(c->name));
    cb_stream_put(stream, "dir", cb_json_text(c->dir));
    if (!cb_run_is_plan(run)) {
        cb_stream_put(stream, "summary", cb_json_take_text(cb_say_case(run, c)));
        cb_stream_put(stream, "baseline", add_verdict(cJSON_CreateObject(), c->baseline));
    }
    g_autoptr(GArray) cells = cb_run_case_cells(c);
    cb_stream_open(stream, "cells", '[');
    for (guint i = 0; i < cells->len; i++)
        cb_stream_put(stream, NULL, from_cell(run, c, &g_array_index(cells, CbCell, i)));
    cb_stream_close(stream, ']');
    if (cb_run_is_plan(run)) {
        cb_stream_put(stream, "findings", cJSON_CreateArray());
        cb_stream_put(stream, "suspects", cJSON_CreateArray());
    } else {
        put_conclusion(stream, c);
    }
    cb_stream_close(stream, '}');
}

static cJSON *from_gpus(const CbRunHeader *header)
{
    return header->gpus ? cb_json_list(header->gpus) : cJSON_CreateArray();
}

static cJSON *from_environment(const CbRunHeader *header)
{
    cJSON *object = cJSON_CreateObject();
    add_text(object, "nvcc", header->nvcc);
    add_text(object, "host_compiler", header->host_compiler);
    add_text(object, "driver", header->driver);
    add(object, "gpus", from_gpus(header));
    return object;
}

static cJSON *from_shards(const CbRun *run)
{
    if (run->header.n_shards == 0)
        return cJSON_CreateNull();
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "count", run->header.n_shards);
    add(object, "index",
        run->header.shard ? cJSON_CreateNumber(run->header.shard) : cJSON_CreateNull());
    cJSON *missing = cJSON_AddArrayToObject(object, "missing");
    for (guint i = 0; i < run->missing_shards->len; i++)
        cJSON_AddItemToArray(missing,
                             cJSON_CreateNumber(g_array_index(run->missing_shards, guint, i)));
    return object;
}

static cJSON *from_stats(const CbRunStats *stats)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "builds", stats->builds);
    cJSON_AddNumberToObject(object, "runs", stats->runs);
    cJSON_AddNumberToObject(object, "seconds", to_milliseconds(stats->seconds));
    return object;
}

static cJSON *from_news(const CbDiffCell *news)
{
    cJSON *object = cJSON_CreateObject();
    add_text(object, "case", news->c->name);
    add(object, "settings", from_settings(news->c, &news->cell));
    add(object, "flags", cb_json_list(news->cell.outcome->flags));
    add(object, "old",
        news->old ? add_verdict(cJSON_CreateObject(), news->old) : cJSON_CreateNull());
    add(object, "new", add_verdict(cJSON_CreateObject(), news->new));
    return object;
}

static cJSON *from_group(CbDiffKind kind, const CbDiffGroup *group)
{
    cJSON *object = cJSON_CreateObject();
    add_text(object, "kind", cb_diff_kind_name(kind));
    add_text(object, "case", group->example->c->name);
    add(object, "flags", group->scattered ? cJSON_CreateNull() : cb_json_array(group->flags));
    add(object, "without", group->scattered ? cJSON_CreateNull() : cb_json_array(group->without));
    cJSON_AddNumberToObject(object, "cells", group->n_cells);
    add(object, "text", cb_json_take_text(cb_say_news(group)));
    return object;
}

static cJSON *from_shifts(const CbDiff *diff)
{
    cJSON *object = cJSON_CreateObject();
    for (guint i = 0; i < diff->settings_changed->len; i++) {
        const CbDiffSetting *shift = &g_array_index(diff->settings_changed, CbDiffSetting, i);
        gboolean gpus = g_str_equal(shift->key, "gpus");
        cJSON *pair = cJSON_AddObjectToObject(object, shift->key);
        add(pair, "old", gpus ? from_gpus(&diff->old->header) : cb_json_text(shift->old));
        add(pair, "new", gpus ? from_gpus(&diff->new->header) : cb_json_text(shift->new));
    }
    if (diff->sources->len > 0)
        add(object, "sources", cb_json_array(diff->sources));
    return object;
}

static cJSON *from_diff_counts(const CbDiff *diff)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "compared", diff->n_compared);
    cJSON_AddNumberToObject(object, "added", diff->n_added);
    cJSON_AddNumberToObject(object, "removed", diff->n_removed);
    cJSON_AddNumberToObject(object, "flaky", diff->n_flaky);
    return object;
}

static void put_diff(CbStream *stream, const char *key, const CbDiff *diff)
{
    cb_stream_open(stream, key, '{');
    cb_stream_put(stream, "schema", cJSON_CreateNumber(SCHEMA));
    cb_stream_put(stream, "old", cb_json_text(diff->old->id));
    cb_stream_put(stream, "new", cb_json_text(diff->new->id));
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++) {
        cb_stream_open(stream, cb_diff_kind_name(kind), '[');
        for (guint i = 0; i < diff->news[kind]->len; i++)
            cb_stream_put(stream, NULL, from_news(&g_array_index(diff->news[kind], CbDiffCell, i)));
        cb_stream_close(stream, ']');
    }
    cb_stream_open(stream, "summary", '[');
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++)
        for (guint i = 0; i < diff->groups[kind]->len; i++)
            cb_stream_put(stream, NULL, from_group(kind, diff->groups[kind]->pdata[i]));
    cb_stream_close(stream, ']');
    cb_stream_put(stream, "counts", from_diff_counts(diff));
    cb_stream_put(stream, "environment", from_shifts(diff));
    cb_stream_close(stream, '}');
}

void cb_report_diff_json(FILE *out, const CbReport *report)
{
    CbStream stream = { .out = out };
    put_diff(&stream, NULL, report->diff);
}

void cb_report_json(FILE *out, const CbReport *report)
{
    const CbRun *run = report->run;
    CbStream stream = { .out = out };
    cb_stream_open(&stream, NULL, '{');
    cb_stream_put(&stream, "schema", cJSON_CreateNumber(SCHEMA));
    cb_stream_put(&stream, "run", cb_json_text(cb_run_is_plan(run) ? NULL : run->id));
    cb_stream_put(&stream, "command", cb_json_text(run->header.command));
    cb_stream_put(&stream, "matrix", cb_json_text(run->header.matrix));
    cb_stream_put(&stream, "build_only", cJSON_CreateBool(run->header.build_only));
    cb_stream_put(&stream, "complete", cJSON_CreateBool(run->complete));
    cb_stream_put(&stream, "stopped", cb_json_text(run->stopped));
    cb_stream_put(&stream, "shards", from_shards(run));
    cb_stream_put(&stream, "environment", from_environment(&run->header));
    cb_stream_put(&stream, "notes", cb_json_take_array(cb_say_run_notes(run)));
    cb_stream_open(&stream, "cases", '[');
    for (guint i = 0; i < run->cases->len; i++)
        put_case(&stream, run, run->cases->pdata[i]);
    cb_stream_close(&stream, ']');
    cb_stream_put(&stream, "stats", from_stats(&run->stats));
    if (report->diff)
        put_diff(&stream, "diff", report->diff);
    else if (report->against)
        cb_stream_put(&stream, "diff", cJSON_CreateNull());
    cb_stream_close(&stream, '}');
}
