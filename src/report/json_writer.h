/* Writes a JSON document piece by piece, so that 100,000 cells never make one tree in memory. */
#ifndef CUDABISECT_REPORT_JSON_WRITER_H
#define CUDABISECT_REPORT_JSON_WRITER_H

#include "cudabisect/base/json.h"
#include "cudabisect/base/words.h"

#include <stdio.h>

/* Start with `out`, and the rest zero. */
typedef struct {
    FILE *out;
    gboolean in_html; /* keep "<" out of the text, which could end a script element */
    guint depth;
    gboolean has_member; /* the innermost container is not empty */
} CbJsonWriter;

/* `key` is NULL in an array and at the top, and needs no escaping. `bracket` is one of "{[]}". */
void cb_json_open(CbJsonWriter *json, const char *key, char bracket);
void cb_json_close(CbJsonWriter *json, char bracket);

/* Writes `value` on one line, and frees it. */
void cb_json_put(CbJsonWriter *json, const char *key, cJSON *value);
void cb_json_put_text(CbJsonWriter *json, const char *key, const char *text);

/* Values in which bytes that are not UTF-8 are replaced. NULL gives null. */
cJSON *cb_json_text(const char *text);
cJSON *cb_json_list(const void *null_terminated_texts);
cJSON *cb_json_array(CbWords *texts);

/* The same, but they free their argument. */
cJSON *cb_json_take_text(char *text);
cJSON *cb_json_take_array(CbWords *texts);

/* A table of numbers as an object, without their intervals. NULL gives an empty one. */
cJSON *cb_json_numbers(GHashTable *numbers);

#endif
