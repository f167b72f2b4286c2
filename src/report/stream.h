/* Writes a JSON document piece by piece, so that 100,000 cells never make one tree in memory. */
#ifndef CUDABISECT_REPORT_STREAM_H
#define CUDABISECT_REPORT_STREAM_H

#include "cudabisect/base/json.h"

#include <stdio.h>

/* Start with `out`, and the rest zero. */
typedef struct {
    FILE *out;
    gboolean in_html; /* keep "<" out of the text, which could end a script element */
    guint depth;
    gboolean has_member; /* the innermost container is not empty */
} CbStream;

/* `key` is NULL in an array and at the top, and needs no escaping. `bracket` is one of "{[]}". */
void cb_stream_open(CbStream *stream, const char *key, char bracket);
void cb_stream_close(CbStream *stream, char bracket);

/* Writes `value` on one line, and frees it. */
void cb_stream_put(CbStream *stream, const char *key, cJSON *value);

/* Values whose text is valid UTF-8, whatever it was. NULL gives null. */
cJSON *cb_json_text(const char *text);
cJSON *cb_json_list(const void *null_terminated_texts);
cJSON *cb_json_array(const GPtrArray *texts);

/* The same, but they free their argument. */
cJSON *cb_json_take_text(char *text);
cJSON *cb_json_take_array(GPtrArray *texts);

#endif
