/* Whole files as bytes, where nothing else can see them half written. */
#ifndef CUDABISECT_BASE_BYTES_H
#define CUDABISECT_BASE_BYTES_H

#include <glib.h>

/* A large file is mapped, and so must not change afterwards. It may be removed. */
GBytes *cb_bytes_read(const char *path, GError **error);

/* Writes a file as a compiler does: an older one is replaced, not overwritten. */
gboolean cb_bytes_write(const char *path, GBytes *bytes, gboolean executable, GError **error);

/* Writes `value`, which it sinks, to a file that appears whole or not at all; and reads it back. */
gboolean cb_bytes_save_variant(const char *path, GVariant *value, GError **error);
GVariant *cb_bytes_load_variant(const char *path, const char *type, GError **error);

#endif
