/* cJSON, with automatic cleanup. */
#ifndef CUDABISECT_JSON_H
#define CUDABISECT_JSON_H

#include <cJSON.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

#endif
