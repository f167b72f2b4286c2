/* Reading and writing whole files. */
#ifndef CUDABISECT_BASE_BYTES_H
#define CUDABISECT_BASE_BYTES_H

#include <glib.h>
#include <sys/stat.h>

/* A large file is mapped, and so must not change afterwards. It may be removed. */
GBytes *cb_bytes_read(const char *path, GError **error);

/* Never maps the file. A zero byte follows the content, and is not counted in its size. */
GBytes *cb_bytes_load(const char *path, GError **error);

/* Unlinks any older file first, as a compiler does. Readers can see it half written. */
gboolean cb_bytes_write(const char *path, GBytes *bytes, gboolean executable, GError **error);

/* Copies `from` to the new file `to`, without holding it in memory. */
gboolean cb_file_copy(const char *from, const char *to, mode_t mode, struct timespec modified,
                      GError **error);

/* When the file or its attributes last changed, as g_get_real_time() counts. */
static inline gint64 cb_status_change_time_us(const struct stat *status)
{
    return status->st_ctim.tv_sec * G_USEC_PER_SEC + status->st_ctim.tv_nsec / 1000;
}

/* Writes `value`, which it sinks, to a file that appears whole or not at all; and reads it back. */
gboolean cb_bytes_save_variant(const char *path, GVariant *value, GError **error);
GVariant *cb_bytes_load_variant(const char *path, const char *type, GError **error);

#endif
