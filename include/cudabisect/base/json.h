/* cJSON, with automatic cleanup and a way to fill an array. */
#ifndef CUDABISECT_BASE_JSON_H
#define CUDABISECT_BASE_JSON_H

#include <cJSON.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* Appends an empty object to `array`, and lends it. */
static inline cJSON *cb_json_append_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

#endif
