/* The one record that nests: the conclusion of a case. */
#include "records.h"

static const CbField conclusion_fields[] = {
    { "suspects", CB_FIELD_ARRAY, offsetof(CbConclusion, suspects) },
    { "notes", CB_FIELD_ARRAY, offsetof(CbConclusion, notes) },
    { "unjudged", CB_FIELD_TEXT, offsetof(CbConclusion, unjudged) },
    { "test_at_fault", CB_FIELD_BOOL, offsetof(CbConclusion, test_at_fault) },
    { 0 },
};

static const CbField finding_fields[] = {
    { "flags", CB_FIELD_TEXTS, offsetof(CbFinding, flags) },
    { "without", CB_FIELD_TEXTS, offsetof(CbFinding, without) },
    { "because", CB_FIELD_TEXTS, offsetof(CbFinding, because) },
    { "signature", CB_FIELD_FAILURE, offsetof(CbFinding, failure) },
    { "confirmed", CB_FIELD_BOOL, offsetof(CbFinding, confirmed) },
    { "ran", CB_FIELD_BOOL, offsetof(CbFinding, ran) },
    { "passing", CB_FIELD_COUNT, offsetof(CbFinding, passing) },
    { "failing", CB_FIELD_COUNT, offsetof(CbFinding, failing) },
    { "confidence", CB_FIELD_REAL, offsetof(CbFinding, confidence) },
    { "files", CB_FIELD_TEXTS, offsetof(CbFinding, files) },
    { "workaround", CB_FIELD_TEXT, offsetof(CbFinding, workaround) },
    { 0 },
};

static const CbField ladder_fields[] = {
    { "tool", CB_FIELD_TEXT, offsetof(CbLadder, tool) },
    { "summary", CB_FIELD_TEXT, offsetof(CbLadder, summary) },
    { 0 },
};

static const CbField rung_fields[] = {
    { "level", CB_FIELD_TEXT, offsetof(CbRung, level) },
    { "outcome", CB_FIELD_COUNT, offsetof(CbRung, outcome) },
    { 0 },
};

static const CbField explanation_fields[] = {
    { "stage", CB_FIELD_TEXT, offsetof(CbExplanation, stage) },
    { "files", CB_FIELD_TEXTS, offsetof(CbExplanation, files) },
    { "kernels", CB_FIELD_TEXTS, offsetof(CbExplanation, kernels) },
    { "pass", CB_FIELD_TEXT, offsetof(CbExplanation, pass) },
    { "sanitizer", CB_FIELD_TEXT, offsetof(CbExplanation, sanitizer) },
    { "class", CB_FIELD_TEXT, offsetof(CbExplanation, class) },
    { "evidence", CB_FIELD_TEXTS, offsetof(CbExplanation, evidence) },
    { "advice", CB_FIELD_TEXTS, offsetof(CbExplanation, advice) },
    { "not_done", CB_FIELD_TEXTS, offsetof(CbExplanation, not_done) },
    { 0 },
};

static const CbField exhibit_fields[] = {
    { "title", CB_FIELD_TEXT, offsetof(CbAttachment, title) },
    { "text", CB_FIELD_TEXT, offsetof(CbAttachment, text) },
    { 0 },
};

static cJSON *append(cJSON *array, const CbField *fields, const void *structure)
{
    cJSON *object = cJSON_CreateObject();
    cb_fields_write(object, fields, structure);
    cJSON_AddItemToArray(array, object);
    return object;
}

static void add_list(cJSON *object, const char *key, const CbField *fields, const GPtrArray *list)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);
    for (guint i = 0; i < list->len; i++)
        append(array, fields, list->pdata[i]);
}

cJSON *cb_record_from_conclusion(const char *name, const CbConclusion *conclusion)
{
    cJSON *record = cb_record_new("conclusion", name);
    cJSON *findings = cJSON_AddArrayToObject(record, "findings");
    for (guint i = 0; i < conclusion->findings->len; i++) {
        const CbFinding *finding = conclusion->findings->pdata[i];
        cJSON_AddStringToObject(append(findings, finding_fields, finding), "kind",
                                finding->kind == CB_CURE ? "cure" : "trigger");
    }
    cb_fields_write(record, conclusion_fields, conclusion);

    cJSON *ladders = cJSON_AddArrayToObject(record, "ladders");
    for (guint i = 0; i < conclusion->ladders->len; i++) {
        const CbLadder *ladder = conclusion->ladders->pdata[i];
        add_list(append(ladders, ladder_fields, ladder), "rungs", rung_fields, ladder->rungs);
    }

    const CbExplanation *explanation = conclusion->explanation;
    if (explanation) {
        cJSON *object = cJSON_AddObjectToObject(record, "explanation");
        if (explanation->finding >= 0)
            cJSON_AddNumberToObject(object, "finding", explanation->finding);
        cb_fields_write(object, explanation_fields, explanation);
        add_list(object, "exhibits", exhibit_fields, explanation->attachments);
    }
    return record;
}

static const cJSON *first_of(const cJSON *object, const char *key)
{
    const cJSON *array = cb_field_get(object, key);
    return array ? array->child : NULL;
}

static gboolean read_finding(const cJSON *object, guint n_outcomes, CbConclusion *conclusion)
{
    const char *kind = cJSON_GetStringValue(cb_field_get(object, "kind"));
    gboolean cure = g_strcmp0(kind, "cure") == 0;
    CbFinding *finding = cb_finding_new(cure ? CB_CURE : CB_TRIGGER, NULL);
    g_ptr_array_add(conclusion->findings, finding);
    return (cure || g_strcmp0(kind, "trigger") == 0) &&
           cb_fields_read(object, finding_fields, finding) && finding->failure &&
           finding->passing < n_outcomes && finding->failing < n_outcomes;
}

static gboolean read_ladder(const cJSON *object, guint n_outcomes, CbConclusion *conclusion)
{
    CbLadder *ladder = cb_ladder_new("");
    g_ptr_array_add(conclusion->ladders, ladder);
    for (const cJSON *item = first_of(object, "rungs"); item; item = item->next) {
        cb_ladder_add_rung(ladder, "", 0);
        CbRung *rung = ladder->rungs->pdata[ladder->rungs->len - 1];
        if (!cb_fields_read(item, rung_fields, rung) || rung->outcome >= n_outcomes)
            return FALSE;
    }
    return cb_fields_read(object, ladder_fields, ladder);
}

static gboolean read_explanation(const cJSON *object, CbConclusion *conclusion)
{
    CbExplanation *explanation = conclusion->explanation = cb_explanation_new();
    guint finding;
    if (cb_field_to_count(cb_field_get(object, "finding"), &finding)) {
        if (finding >= conclusion->findings->len)
            return FALSE;
        explanation->finding = (int)finding;
    }
    GPtrArray *attachments = explanation->attachments;
    for (const cJSON *item = first_of(object, "exhibits"); item; item = item->next) {
        cb_explanation_attach(explanation, "", "");
        if (!cb_fields_read(item, exhibit_fields, attachments->pdata[attachments->len - 1]))
            return FALSE;
    }
    return cb_fields_read(object, explanation_fields, explanation);
}

CbConclusion *cb_record_to_conclusion(const cJSON *record, const CbRunCase *c)
{
    g_autoptr(CbConclusion) conclusion = cb_conclusion_new();
    if (!cb_fields_read(record, conclusion_fields, conclusion))
        return NULL;
    for (const cJSON *item = first_of(record, "findings"); item; item = item->next)
        if (!read_finding(item, c->outcomes->len, conclusion))
            return NULL;
    for (const cJSON *item = first_of(record, "ladders"); item; item = item->next)
        if (!read_ladder(item, c->outcomes->len, conclusion))
            return NULL;
    const cJSON *explanation = cb_field_get(record, "explanation");
    if (explanation && !read_explanation(explanation, conclusion))
        return NULL;
    return g_steal_pointer(&conclusion);
}
