/* Reading and writing whole files. */
#ifndef CUDABISECT_BASE_BYTES_H
#define CUDABISECT_BASE_BYTES_H

#include <glib.h>

/* A large file is mapped, and so must not change afterwards. It may be removed. */
GBytes *cb_bytes_read(const char *path, GError **error);

/* Never maps the file. A zero byte follows the content, and is not counted in its size. */
GBytes *cb_bytes_load(const char *path, GError **error);

/* Unlinks any older file first, as a compiler does. Readers can see it half written. */
gboolean cb_bytes_write(const char *path, GBytes *bytes, gboolean executable, GError **error);

/* Writes `value`, which it sinks, to a file that appears whole or not at all; and reads it back. */
gboolean cb_bytes_save_variant(const char *path, GVariant *value, GError **error);
GVariant *cb_bytes_load_variant(const char *path, const char *type, GError **error);

#endif
