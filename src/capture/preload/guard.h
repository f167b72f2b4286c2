/* Decides whether this process may change a file, and saves the original before it does. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_GUARD_H
#define CUDABISECT_CAPTURE_PRELOAD_GUARD_H

#include "cudabisect/capture/watch_format.h"

#include <stdbool.h>
#include <sys/stat.h>

/* ---- rules.c: The rules for writes that this process was started with; see watch_format.h. */

/* The rule for the absolute `path`. Sets `rest` to what follows the rule's folder in it. */
CbWriteRule cb_rule_for(const char *path, const char **rest);

/* ---- originals.c: Saves what a path held before a watched command first changed it; see
 * watch_format.h. Call these between cb_watching_begin() and cb_watching_end(). Paths are free of
 * links. */

/* Saves `path` unless that has been done. `status` is NULL if it does not exist. A large file that
 * is not compiled code is only marked as unsaved. False if there is no room for the copy. */
bool cb_original_save(const char *path, const struct stat *status);

/* `suffix` is CB_ORIGINAL_ABSENT or CB_ORIGINAL_UNSAVED. */
bool cb_original_mark(const char *path, const char *suffix);
bool cb_original_was_absent(const char *path);
bool cb_original_is_unsaved(const char *path);

/* Whether the file at `path` is compiled code, by how it starts. */
bool cb_file_is_binary(const char *path);

/* ---- guard.c */

/* What a call would do to a path. A call that can only fail changes nothing, and is allowed. */
typedef enum {
    CB_CHANGES_EXISTING = 1 << 0,
    CB_MAKES_NEW = 1 << 1,
    CB_FOLLOWS_LINK = 1 << 2, /* if the path ends in one */
    CB_ONLY_APPENDS = 1 << 3,
    CB_ONLY_METADATA = 1 << 4, /* its times or its mode */
} CbChange;

/* Each records the change, and returns false, with errno, if it must not be made. `dir` is an open
 * folder or AT_FDCWD, and `change` is a set of CbChange. */
bool cb_guard_allows(int dir, const char *path, unsigned change);
bool cb_guard_allows_rename(int from_dir, const char *from, int to_dir, const char *to);

/* Whether writes to `path` are anything but free. */
bool cb_guard_protects(int dir, const char *path);

/* Records the new file or folder that mkstemp() or the like has made. */
void cb_guard_made(const char *path);

#endif
