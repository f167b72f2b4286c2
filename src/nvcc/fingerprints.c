#include "steps.h"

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
} Fingerprint;

struct CbFingerprints {
    GMutex lock;
    GHashTable *by_path;
    gboolean changed;
};

CbFingerprints *cb_fingerprints_new(void)
{
    CbFingerprints *fingerprints = g_new0(CbFingerprints, 1);
    g_mutex_init(&fingerprints->lock);
    fingerprints->by_path = cb_table_new(g_free);
    return fingerprints;
}

void cb_fingerprints_free(CbFingerprints *fingerprints)
{
    g_mutex_clear(&fingerprints->lock);
    g_hash_table_unref(fingerprints->by_path);
    g_free(fingerprints);
}

static gboolean read_stamp(const char *path, Stamp *stamp)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return FALSE;
    *stamp = (Stamp){ status.st_ino, status.st_size, status.st_mtim, status.st_ctim };
    return TRUE;
}

static Fingerprint *read_fingerprint(const char *path, const Stamp *stamp)
{
    Fingerprint *entry = g_new(Fingerprint, 1);
    entry->stamp = *stamp;
    g_autofree char *content = NULL;
    gsize size;
    if (stamp->size <= MAX_READ_BYTES && g_file_get_contents(path, &content, &size, NULL))
        entry->digest = cb_digest_of(content, size);
    else
        entry->digest = cb_digest_of(stamp, sizeof *stamp);
    return entry;
}

void cb_fingerprints_add(CbFingerprints *fingerprints, GChecksum *sum, const char *path)
{
    Stamp stamp;
    if (!read_stamp(path, &stamp)) {
        cb_digest_add(sum, NULL);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fingerprints->lock);
    Fingerprint *entry = g_hash_table_lookup(fingerprints->by_path, path);
    if (!entry || memcmp(&entry->stamp, &stamp, sizeof stamp) != 0) {
        fingerprints->changed |= entry != NULL;
        entry = read_fingerprint(path, &stamp);
        g_hash_table_insert(fingerprints->by_path, g_strdup(path), entry);
    }
    cb_digest_add(sum, entry->digest.hex);
}

gboolean cb_fingerprints_unchanged(CbFingerprints *fingerprints)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fingerprints->lock);
    CB_FOR_EACH_ENTRY (path, entry, fingerprints->by_path) {
        Stamp stamp;
        fingerprints->changed |= !read_stamp(path, &stamp) ||
                                 memcmp(&((Fingerprint *)entry)->stamp, &stamp, sizeof stamp) != 0;
    }
    return !fingerprints->changed;
}
