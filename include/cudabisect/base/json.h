/* cJSON, with automatic cleanup. */
#ifndef CUDABISECT_BASE_JSON_H
#define CUDABISECT_BASE_JSON_H

#include <cJSON.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

#endif
