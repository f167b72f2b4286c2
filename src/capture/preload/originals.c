#include "guard.h"

#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* A larger file is a result or a checkpoint, not the index of a cache. */
enum { LARGEST_SAVED_DATA = 64 << 20 };

static char *original_of(char original[PATH_MAX], const char *path, const char *suffix)
{
    const char *record = cb_start_value(CB_WATCH_RECORD_VARIABLE);
    size_t folder = (size_t)(strrchr(record, '/') + 1 - record);
    cb_watch_original_name(mempcpy(original, record, folder), path, suffix);
    return original;
}

static bool has_original(const char *path, const char *suffix)
{
    char original[PATH_MAX];
    struct stat status;
    return lstat(original_of(original, path, suffix), &status) == 0;
}

bool cb_original_was_absent(const char *path)
{
    return has_original(path, CB_ORIGINAL_ABSENT);
}

bool cb_original_is_unsaved(const char *path)
{
    return has_original(path, CB_ORIGINAL_UNSAVED);
}

bool cb_original_mark(const char *path, const char *suffix)
{
    char original[PATH_MAX];
    return close(open(original_of(original, path, suffix), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) ==
           0;
}

bool cb_file_is_binary(const char *path)
{
    char start[8];
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    close(fd);
    return size > 0 && cb_watch_is_binary(start, (size_t)size);
}

static bool copy_content(int from, int to, const struct stat *status)
{
    ssize_t sent;
    while ((sent = sendfile(to, from, NULL, INT_MAX)) > 0)
        continue;
    if (fchown(to, status->st_uid, status->st_gid) < 0 && errno != EPERM && errno != EINVAL)
        return false;
    return sent == 0 && fchmod(to, status->st_mode) == 0 &&
           futimens(to, (struct timespec[]){ status->st_atim, status->st_mtim }) == 0;
}

/* The copy gets its name only when it is whole. If another process was quicker, that one's counts:
 * this one may have seen that process's write. */
static bool copy_file(const char *path, const struct stat *status, const char *original)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return cb_original_mark(path, CB_ORIGINAL_UNSAVED);
    char partial[PATH_MAX];
    int to = mkostemp(original_of(partial, path, ".XXXXXX"), O_CLOEXEC);
    bool copied = to >= 0 && copy_content(from, to, status);
    copied = close(to) == 0 && copied && (link(partial, original) == 0 || errno == EEXIST);
    close(from);
    unlink(partial);
    return copied;
}

static bool copy_link(const char *path, const char *original)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    return symlink(text, original) == 0 || errno == EEXIST;
}

bool cb_original_save(const char *path, const struct stat *status)
{
    if (has_original(path, "") || cb_original_was_absent(path) || cb_original_is_unsaved(path))
        return true;
    if (!status)
        return cb_original_mark(path, CB_ORIGINAL_ABSENT);

    char original[PATH_MAX];
    original_of(original, path, "");
    if (S_ISDIR(status->st_mode))
        return mkdir(original, 0) == 0 ? chmod(original, status->st_mode) == 0 : errno == EEXIST;
    if (S_ISLNK(status->st_mode))
        return copy_link(path, original);
    if (S_ISREG(status->st_mode) &&
        (status->st_size <= LARGEST_SAVED_DATA || cb_file_is_binary(path)))
        return copy_file(path, status, original);
    return cb_original_mark(path, CB_ORIGINAL_UNSAVED);
}
