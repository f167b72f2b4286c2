/* The content of files: reading, writing, digesting and embedding it. */
#ifndef CUDABISECT_BASE_BYTES_H
#define CUDABISECT_BASE_BYTES_H

#include <glib.h>
#include <sys/stat.h>

/* ---- bytes.c: Reading and writing whole files. */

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

/* ---- digest.c: Digests of bytes, and of sequences of words. */

typedef struct {
    char hex[65];
} CbDigest;

CbDigest cb_digest_of(const void *bytes, gsize size);

/* For a sequence: start, add any number of times, finish. Words never run into each other. */
GChecksum *cb_digest_start(const char *purpose);
void cb_digest_add(GChecksum *sum, const char *word); /* which may be NULL */
void cb_digest_add_all(GChecksum *sum, const char *const *words);
void cb_digest_add_number(GChecksum *sum, gint64 number);
CbDigest cb_digest_finish(GChecksum *sum);

/* ---- Puts files of the source tree into the program. The Makefile must name them as
 * prerequisites. */

/* Defines the string `name`, for this source alone, as the text of `files`: one CB_FILE() or more.
 */
#define CB_EMBED(name, files)                                                                      \
    extern const char name[]; /* NOLINT(bugprone-macro-parentheses) */                             \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection")
#define CB_FILE(path) ".incbin \"src/" path "\"\n"

#endif
