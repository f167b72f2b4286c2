#include "disk_cache.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/shutdown.h"
#include "eviction.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The seal; then standard output, standard error and each output file. */
#define ENTRY_TYPE "(saay)"

#define MAX_CLAIM_WAIT_S 60.0
#define CLAIM_POLL_S 0.01

struct CbDiskCache {
    char *dir;
    guint64 limit;
    GMutex admitting;
    int complained;
};

CbDiskCache *cb_disk_cache_open(const char *cache_dir, GError **error)
{
    guint64 limit;
    if (!cb_cache_limit(&limit, error))
        return NULL;
    CbDiskCache *shelf = g_new0(CbDiskCache, 1);
    shelf->dir = g_strdup(cache_dir);
    shelf->limit = limit;
    g_mutex_init(&shelf->admitting);
    cb_stock_admit(cache_dir, 0, limit); /* The limit may have been lowered. */
    return shelf;
}

void cb_disk_cache_free(CbDiskCache *shelf)
{
    g_free(shelf->dir);
    g_mutex_clear(&shelf->admitting);
    g_free(shelf);
}

static CbDigest seal_of(const CbDigest *key, const CbStepResult *yield)
{
    const CbProcessResult *result = yield->result;
    GChecksum *sum = cb_digest_start(key->hex);
    cb_digest_add(sum, cb_digest_of(result->out->str, result->out->len).hex);
    cb_digest_add(sum, cb_digest_of(result->err->str, result->err->len).hex);
    for (guint i = 0; i < yield->blobs->len; i++)
        cb_digest_add(sum, g_array_index(yield->blobs, CbBlob, i).digest.hex);
    return cb_digest_finish(sum);
}

/* GVariant reads any bytes safely, and the seal tells whether they were the right ones. */
static CbStepResult *unpack(const CbDigest *key, GBytes *bytes)
{
    g_autoptr(GVariant) entry =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ENTRY_TYPE), bytes, FALSE));
    g_autoptr(GVariant) seal = g_variant_get_child_value(entry, 0);
    g_autoptr(GVariant) parts = g_variant_get_child_value(entry, 1);
    g_autoptr(CbStepResult) yield = cb_step_result_new();
    GString *streams[] = { yield->result->out, yield->result->err };
    for (gsize i = 0; i < g_variant_n_children(parts); i++) {
        g_autoptr(GVariant) part = g_variant_get_child_value(parts, i);
        gsize size = g_variant_get_size(part);
        if (i >= G_N_ELEMENTS(streams))
            cb_step_result_add(yield,
                               size ? g_variant_get_data_as_bytes(part) : g_bytes_new(NULL, 0));
        else if (size > 0)
            g_string_append_len(streams[i], g_variant_get_data(part), (gssize)size);
    }
    gboolean whole = g_str_equal(g_variant_get_string(seal, NULL), seal_of(key, yield).hex);
    return whole ? g_steal_pointer(&yield) : NULL;
}

static GBytes *pack(const CbDigest *key, const CbStepResult *yield)
{
    GVariantBuilder parts;
    g_variant_builder_init(&parts, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    const GString *streams[] = { yield->result->out, yield->result->err };
    for (gsize i = 0; i < G_N_ELEMENTS(streams); i++)
        g_variant_builder_add_value(
            &parts,
            g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, streams[i]->str, streams[i]->len, 1));
    for (guint i = 0; i < yield->blobs->len; i++)
        g_variant_builder_add_value(
            &parts, g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING,
                                             g_array_index(yield->blobs, CbBlob, i).bytes, TRUE));
    g_autoptr(GVariant) entry =
        g_variant_ref_sink(g_variant_new(ENTRY_TYPE, seal_of(key, yield).hex, &parts));
    return g_variant_get_data_as_bytes(entry);
}

CbStepResult *cb_disk_cache_load(CbDiskCache *shelf, const CbDigest *key)
{
    /* Read, not mapped: on NFS another machine can take the file from under a mapping. */
    g_autofree char *path = cb_stock_entry_path(shelf->dir, key);
    char *content;
    gsize size;
    if (!g_file_get_contents(path, &content, &size, NULL))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(content, size);
    CbStepResult *yield = unpack(key, bytes);
    if (yield) {
        utimensat(AT_FDCWD, path, NULL, 0);
    } else {
        g_info("the cache entry %s is damaged; its stage will run again", path);
        unlink(path);
    }
    return yield;
}

/* There is no fsync(): after a power cut, the seal tells a torn entry. */
static gboolean publish(const char *path, GBytes *entry, GError **error)
{
    g_autofree char *shard = g_path_get_dirname(path);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *aside = g_strconcat(path, ".", unique, NULL);
    /* ENOENT is another process making room, or cleaning. */
    if (cb_folder_make(shard, error) && cb_bytes_write(aside, entry, FALSE, error) &&
        (rename(aside, path) == 0 || errno == ENOENT || cb_fail_errno(error, "write", path)))
        return TRUE;
    unlink(aside);
    return FALSE;
}

void cb_disk_cache_store(CbDiskCache *shelf, const CbDigest *key, const CbStepResult *yield)
{
    g_autofree char *path = cb_stock_entry_path(shelf->dir, key);
    g_autoptr(GBytes) entry = pack(key, yield);
    g_autoptr(GError) error = NULL;
    if (g_bytes_get_size(entry) > shelf->limit / 2)
        return;
    if (publish(path, entry, &error)) {
        g_autoptr(GMutexLocker) admitting = g_mutex_locker_new(&shelf->admitting);
        cb_stock_admit(shelf->dir, g_bytes_get_size(entry), shelf->limit);
    } else if (g_atomic_int_compare_and_exchange(&shelf->complained, FALSE, TRUE)) {
        g_message("builds are not being kept in the cache: %s", error->message);
    }
}

/* A claim is a lock on the key's byte of an empty file, and so ends with its process. */
int cb_disk_cache_claim(CbDiskCache *shelf, const CbDigest *key)
{
    g_autofree char *folder = cb_stock_path(shelf->dir, NULL);
    g_autofree char *path = cb_stock_path(shelf->dir, "claims");
    int claim = cb_folder_make(folder, NULL) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    struct flock byte = { .l_type = F_WRLCK, .l_start = g_str_hash(key->hex) / 2, .l_len = 1 };
    gint64 deadline = g_get_monotonic_time() + (gint64)(MAX_CLAIM_WAIT_S * G_USEC_PER_SEC);
    while (claim >= 0 && fcntl(claim, F_OFD_SETLK, &byte) < 0 && errno == EAGAIN &&
           g_get_monotonic_time() < deadline && cb_shutdown_sleep(CLAIM_POLL_S, NULL))
        continue;
    return claim;
}

void cb_disk_cache_release(int claim)
{
    if (claim >= 0)
        close(claim);
}
