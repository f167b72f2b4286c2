#include "fields.h"

#include "cudabisect/base/words.h"
#include "cudabisect/model/failure.h"

#include <string.h>

cJSON *cb_field_from_text(const char *text)
{
    if (!text)
        return NULL;
    if (g_utf8_validate(text, -1, NULL))
        return cJSON_CreateString(text);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "base64", encoded);
    return object;
}

void cb_field_add_text(cJSON *object, const char *key, const char *text)
{
    if (text)
        cJSON_AddItemToObject(object, key, cb_field_from_text(text));
}

char *cb_field_to_text(const cJSON *value)
{
    if (cJSON_IsString(value))
        return g_strdup(value->valuestring);
    const char *encoded = cJSON_GetStringValue(cb_field_get(value, "base64"));
    if (!encoded)
        return NULL;
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(encoded, &length);
    return g_strndup((const char *)bytes, length);
}

const char *cb_field_to_interned(const cJSON *value)
{
    g_autofree char *text = cb_field_to_text(value);
    return cb_intern(text);
}

gboolean cb_field_to_count(const cJSON *value, guint *count)
{
    if (!cJSON_IsNumber(value) || !(value->valuedouble >= 0 && value->valuedouble <= G_MAXINT))
        return FALSE;
    *count = (guint)value->valuedouble;
    return TRUE;
}

const cJSON *cb_field_get(const cJSON *object, const char *key)
{
    if (!cJSON_IsObject(object))
        return NULL;
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(value) ? NULL : value;
}

static cJSON *from_list(const char *const *texts)
{
    cJSON *array = texts ? cJSON_CreateArray() : NULL;
    for (; texts && *texts; texts++)
        cJSON_AddItemToArray(array, cb_field_from_text(*texts));
    return array;
}

static cJSON *from_member(CbFieldKind kind, const void *member)
{
    switch (kind) {
    case CB_FIELD_INTERNED:
    case CB_FIELD_TEXT:
        return cb_field_from_text(*(const char *const *)member);
    case CB_FIELD_INTERNED_LIST:
    case CB_FIELD_LIST:
        return from_list(*(const char *const *const *)member);
    case CB_FIELD_ARRAY:
        return from_list(cb_words_view(*(CbWords *const *)member));
    case CB_FIELD_FAILURE:
        return cb_field_from_text(cb_failure_signature(*(const CbFailure *const *)member));
    case CB_FIELD_COUNT:
        return *(const guint *)member ? cJSON_CreateNumber(*(const guint *)member) : NULL;
    case CB_FIELD_SIZE:
        return cJSON_CreateNumber((double)*(const guint64 *)member);
    case CB_FIELD_REAL:
        return *(const double *)member > 0 ? cJSON_CreateNumber(*(const double *)member) : NULL;
    case CB_FIELD_BOOL:
        return *(const gboolean *)member ? cJSON_CreateTrue() : NULL;
    }
    return NULL;
}

void cb_fields_write(cJSON *object, const CbField *fields, const void *structure)
{
    for (const CbField *field = fields; field->key; field++) {
        cJSON *value = from_member(field->kind, (const char *)structure + field->offset);
        if (value)
            cJSON_AddItemToObjectCS(object, field->key, value);
    }
}

static gboolean to_list(const cJSON *value, CbFieldKind kind, char ***list)
{
    if (kind == CB_FIELD_INTERNED_LIST)
        g_free(*list);
    else
        g_strfreev(*list);
    char **next = *list = g_new0(char *, (gsize)cJSON_GetArraySize(value) + 1);
    for (const cJSON *item = value->child; item; item = item->next) {
        *next = kind == CB_FIELD_INTERNED_LIST ? (char *)cb_field_to_interned(item)
                                               : cb_field_to_text(item);
        if (!*next++)
            return FALSE;
    }
    return TRUE;
}

static gboolean to_array(const cJSON *value, GPtrArray *array)
{
    for (const cJSON *item = value->child; item; item = item->next) {
        char *text = cb_field_to_text(item);
        if (!text)
            return FALSE;
        g_ptr_array_add(array, text);
    }
    return TRUE;
}

static gboolean to_member(const cJSON *value, CbFieldKind kind, void *member)
{
    switch (kind) {
    case CB_FIELD_INTERNED:
        *(const char **)member = cb_field_to_interned(value);
        return *(const char **)member != NULL;
    case CB_FIELD_TEXT:
        g_free(*(char **)member);
        *(char **)member = cb_field_to_text(value);
        return *(char **)member != NULL;
    case CB_FIELD_INTERNED_LIST:
    case CB_FIELD_LIST:
        return cJSON_IsArray(value) && to_list(value, kind, member);
    case CB_FIELD_ARRAY:
        return cJSON_IsArray(value) && to_array(value, *(GPtrArray **)member);
    case CB_FIELD_FAILURE:
        *(const CbFailure **)member = cb_failure_read(cb_field_to_interned(value));
        return *(const CbFailure **)member != NULL;
    case CB_FIELD_COUNT:
        return cb_field_to_count(value, member);
    case CB_FIELD_SIZE:
        if (!cJSON_IsNumber(value) || value->valuedouble < 0 || value->valuedouble > 0x1p53)
            return FALSE;
        *(guint64 *)member = (guint64)value->valuedouble;
        return TRUE;
    case CB_FIELD_REAL:
        *(double *)member = value->valuedouble;
        return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= G_MAXINT;
    case CB_FIELD_BOOL:
        *(gboolean *)member = cJSON_IsTrue(value);
        return cJSON_IsBool(value);
    }
    return FALSE;
}

gboolean cb_fields_read(const cJSON *object, const CbField *fields, void *structure)
{
    if (!cJSON_IsObject(object))
        return FALSE;
    for (const CbField *field = fields; field->key; field++) {
        const cJSON *value = cb_field_get(object, field->key);
        if (value && !to_member(value, field->kind, (char *)structure + field->offset))
            return FALSE;
    }
    return TRUE;
}
