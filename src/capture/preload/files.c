/* Takes the place of the C library's functions that use a file by its name. The C library calls its
 * own functions directly, so each one that a program may call is here. */
#include "guard.h"
#include "record.h"
#include "symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool may_open(int dir, const char *path, int flags)
{
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
    if ((flags & O_PATH) || (flags & O_TMPFILE) == O_TMPFILE || !(writes || (flags & O_CREAT)))
        return true;
    bool only_new = (flags & O_CREAT) && (flags & O_EXCL);
    return cb_guard_allows(dir, path,
                           (writes && !only_new ? CB_CHANGES_EXISTING : 0) |
                               (flags & O_CREAT ? CB_MAKES_NEW : 0) |
                               (only_new || (flags & O_NOFOLLOW) ? 0 : CB_FOLLOWS_LINK) |
                               ((flags & (O_APPEND | O_TRUNC)) == O_APPEND ? CB_ONLY_APPENDS : 0));
}

static void record_open(bool opened, int dir, const char *path, int flags)
{
    bool reads = (flags & O_ACCMODE) != O_WRONLY && !(flags & (O_TRUNC | O_DIRECTORY | O_PATH));
    if (reads && (opened || errno == ENOENT))
        cb_record_use(opened ? CB_EVENT_READ : CB_EVENT_MISSING, dir, path);
}

static mode_t mode_argument(int flags, va_list rest)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

static int flags_of_mode(const char *mode)
{
    bool updates = memchr(mode, '+', strcspn(mode, ","));
    if (*mode == 'r')
        return updates ? O_RDWR : O_RDONLY;
    return (updates ? O_RDWR : O_WRONLY) | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC) |
           (memchr(mode, 'x', strcspn(mode, ",")) ? O_EXCL : 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists of parameters. */

#define OPEN_BODY(name, arguments, failure, dir, flags)                                            \
    if (!may_open(dir, path, flags))                                                               \
        return failure;                                                                            \
    __auto_type result = CB_NEXT(name) arguments;                                                  \
    record_open(result != failure, dir, path, flags);                                              \
    return result;

#define OPEN(name, parameters, arguments, dir, flags)                                              \
    CB_EXPORT(int, name, parameters)                                                               \
    {                                                                                              \
        OPEN_BODY(name, arguments, -1, dir, flags)                                                 \
    }

#define OPEN_WITH_MODE(name, parameters, arguments, dir)                                           \
    CB_EXPORT(int, name, parameters)                                                               \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = mode_argument(flags, rest);                                                  \
        va_end(rest);                                                                              \
        OPEN_BODY(name, arguments, -1, dir, flags)                                                 \
    }

#define OPEN_STREAM(name, parameters, arguments)                                                   \
    CB_EXPORT(FILE *, name, parameters)                                                            \
    {                                                                                              \
        OPEN_BODY(name, arguments, NULL, AT_FDCWD, flags_of_mode(mode))                            \
    }

/* Makes a file of a new name, from the pattern in `path`. */
#define MAKE_TEMPORARY(Result, name, parameters, arguments, failure)                               \
    CB_EXPORT(Result, name, parameters)                                                            \
    {                                                                                              \
        if (!cb_guard_allows(AT_FDCWD, path, CB_MAKES_NEW))                                        \
            return failure;                                                                        \
        Result result = CB_NEXT(name) arguments;                                                   \
        if (result != failure)                                                                     \
            cb_guard_made(path);                                                                   \
        return result;                                                                             \
    }

#define CHANGE(name, parameters, arguments, allowed)                                               \
    CB_EXPORT(int, name, parameters)                                                               \
    {                                                                                              \
        return (allowed) ? CB_NEXT(name) arguments : -1;                                           \
    }

#define EXAMINE(name, parameters, arguments, dir)                                                  \
    CB_EXPORT(int, name, parameters)                                                               \
    {                                                                                              \
        int result = CB_NEXT(name) arguments;                                                      \
        if (result == 0 || errno == ENOENT)                                                        \
            cb_record_use(result == 0 ? CB_EVENT_EXAMINED : CB_EVENT_MISSING, dir, path);          \
        return result;                                                                             \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */

/* Each of these has a twin whose name has 64 in it. Those that end in _2 are _FORTIFY_SOURCE's,
 * and before glibc 2.33 stat() and its like were calls of __xstat(). */
#define WITH_AND_WITHOUT_64(n) \
OPEN_WITH_MODE(open##n, (const char *path, int flags, ...), (path, flags, mode), AT_FDCWD) \
OPEN_WITH_MODE(openat##n, (int dir, const char *path, int flags, ...), (dir, path, flags, mode), dir) \
OPEN(__open##n##_2, (const char *path, int flags), (path, flags), AT_FDCWD, flags) \
OPEN(__openat##n##_2, (int dir, const char *path, int flags), (dir, path, flags), dir, flags) \
OPEN(creat##n, (const char *path, mode_t mode), (path, mode), AT_FDCWD, O_WRONLY | O_CREAT | O_TRUNC) \
OPEN_STREAM(fopen##n, (const char *path, const char *mode), (path, mode)) \
OPEN_STREAM(freopen##n, (const char *path, const char *mode, FILE *file), (path, mode, file)) \
MAKE_TEMPORARY(int, mkstemp##n, (char *path), (path), -1) \
MAKE_TEMPORARY(int, mkstemps##n, (char *path, int end), (path, end), -1) \
MAKE_TEMPORARY(int, mkostemp##n, (char *path, int flags), (path, flags), -1) \
MAKE_TEMPORARY(int, mkostemps##n, (char *path, int end, int flags), (path, end, flags), -1) \
CHANGE(truncate##n, (const char *path, off_t size), (path, size), may_open(AT_FDCWD, path, O_WRONLY)) \
EXAMINE(stat##n, (const char *path, void *out), (path, out), AT_FDCWD) \
EXAMINE(lstat##n, (const char *path, void *out), (path, out), AT_FDCWD) \
EXAMINE(fstatat##n, (int dir, const char *path, void *out, int flags), (dir, path, out, flags), dir) \
EXAMINE(__xstat##n, (int version, const char *path, void *out), (version, path, out), AT_FDCWD) \
EXAMINE(__lxstat##n, (int version, const char *path, void *out), (version, path, out), AT_FDCWD) \
CB_EXPORT(FILE *, tmpfile##n, (void)) { return open_temporary(CB_NEXT(tmpfile##n)); }

/* clang-format on */

/* The C library's tmpfile() ignores $TMPDIR, which may be the only folder that can be written. */
static FILE *open_temporary(FILE *(*real)(void))
{
    const char *folder = cb_start_value("TMPDIR");
    int fd = folder ? open(folder, O_TMPFILE | O_RDWR | O_EXCL, 0600) : -1;
    return fd < 0 ? real() : fdopen(fd, "w+");
}

static bool may_make(int dir, const char *path)
{
    return cb_guard_allows(dir, path, CB_MAKES_NEW);
}

static bool may_remove(int dir, const char *path)
{
    return cb_guard_allows(dir, path, CB_CHANGES_EXISTING);
}

/* `flags` are those of the functions whose names end in "at". */
static bool may_touch(int dir, const char *path, int flags)
{
    return cb_guard_allows(dir, path,
                           CB_CHANGES_EXISTING | CB_ONLY_METADATA |
                               (flags & AT_SYMLINK_NOFOLLOW ? 0 : CB_FOLLOWS_LINK));
}

/* Through a hard link in a private folder, a file of the user's could be written unseen. So the
 * call fails as it does between file systems, where programs copy the file instead. */
static bool may_link(int from_dir, const char *from, int to_dir, const char *to)
{
    if (cb_guard_protects(from_dir, from) && !cb_guard_protects(to_dir, to)) {
        errno = EXDEV;
        return false;
    }
    return may_make(to_dir, to);
}

/* clang-format off */
WITH_AND_WITHOUT_64()
WITH_AND_WITHOUT_64(64)
MAKE_TEMPORARY(char *, mkdtemp, (char *path), (path), NULL)

EXAMINE(statx, (int dir, const char *path, int flags, unsigned mask, void *out), (dir, path, flags, mask, out), dir)
EXAMINE(access, (const char *path, int mode), (path, mode), AT_FDCWD)
EXAMINE(faccessat, (int dir, const char *path, int mode, int flags), (dir, path, mode, flags), dir)

CHANGE(mkdir, (const char *path, mode_t mode), (path, mode), may_make(AT_FDCWD, path))
CHANGE(mkdirat, (int dir, const char *path, mode_t mode), (dir, path, mode), may_make(dir, path))
CHANGE(mkfifo, (const char *path, mode_t mode), (path, mode), may_make(AT_FDCWD, path))
CHANGE(symlink, (const char *text, const char *path), (text, path), may_make(AT_FDCWD, path))
CHANGE(symlinkat, (const char *text, int dir, const char *path), (text, dir, path), may_make(dir, path))
CHANGE(link, (const char *from, const char *to), (from, to), may_link(AT_FDCWD, from, AT_FDCWD, to))
CHANGE(linkat, (int from_dir, const char *from, int to_dir, const char *to, int flags),
       (from_dir, from, to_dir, to, flags), may_link(from_dir, from, to_dir, to))

CHANGE(remove, (const char *path), (path), may_remove(AT_FDCWD, path))
CHANGE(rmdir, (const char *path), (path), may_remove(AT_FDCWD, path))
CHANGE(unlink, (const char *path), (path), may_remove(AT_FDCWD, path))
CHANGE(unlinkat, (int dir, const char *path, int flags), (dir, path, flags), may_remove(dir, path))

CHANGE(rename, (const char *from, const char *to), (from, to),
       cb_guard_allows_rename(AT_FDCWD, from, AT_FDCWD, to))
CHANGE(renameat, (int from_dir, const char *from, int to_dir, const char *to),
       (from_dir, from, to_dir, to), cb_guard_allows_rename(from_dir, from, to_dir, to))
CHANGE(renameat2, (int from_dir, const char *from, int to_dir, const char *to, unsigned flags),
       (from_dir, from, to_dir, to, flags), cb_guard_allows_rename(from_dir, from, to_dir, to))

CHANGE(chmod, (const char *path, mode_t mode), (path, mode), may_touch(AT_FDCWD, path, 0))
CHANGE(fchmodat, (int dir, const char *path, mode_t mode, int flags), (dir, path, mode, flags),
       may_touch(dir, path, flags))
CHANGE(utime, (const char *path, const void *times), (path, times), may_touch(AT_FDCWD, path, 0))
CHANGE(utimes, (const char *path, const void *times), (path, times), may_touch(AT_FDCWD, path, 0))
CHANGE(utimensat, (int dir, const char *path, const void *times, int flags), (dir, path, times, flags),
       may_touch(dir, path, flags))
/* clang-format on */
