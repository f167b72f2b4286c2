#include "stream.h"

#include "text.h"

#include <string.h>

static void begin_member(CbStream *stream, const char *key)
{
    if (stream->depth > 0)
        cb_putf(stream->out, "%s\n%*s", stream->has_member ? "," : "", (int)stream->depth * 2, "");
    if (key)
        cb_putf(stream->out, "\"%s\": ", key);
    stream->has_member = TRUE;
}

void cb_stream_open(CbStream *stream, const char *key, char bracket)
{
    begin_member(stream, key);
    cb_putf(stream->out, "%c", bracket);
    stream->depth++;
    stream->has_member = FALSE;
}

void cb_stream_close(CbStream *stream, char bracket)
{
    stream->depth--;
    if (stream->has_member)
        cb_putf(stream->out, "\n%*s", (int)stream->depth * 2, "");
    cb_putf(stream->out, "%c%s", bracket, stream->depth == 0 ? "\n" : "");
    stream->has_member = TRUE;
}

void cb_stream_put(CbStream *stream, const char *key, cJSON *value)
{
    begin_member(stream, key);
    char *text = cJSON_PrintUnformatted(value), *rest = text;
    for (char *bracket; stream->in_html && (bracket = strchr(rest, '<')); rest = bracket + 1) {
        *bracket = '\0';
        cb_putf(stream->out, "%s\\u003c", rest);
    }
    cb_put(stream->out, rest);
    cJSON_free(text);
    cJSON_Delete(value);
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

cJSON *cb_json_array(const GPtrArray *texts)
{
    cJSON *array = cJSON_CreateArray();
    for (guint i = 0; i < texts->len; i++)
        cJSON_AddItemToArray(array, cb_json_text(texts->pdata[i]));
    return array;
}

cJSON *cb_json_take_text(char *text)
{
    cJSON *value = cb_json_text(text);
    g_free(text);
    return value;
}

cJSON *cb_json_take_array(GPtrArray *texts)
{
    cJSON *value = cb_json_array(texts);
    g_ptr_array_unref(texts);
    return value;
}
