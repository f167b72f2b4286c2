#include "records.h"

#include <math.h>
#include <string.h>

/* Far above any cluster's array limit. It bounds the work that a damaged header can ask for. */
enum { MAX_SHARDS = 100000 };

static const CbField header_fields[] = {
    { "command", CB_FIELD_ATOM, offsetof(CbRunHeader, command) },
    { "matrix", CB_FIELD_ATOM, offsetof(CbRunHeader, matrix) },
    { "matrix_digest", CB_FIELD_ATOM, offsetof(CbRunHeader, matrix_digest) },
    { "selection", CB_FIELD_ATOM, offsetof(CbRunHeader, selection) },
    { "build_only", CB_FIELD_BOOL, offsetof(CbRunHeader, build_only) },
    { "cover", CB_FIELD_COUNT, offsetof(CbRunHeader, cover) },
    { "shard", CB_FIELD_COUNT, offsetof(CbRunHeader, shard) },
    { "shards", CB_FIELD_COUNT, offsetof(CbRunHeader, n_shards) },
    { "nvcc", CB_FIELD_ATOM, offsetof(CbRunHeader, nvcc) },
    { "host_compiler", CB_FIELD_ATOM, offsetof(CbRunHeader, host_compiler) },
    { "driver", CB_FIELD_ATOM, offsetof(CbRunHeader, driver) },
    { "gpus", CB_FIELD_ATOMS, offsetof(CbRunHeader, gpus) },
    { 0 },
};

static const CbField axis_fields[] = {
    { "name", CB_FIELD_ATOM, offsetof(CbRunAxis, name) },
    { "values", CB_FIELD_ATOMS, offsetof(CbRunAxis, values) },
    { 0 },
};

static const CbField outcome_fields[] = {
    { "flags", CB_FIELD_ATOMS, offsetof(CbOutcome, flags) },
    { "runs", CB_FIELD_COUNT, offsetof(CbOutcome, runs) },
    { "failures", CB_FIELD_COUNT, offsetof(CbOutcome, failures) },
    { "signature", CB_FIELD_FAILURE, offsetof(CbOutcome, failure) },
    { "reason", CB_FIELD_ATOM, offsetof(CbOutcome, reason) },
    { "detail", CB_FIELD_ATOM, offsetof(CbOutcome, detail) },
    { "nvcc", CB_FIELD_ATOM, offsetof(CbOutcome, nvcc) },
    { "gpu", CB_FIELD_ATOM, offsetof(CbOutcome, gpu) },
    { "binary", CB_FIELD_ATOM, offsetof(CbOutcome, binary) },
    { "command", CB_FIELD_ATOM, offsetof(CbOutcome, command) },
    { "run_command", CB_FIELD_ATOM, offsetof(CbOutcome, run_command) },
    { "log", CB_FIELD_ATOM, offsetof(CbOutcome, log) },
    { 0 },
};

static const CbField stats_fields[] = {
    { "builds", CB_FIELD_COUNT, offsetof(CbRunStats, builds) },
    { "runs", CB_FIELD_COUNT, offsetof(CbRunStats, runs) },
    { "seconds", CB_FIELD_REAL, offsetof(CbRunStats, seconds) },
    { 0 },
};

static const char *const verdict_words[] = {
    [CB_VERDICT_PENDING] = "pending", [CB_VERDICT_PASS] = "pass",
    [CB_VERDICT_FAIL] = "fail",       [CB_VERDICT_FLAKY] = "flaky",
    [CB_VERDICT_INVALID] = "invalid", [CB_VERDICT_SKIPPED] = "skipped",
};

cJSON *cb_record_new(const char *type, const char *name)
{
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "type", type);
    if (name)
        cJSON_AddItemToObject(record, "case", cb_field_from_text(name));
    return record;
}

gboolean cb_record_is(const cJSON *record, const char *type)
{
    return g_strcmp0(cJSON_GetStringValue(cb_field_get(record, "type")), type) == 0;
}

cJSON *cb_record_from_header(const char *id, const CbRunHeader *header)
{
    cJSON *record = cb_record_new("run", NULL);
    cJSON_AddNumberToObject(record, "format", CB_JOURNAL_FORMAT);
    cJSON_AddStringToObject(record, "writer", "cudabisect " CB_VERSION);
    cJSON_AddItemToObject(record, "id", cb_field_from_text(id));
    cb_fields_write(record, header_fields, header);
    return record;
}

gboolean cb_record_to_header(const cJSON *record, CbRun *run)
{
    CbRunHeader *header = &run->header;
    run->id = cb_field_to_text(cb_field_get(record, "id"));
    return cb_fields_read(record, header_fields, header) && run->id && header->command &&
           header->shard <= header->n_shards && header->n_shards <= MAX_SHARDS;
}

/* A table is stored as a list of pairs, since its keys too may be other than UTF-8. */
static cJSON *from_table(GHashTable *table, cJSON *(*from_value)(const void *value))
{
    cJSON *pairs = cJSON_CreateArray();
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)strcmp);
    for (const GList *key = keys; key; key = key->next) {
        cJSON *pair = cJSON_CreateArray();
        cJSON_AddItemToArray(pair, cb_field_from_text(key->data));
        cJSON_AddItemToArray(pair, from_value(g_hash_table_lookup(table, key->data)));
        cJSON_AddItemToArray(pairs, pair);
    }
    return pairs;
}

/* `to_value` gives NULL for a damaged value. */
static gboolean to_table(const cJSON *pairs, GHashTable *table, void *(*to_value)(const cJSON *))
{
    for (const cJSON *pair = pairs ? pairs->child : NULL; pair; pair = pair->next) {
        const char *key = cb_field_to_atom(cJSON_GetArrayItem(pair, 0));
        void *value = to_value(cJSON_GetArrayItem(pair, 1));
        if (!key || !value)
            return FALSE;
        g_hash_table_insert(table, (char *)key, value);
    }
    return TRUE;
}

static cJSON *from_digest(const void *digest)
{
    return cb_field_from_text(digest ? digest : "");
}

static void *to_digest(const cJSON *value)
{
    return (char *)cb_field_to_atom(value);
}

static cJSON *from_tally(const void *tally)
{
    return cJSON_CreateNumber(GPOINTER_TO_UINT(tally));
}

static cJSON *from_failures(GHashTable *counts)
{
    g_autoptr(GHashTable) by_signature = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, counts);
    for (void *failure, *count; g_hash_table_iter_next(&iter, &failure, &count);)
        g_hash_table_insert(by_signature, (char *)cb_failure_signature(failure), count);
    return from_table(by_signature, from_tally);
}

static gboolean to_failures(const cJSON *pairs, CbOutcome *outcome)
{
    outcome->other_failures = cb_failure_table_new();
    for (const cJSON *pair = pairs->child; pair; pair = pair->next) {
        const CbFailure *failure = cb_failure_read(cb_field_to_atom(cJSON_GetArrayItem(pair, 0)));
        guint count;
        if (!failure || !cb_field_to_count(cJSON_GetArrayItem(pair, 1), &count) || count == 0)
            return FALSE;
        g_hash_table_insert(outcome->other_failures, (void *)failure, GUINT_TO_POINTER(count));
    }
    return TRUE;
}

static cJSON *from_metric(const void *value)
{
    return cJSON_CreateNumber(*(const double *)value);
}

static gboolean to_metrics(const cJSON *pairs, CbOutcome *outcome)
{
    for (const cJSON *pair = pairs ? pairs->child : NULL; pair; pair = pair->next) {
        const char *name = cb_field_to_atom(cJSON_GetArrayItem(pair, 0));
        const cJSON *value = cJSON_GetArrayItem(pair, 1);
        if (!name || !cJSON_IsNumber(value))
            return FALSE;
        cb_outcome_set_metric(outcome, name, value->valuedouble);
    }
    return TRUE;
}

cJSON *cb_record_from_case(const char *name, const char *dir, const GArray *axes,
                           GHashTable *inputs)
{
    cJSON *record = cb_record_new("case", name);
    if (dir)
        cJSON_AddItemToObject(record, "dir", cb_field_from_text(dir));
    cJSON *list = cJSON_AddArrayToObject(record, "axes");
    for (guint i = 0; axes && i < axes->len; i++) {
        cJSON *axis = cJSON_CreateObject();
        cb_fields_write(axis, axis_fields, &g_array_index(axes, CbRunAxis, i));
        cJSON_AddItemToArray(list, axis);
    }
    if (inputs)
        cJSON_AddItemToObject(record, "inputs", from_table(inputs, from_digest));
    return record;
}

gboolean cb_record_to_case(const cJSON *record, CbRunCase *c)
{
    c->dir = cb_field_to_atom(cb_field_get(record, "dir"));
    const cJSON *axes = cb_field_get(record, "axes");
    for (const cJSON *item = axes ? axes->child : NULL; item; item = item->next) {
        CbRunAxis axis = { 0 };
        gboolean whole = cb_fields_read(item, axis_fields, &axis);
        g_array_append_val(c->axes, axis);
        if (!whole || !axis.name || !axis.values || !axis.values[0])
            return FALSE;
    }
    return to_table(cb_field_get(record, "inputs"), c->inputs, to_digest);
}

static void add_if(cJSON *record, const char *key, guint bit)
{
    if (bit)
        cJSON_AddTrueToObject(record, key);
}

cJSON *cb_record_from_outcome(const char *name, const CbOutcome *outcome)
{
    cJSON *record = cb_record_new("outcome", name);
    cJSON_AddNumberToObject(record, "id", outcome->id);
    cJSON_AddStringToObject(record, "verdict", verdict_words[outcome->verdict]);
    cb_fields_write(record, outcome_fields, outcome);
    if (outcome->other_failures)
        cJSON_AddItemToObject(record, "other_signatures", from_failures(outcome->other_failures));
    if (outcome->metrics)
        cJSON_AddItemToObject(record, "metrics", from_table(outcome->metrics, from_metric));
    if (outcome->seconds > 0)
        cJSON_AddNumberToObject(record, "seconds", round(outcome->seconds * 1000.0) / 1000);
    add_if(record, "built", outcome->built);
    add_if(record, "machine_code", outcome->machine_code);
    add_if(record, "jit", outcome->jit);
    add_if(record, "no_image", outcome->no_image);
    return record;
}

static gboolean to_verdict(const cJSON *value, CbVerdict *verdict)
{
    for (guint i = 0; i < G_N_ELEMENTS(verdict_words); i++) {
        if (g_strcmp0(cJSON_GetStringValue(value), verdict_words[i]) == 0) {
            *verdict = (CbVerdict)i;
            return TRUE;
        }
    }
    return FALSE;
}

/* Reports quote logs, so a journal must not be able to point outside its own folder. */
static gboolean is_sound(const CbOutcome *outcome)
{
    if (outcome->log && (g_path_is_absolute(outcome->log) || strstr(outcome->log, "../")))
        return FALSE;
    return outcome->failures <= outcome->runs && (outcome->failure || !cb_outcome_failed(outcome));
}

CbOutcome *cb_record_to_outcome(const cJSON *record)
{
    g_autoptr(CbOutcome) outcome = cb_outcome_new(0, NULL);
    if (!cb_field_to_count(cb_field_get(record, "id"), &outcome->id) ||
        !to_verdict(cb_field_get(record, "verdict"), &outcome->verdict) ||
        !cb_fields_read(record, outcome_fields, outcome) || !is_sound(outcome))
        return NULL;

    const cJSON *others = cb_field_get(record, "other_signatures");
    if ((others && !to_failures(others, outcome)) ||
        !to_metrics(cb_field_get(record, "metrics"), outcome))
        return NULL;
    const cJSON *seconds = cb_field_get(record, "seconds");
    if (cJSON_IsNumber(seconds))
        outcome->seconds = (float)CLAMP(seconds->valuedouble, 0, G_MAXINT);
    outcome->built = cJSON_IsTrue(cb_field_get(record, "built")) != 0;
    outcome->machine_code = cJSON_IsTrue(cb_field_get(record, "machine_code")) != 0;
    outcome->jit = cJSON_IsTrue(cb_field_get(record, "jit")) != 0;
    outcome->no_image = cJSON_IsTrue(cb_field_get(record, "no_image")) != 0;
    return g_steal_pointer(&outcome);
}

CbOutcome *cb_record_find_outcome(const cJSON *record, const CbRunCase *c)
{
    guint id;
    if (!cb_field_to_count(cb_field_get(record, "outcome"), &id) || id >= c->outcomes->len)
        return NULL;
    return c->outcomes->pdata[id];
}

cJSON *cb_record_from_cell(const char *name, const CbCell *cell, guint n_axes)
{
    cJSON *record = cb_record_new("cell", name);
    cJSON_AddNumberToObject(record, "position", cell->position);
    cJSON *values = cJSON_AddArrayToObject(record, "values");
    for (guint i = 0; i < n_axes; i++)
        cJSON_AddItemToArray(values, cJSON_CreateNumber(cell->values[i]));
    cJSON_AddNumberToObject(record, "outcome", cell->outcome->id);
    return record;
}

gboolean cb_record_to_cell(const cJSON *record, const CbRunCase *c, CbCell *cell)
{
    const cJSON *list = cb_field_get(record, "values");
    cell->outcome = cb_record_find_outcome(record, c);
    if (!cell->outcome || !cb_field_to_count(cb_field_get(record, "position"), &cell->position) ||
        !cJSON_IsArray(list) || (guint)cJSON_GetArraySize(list) != c->axes->len)
        return FALSE;

    g_autofree guint *values = g_new(guint, c->axes->len);
    guint i = 0;
    for (const cJSON *item = list->child; item; item = item->next, i++) {
        const CbRunAxis *axis = &g_array_index(c->axes, CbRunAxis, i);
        if (!cb_field_to_count(item, &values[i]) || values[i] >= cb_run_axis_length(axis))
            return FALSE;
    }
    cell->values = g_steal_pointer(&values);
    return TRUE;
}

cJSON *cb_record_from_finish(const CbRunStats *stats, const char *stopped)
{
    cJSON *record = cb_record_new("finish", NULL);
    cb_fields_write(record, stats_fields, stats);
    if (stopped)
        cJSON_AddItemToObject(record, "stopped", cb_field_from_text(stopped));
    return record;
}

gboolean cb_record_to_stats(const cJSON *record, CbRunStats *stats)
{
    return cb_fields_read(record, stats_fields, stats);
}
