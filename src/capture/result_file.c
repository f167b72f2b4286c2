#include "cudabisect/capture/result_file.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define RETRY_S 0.01
#define NOTE_TYPE "(ayayayay)"

enum { DIGEST_DIGITS = 16 };

struct CbResultFile {
    char *path;               /* free of links */
    char *saved;              /* where the file that was there waits */
    char *lock_path;          /* exists only while the file is held */
    char *spare;              /* in the scratch folder: the same, in case the run removes `saved` */
    char *note;               /* beside it: tells the reaper those four */
    int lock;                 /* or -1 */
    struct timespec modified; /* of the file that was there, and so of the copy */
};

static void free_file(CbResultFile *file)
{
    if (file->lock >= 0) {
        unlink(file->note);
        unlink(file->spare);
        unlink(file->lock_path);
        close(file->lock);
    }
    g_free(file->path);
    g_free(file->saved);
    g_free(file->lock_path);
    g_free(file->spare);
    g_free(file->note);
    g_free(file);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbResultFile, free_file)

/* Sets `lock`, unless another holds it. The last holder may have removed the file that was opened
 * here, and a lock on that would exclude nobody. */
static gboolean try_lock(CbResultFile *file, GError **error)
{
    int fd = open(file->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return cb_fail_errno(error, "make the lock", file->lock_path);
    gboolean is_taken = flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    struct stat opened, named;
    if (!is_taken && fstat(fd, &opened) == 0 && stat(file->lock_path, &named) == 0 &&
        opened.st_ino == named.st_ino)
        file->lock = fd;
    else
        close(fd);
    return TRUE;
}

static gboolean copy(const char *from, const char *to, GError **error)
{
    struct stat status;
    if (stat(from, &status) < 0)
        return cb_fail_errno(error, "copy", from);
    return cb_file_copy(from, to, status.st_mode, status.st_mtim, error);
}

static gboolean link_or_copy(const char *from, const char *to, GError **error)
{
    return link(from, to) == 0 || copy(from, to, error);
}

static gboolean move_back(const CbResultFile *file, GError **error)
{
    if (rename(file->saved, file->path) == 0)
        return TRUE;
    if (errno != ENOENT)
        return cb_fail_errno(error, "move back", file->saved);
    if (!g_file_test(file->spare, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *folder = g_path_get_dirname(file->path);
    return cb_folder_make(folder, error) && link_or_copy(file->spare, file->saved, error) &&
           (rename(file->saved, file->path) == 0 || cb_fail_errno(error, "move back", file->saved));
}

static gboolean replace_with_copy(CbResultFile *file, GError **error)
{
    struct stat status;
    if (lstat(file->saved, &status) == 0)
        return cb_fail(error, CB_ERROR_INPUT,
                       "a run that was cut short has left your %s as %s\n"
                       "hint: move it back, or remove it",
                       file->path, file->saved);
    gboolean exists = lstat(file->path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s cannot be compared, since it is not an ordinary file\n"
                       "hint: name each file of results by itself",
                       file->path);
    /* The reaper must not learn of the spare until it is whole. */
    if (exists && !link_or_copy(file->path, file->spare, error))
        return FALSE;
    GVariant *note =
        g_variant_new("(^ay^ay^ay^ay)", file->path, file->saved, file->lock_path, file->spare);
    if (!cb_bytes_save_variant(file->note, note, error))
        return FALSE;
    if (!exists)
        return TRUE;
    file->modified = status.st_mtim;
    if (rename(file->path, file->saved) < 0)
        return cb_fail_errno(error, "move aside", file->path);
    if (copy(file->saved, file->path, error))
        return TRUE;
    move_back(file, NULL);
    return FALSE;
}

CbResultFile *cb_result_file_hold(const char *dir, const char *name, GError **error)
{
    g_autoptr(CbResultFile) file = CB_NEW(CbResultFile, cb_path_real(dir, name), .lock = -1);
    g_autofree char *folder = g_path_get_dirname(file->path);
    CbDigest digest = cb_digest_of(file->path, strlen(file->path));
    file->saved = g_strdup_printf("%s/.cudabisect-saved-%s", folder, basename(file->path));
    file->spare = g_strdup_printf("%s/%s.spare", cb_shutdown_scratch(), digest.hex);
    file->note = g_strdup_printf("%s/%s.held", cb_shutdown_scratch(), digest.hex);
    /* The test may itself make or remove the file's folder, but not the one that it starts in. */
    file->lock_path =
        g_strdup_printf("%s/.cudabisect-lock-%.*s", g_path_is_absolute(name) ? folder : dir,
                        DIGEST_DIGITS, digest.hex);
    while (file->lock < 0)
        if (!try_lock(file, error) || (file->lock < 0 && !cb_shutdown_sleep(RETRY_S, error)))
            return NULL;
    return replace_with_copy(file, error) ? g_steal_pointer(&file) : NULL;
}

/* Whether the copy is as the run found it. A write through a mapping may leave the time alone. */
static gboolean is_untouched(const CbResultFile *file, const struct stat *status, GBytes *content)
{
    if (status->st_mtime != file->modified.tv_sec ||
        status->st_mtim.tv_nsec != file->modified.tv_nsec)
        return FALSE;
    g_autoptr(GBytes) earlier = cb_bytes_read(file->spare, NULL);
    return earlier && g_bytes_equal(earlier, content);
}

gboolean cb_result_file_read(const CbResultFile *file, GBytes **content, GError **error)
{
    *content = NULL;
    struct stat status;
    if (!g_file_test(file->path, G_FILE_TEST_IS_REGULAR) || lstat(file->path, &status) < 0)
        return TRUE;
    /* By another name, a later run could change a mapped file. */
    gboolean has_other_name = S_ISLNK(status.st_mode) || status.st_nlink > 1;
    *content = (has_other_name ? cb_bytes_load : cb_bytes_read)(file->path, error);
    if (!*content)
        return FALSE;
    if (is_untouched(file, &status, *content))
        g_clear_pointer(content, g_bytes_unref);
    return TRUE;
}

gboolean cb_result_file_release(CbResultFile *file, GError **error)
{
    unlink(file->path);
    gboolean is_back = move_back(file, error);
    free_file(file);
    return is_back;
}

void cb_result_files_clean_up(void)
{
    g_autoptr(CbWords) notes = cb_folder_list(cb_shutdown_scratch(), "*.held", NULL);
    CB_FOR_EACH (const char, path, notes) {
        g_autoptr(GVariant) note = cb_bytes_load_variant(path, NOTE_TYPE, NULL);
        if (!note)
            continue;
        g_autoptr(CbResultFile) file = CB_NEW(CbResultFile, .note = g_strdup(path), .lock = -1);
        g_variant_get(note, "(^ay^ay^ay^ay)", &file->path, &file->saved, &file->lock_path,
                      &file->spare);
        if (try_lock(file, NULL) && file->lock >= 0)
            move_back(file, NULL);
    }
}
