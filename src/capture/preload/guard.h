/* Decides whether this process may change a file, and saves the original before it does. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_GUARD_H
#define CUDABISECT_CAPTURE_PRELOAD_GUARD_H

#include <stdbool.h>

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
