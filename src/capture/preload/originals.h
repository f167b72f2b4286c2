/* Saves what a path held before a watched command first changed it; see watch_format.h. Call these
 * between cb_watching_begin() and cb_watching_end(). Paths are free of links. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_ORIGINALS_H
#define CUDABISECT_CAPTURE_PRELOAD_ORIGINALS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Saves `path` unless that has been done. `status` is NULL if it does not exist. A large file that
 * is not compiled code is only marked as unsaved. False if there is no room for the copy. */
bool cb_original_save(const char *path, const struct stat *status);

/* `suffix` is CB_ORIGINAL_ABSENT or CB_ORIGINAL_UNSAVED. */
bool cb_original_mark(const char *path, const char *suffix);
bool cb_original_was_absent(const char *path);
bool cb_original_is_unsaved(const char *path);

/* Whether the file at `path` is compiled code, by how it starts. */
bool cb_file_is_binary(const char *path);

#endif
