/* Makes a private copy of a surveyed project. */
#include "tree.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/shutdown.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The date of every product: a day after the epoch, since make warns of times nearer to it. */
#define LONG_AGO 86400

char *cb_tree_place(const CbTree *tree, const char *mirror, const char *path)
{
    /* nvcc would have a shell expand these in the path of each source. */
    g_autofree char *plain = g_strdup(path);
    for (gsize i = 0; path[i] && path[i] == tree->root[i]; i++)
        if (strchr("$`\"", path[i]))
            plain[i] = '_';
    return g_build_filename(mirror, plain, NULL);
}

static gboolean copy_bytes(int from, int to)
{
    if (ioctl(to, FICLONE, from) == 0)
        return TRUE;
    gssize sent;
    while ((sent = sendfile(to, from, NULL, G_MAXINT)) > 0)
        continue;
    return sent == 0;
}

static gboolean copy_file(const CbEntry *entry, const char *copy, GError **error)
{
    struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, entry->modified };
    if (entry->kind == CB_ENTRY_PRODUCT)
        times[1] = (struct timespec){ .tv_sec = LONG_AGO };
    else
        times[1].tv_sec = MAX(times[1].tv_sec, LONG_AGO + 1);

    int from = open(entry->path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return cb_fail_errno(error, "copy", entry->path);
    int to = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (entry->mode & 0777) | 0600);
    gboolean ok = (to >= 0 && copy_bytes(from, to) && futimens(to, times) == 0) ||
                  cb_fail_errno(error, "write", copy);
    close(from);
    if (to >= 0 && close(to) != 0 && ok)
        return cb_fail_errno(error, "write", copy);
    return ok;
}

static gboolean borrow_git_objects(const CbEntry *entry, const char *copy, GError **error)
{
    g_autofree char *info = g_build_filename(copy, "info", NULL);
    g_autofree char *alternates = g_build_filename(info, "alternates", NULL);
    return cb_folder_make(info, error) && g_file_set_contents(alternates, entry->path, -1, error);
}

static gboolean copy_entry(const CbTree *tree, const CbEntry *entry, const char *mirror,
                           GError **error)
{
    g_autofree char *copy = cb_tree_place(tree, mirror, entry->path);
    switch (entry->kind) {
    case CB_ENTRY_FOLDER:
        return cb_folder_make(copy, error);
    case CB_ENTRY_FILE:
    case CB_ENTRY_PRODUCT:
        return copy_file(entry, copy, error);
    case CB_ENTRY_GIT_OBJECTS:
        return borrow_git_objects(entry, copy, error);
    case CB_ENTRY_INNER_LINK: {
        g_autofree char *target = cb_tree_place(tree, mirror, entry->target);
        return symlink(target, copy) == 0 || cb_fail_errno(error, "make", copy);
    }
    case CB_ENTRY_OUTER_LINK:
        return symlink(entry->target, copy) == 0 || cb_fail_errno(error, "make", copy);
    case CB_ENTRY_STALE:
        break;
    }
    return TRUE;
}

gboolean cb_tree_copy(const CbTree *tree, const char *mirror, GError **error)
{
    for (guint i = 0; i < tree->entries->len; i++)
        if (!cb_shutdown_check(error) || !copy_entry(tree, tree->entries->pdata[i], mirror, error))
            return FALSE;
    return TRUE;
}

guint64 cb_tree_fingerprint(const char *folder)
{
    guint64 sum = 0;
    FTS *walk = fts_open((char *[]){ (char *)folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (g_str_equal(entry->fts_name, ".git")) /* Even `git describe` may write there. */
            fts_set(walk, (FTSENT *)entry, FTS_SKIP);
        else if (entry->fts_info != FTS_NS)
            sum += g_str_hash(entry->fts_path) + (guint64)entry->fts_statp->st_mtim.tv_sec +
                   (guint64)entry->fts_statp->st_mtim.tv_nsec;
    }
    fts_close(walk);
    return sum;
}
