#include "cudabisect/base/bytes.h"

#include "cudabisect/base/error.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* A process can have only so many mappings. */
enum { MIN_MAPPED_BYTES = 256 << 10 };

GBytes *cb_bytes_read(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return NULL;
    gsize size = g_mapped_file_get_length(file);
    return size < MIN_MAPPED_BYTES ? g_bytes_new(g_mapped_file_get_contents(file), size)
                                   : g_mapped_file_get_bytes(file);
}

GBytes *cb_bytes_load(const char *path, GError **error)
{
    char *content;
    gsize size;
    return g_file_get_contents(path, &content, &size, error) ? g_bytes_new_take(content, size)
                                                             : NULL;
}

/* A program cannot start while it is open for writing, and a child that another thread is starting
 * has a copy of each descriptor until its exec. The writer's lock lasts as long as any copy. */
static void await_writers(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        flock(fd, LOCK_SH);
        close(fd);
    }
}

gboolean cb_bytes_write(const char *path, GBytes *bytes, gboolean executable, GError **error)
{
    struct stat old;
    if (lstat(path, &old) == 0 && (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode)))
        unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, executable ? 0777 : 0666);
    if (fd < 0)
        return cb_fail_errno(error, "write", path);
    gboolean locked = executable && flock(fd, LOCK_EX | LOCK_NB) == 0;

    gsize left;
    const char *data = g_bytes_get_data(bytes, &left);
    for (gssize written; left > 0 && (written = write(fd, data, left)) > 0; data += written)
        left -= (gsize)written;
    if (close(fd) < 0 || left > 0)
        return cb_fail_errno(error, "write", path);
    if (locked)
        await_writers(path);
    return TRUE;
}

static gboolean copy_content(int from, int to)
{
    if (ioctl(to, FICLONE, from) == 0)
        return TRUE;
    gssize sent;
    while ((sent = sendfile(to, from, NULL, G_MAXINT)) > 0)
        continue;
    return sent == 0;
}

gboolean cb_file_copy(const char *from, const char *to, mode_t mode, struct timespec modified,
                      GError **error)
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return cb_fail_errno(error, "copy", from);
    int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, modified };
    gboolean copied = (out >= 0 && copy_content(in, out) && fchmod(out, mode & 0777) == 0 &&
                       futimens(out, times) == 0) ||
                      cb_fail_errno(error, "write", to);
    close(in);
    if (out >= 0 && close(out) != 0 && copied)
        return cb_fail_errno(error, "write", to);
    return copied;
}

gboolean cb_bytes_save_variant(const char *path, GVariant *value, GError **error)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(value);
    return g_file_set_contents(path, g_variant_get_data(owned), (gssize)g_variant_get_size(owned),
                               error);
}

GVariant *cb_bytes_load_variant(const char *path, const char *type, GError **error)
{
    g_autoptr(GBytes) bytes = cb_bytes_read(path, error);
    return bytes ? g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE))
                 : NULL;
}
