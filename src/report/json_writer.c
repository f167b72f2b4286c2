#include "json_writer.h"

#include "text.h"

static void begin_member(CbJsonWriter *json, const char *key)
{
    if (json->depth > 0)
        cb_putf(json->out, "%s\n%*s", json->has_member ? "," : "", (int)json->depth * 2, "");
    if (key)
        cb_putf(json->out, "\"%s\": ", key);
    json->has_member = TRUE;
}

void cb_json_open(CbJsonWriter *json, const char *key, char bracket)
{
    begin_member(json, key);
    cb_putf(json->out, "%c", bracket);
    json->depth++;
    json->has_member = FALSE;
}

void cb_json_close(CbJsonWriter *json, char bracket)
{
    json->depth--;
    if (json->has_member)
        cb_putf(json->out, "\n%*s", (int)json->depth * 2, "");
    cb_putf(json->out, "%c%s", bracket, json->depth == 0 ? "\n" : "");
    json->has_member = TRUE;
}

void cb_json_put(CbJsonWriter *json, const char *key, cJSON *value)
{
    begin_member(json, key);
    char *text = cJSON_PrintUnformatted(value);
    g_autofree char *escaped = json->in_html ? cb_word_replace(text, "<", "\\u003c") : NULL;
    cb_put(json->out, escaped ? escaped : text);
    cJSON_free(text);
    cJSON_Delete(value);
}

void cb_json_put_text(CbJsonWriter *json, const char *key, const char *text)
{
    cb_json_put(json, key, cb_json_text(text));
}

cJSON *cb_json_text(const char *text)
{
    if (!text)
        return cJSON_CreateNull();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return cJSON_CreateString(valid);
}

cJSON *cb_json_list(const void *null_terminated_texts)
{
    if (!null_terminated_texts)
        return cJSON_CreateNull();
    cJSON *array = cJSON_CreateArray();
    for (const char *const *text = null_terminated_texts; *text; text++)
        cJSON_AddItemToArray(array, cb_json_text(*text));
    return array;
}

cJSON *cb_json_array(CbWords *texts)
{
    return cb_json_list(cb_words_view(texts));
}

cJSON *cb_json_take_text(char *text)
{
    cJSON *value = cb_json_text(text);
    g_free(text);
    return value;
}

cJSON *cb_json_take_array(CbWords *texts)
{
    cJSON *value = cb_json_array(texts);
    g_ptr_array_unref(texts);
    return value;
}

cJSON *cb_json_numbers(GHashTable *numbers)
{
    cJSON *object = cJSON_CreateObject();
    g_autofree const char **names = cb_words_keys(numbers);
    for (const char **name = names; *name; name++) {
        g_autofree char *key = g_utf8_make_valid(*name, -1);
        cJSON_AddNumberToObject(object, key, cb_numbers_get(numbers, *name)->value);
    }
    return object;
}
