#include "fingerprints.h"

#include "cudabisect/base/path.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_READ_BYTES = 1 << 20 };

/* It has no padding, so its bytes can be compared. */
typedef struct {
    guint64 inode;
    gint64 size;
    struct timespec modified, changed;
} Stamp;

typedef struct {
    Stamp stamp;
    CbDigest digest;
} Print;

struct CbPrints {
    GMutex lock;
    GHashTable *by_path;
    gboolean broken;
};

CbPrints *cb_prints_new(void)
{
    CbPrints *prints = g_new0(CbPrints, 1);
    g_mutex_init(&prints->lock);
    prints->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return prints;
}

void cb_prints_free(CbPrints *prints)
{
    g_mutex_clear(&prints->lock);
    g_hash_table_unref(prints->by_path);
    g_free(prints);
}

static gboolean read_stamp(const char *path, Stamp *stamp)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return FALSE;
    *stamp = (Stamp){ status.st_ino, status.st_size, status.st_mtim, status.st_ctim };
    return TRUE;
}

static Print *take_print(const char *path, const Stamp *stamp)
{
    Print *print = g_new(Print, 1);
    print->stamp = *stamp;
    g_autofree char *content = NULL;
    gsize size;
    if (stamp->size <= MAX_READ_BYTES && g_file_get_contents(path, &content, &size, NULL))
        print->digest = cb_digest_of(content, size);
    else
        print->digest = cb_digest_of(stamp, sizeof *stamp);
    return print;
}

void cb_prints_add(CbPrints *prints, GChecksum *sum, const char *dir, const char *path)
{
    g_autofree char *absolute = cb_path_resolve(dir, path);
    Stamp stamp;
    if (!read_stamp(absolute, &stamp)) {
        cb_digest_add(sum, NULL);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&prints->lock);
    Print *print = g_hash_table_lookup(prints->by_path, absolute);
    if (!print || memcmp(&print->stamp, &stamp, sizeof stamp) != 0) {
        prints->broken |= print != NULL;
        print = take_print(absolute, &stamp);
        g_hash_table_insert(prints->by_path, g_steal_pointer(&absolute), print);
    }
    cb_digest_add(sum, print->digest.hex);
}

gboolean cb_prints_still_hold(CbPrints *prints)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&prints->lock);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, prints->by_path);
    for (void *path, *print; !prints->broken && g_hash_table_iter_next(&iter, &path, &print);) {
        Stamp stamp;
        prints->broken = !read_stamp(path, &stamp) ||
                         memcmp(&((Print *)print)->stamp, &stamp, sizeof stamp) != 0;
    }
    return !prints->broken;
}
