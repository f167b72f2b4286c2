#include "disk_cache.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/nvcc/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* An entry on disk: a checksum, then standard output, standard error and each output file. */
#define ENTRY_TYPE "(saay)"

#define MAX_LOCK_WAIT_S 60.0
#define LOCK_POLL_S 0.01

struct CbDiskCache {
    char *dir;
    guint64 limit;
    GMutex evicting;
    int warned;
};

#define LIMIT_VARIABLE "CUDABISECT_CACHE_SIZE"
#define DEFAULT_LIMIT_BYTES G_GUINT64_CONSTANT(5000000000)
#define MAX_LIMIT_BYTES 1e18
#define HEX_DIGITS "0123456789abcdef"

/* The tally has a byte for each block that is stored. Any process adds to it by appending,
 * and reads it with fstat(). Appends can be lost on NFS, so it is put right now and then. */
#define TALLY "cudabisect-tally"

enum {
    BLOCK_BYTES = 4096,
    RECOUNTS_PER_LIMIT = 8,
    TRIM_TO_PERCENT = 80,
    SHARDS = 256,
    SHARD_DIGITS = 2,
    KEY_DIGITS = sizeof(CbDigest) - 1,
};

typedef struct {
    char *path;
    guint64 blocks;
    gint64 used_ns;
} Entry;

static guint64 blocks_for(guint64 bytes)
{
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

/* The bytes in a unit such as "k", "MB" or "GiB", or 0 if it is none. */
static double unit_bytes(const char *text)
{
    static const char prefixes[] = "kmgt";
    g_autofree char *unit = g_strstrip(g_ascii_strdown(text, -1));
    if (!g_regex_match_simple("^([kmgt]i?)?b?$", unit, G_REGEX_RAW, 0))
        return 0;
    double bytes = 1;
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    for (const char *step = prefixes; prefix && step <= prefix; step++)
        bytes *= unit[1] == 'i' ? 1024 : 1000;
    return bytes;
}

gboolean cb_cache_limit(guint64 *bytes, GError **error)
{
    const char *text = g_getenv(LIMIT_VARIABLE);
    *bytes = DEFAULT_LIMIT_BYTES;
    if (!text || !*text)
        return TRUE;
    char *unit;
    double size = g_ascii_strtod(text, &unit);
    size *= unit_bytes(unit);
    if (!(size >= 1 && size <= MAX_LIMIT_BYTES))
        return cb_fail(error, CB_ERROR_INPUT,
                       LIMIT_VARIABLE " must be a size above zero, not '%s'\n"
                                      "hint: write it like 500M or 20G; --no-cache uses no cache",
                       text);
    *bytes = (guint64)size;
    return TRUE;
}

/* A file of the cache; with no `name`, the folder that has them all. */
static char *cache_path(const char *cache_dir, const char *name)
{
    return g_build_filename(cache_dir, "stages", name, NULL);
}

char *cb_disk_cache_entry_path(const char *cache_dir, const CbDigest *key)
{
    g_autofree char *name = g_strdup_printf("%.*s/%s", SHARD_DIGITS, key->hex, key->hex);
    return cache_path(cache_dir, name);
}

static void clear_entry(void *entry)
{
    g_free(((Entry *)entry)->path);
}

/* Whether the file starts with a checksum, or was cut short within one. The cache may be in a
 * folder of the user's, who may name files by their digests too. */
static gboolean starts_as_entry(const char *path)
{
    char start[KEY_DIGITS + 2] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FALSE;
    gssize length = read(fd, start, KEY_DIGITS + 1);
    close(fd);
    gssize digits = (gssize)strspn(start, HEX_DIGITS);
    return digits == MIN(length, KEY_DIGITS) && !start[digits];
}

static gboolean list_shard(const char *shard, GArray *entries, GError **error)
{
    if (access(shard, F_OK) < 0 && errno == ENOENT)
        return TRUE;
    g_autoptr(GDir) dir = g_dir_open(shard, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(shard, name, NULL);
        struct stat status;
        if (strspn(name, HEX_DIGITS) != KEY_DIGITS || lstat(path, &status) < 0 ||
            !S_ISREG(status.st_mode) || !starts_as_entry(path))
            continue;
        CB_APPEND(entries, Entry, g_steal_pointer(&path), blocks_for((guint64)status.st_size),
                  status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec);
    }
    return dir != NULL;
}

/* Includes what a killed writer left half written, which is then evicted like any entry. */
static GArray *list_entries(const char *cache_dir, GError **error)
{
    g_autoptr(GArray) entries = cb_array_new(sizeof(Entry), clear_entry);
    for (guint i = 0; i < SHARDS; i++) {
        g_autofree char *name = g_strdup_printf("%0*x", SHARD_DIGITS, i);
        g_autofree char *shard = cache_path(cache_dir, name);
        if (!list_shard(shard, entries, error))
            return NULL;
    }
    return g_steal_pointer(&entries);
}

static CbCacheUsage usage_of(const GArray *entries)
{
    CbCacheUsage usage = { .entries = entries->len };
    CB_FOR_EACH_STRUCT (const Entry, entry, entries)
        usage.bytes += entry->blocks * BLOCK_BYTES;
    return usage;
}

gboolean cb_cache_measure(const char *cache_dir, CbCacheUsage *usage, GError **error)
{
    g_autoptr(GArray) entries = list_entries(cache_dir, error);
    if (entries)
        *usage = usage_of(entries);
    return entries != NULL;
}

gboolean cb_cache_clean(const char *cache_dir, CbCacheUsage *removed, GError **error)
{
    g_autoptr(GArray) entries = list_entries(cache_dir, error);
    if (!entries)
        return FALSE;
    CB_FOR_EACH_STRUCT (const Entry, entry, entries)
        if (unlink(entry->path) < 0 && errno != ENOENT)
            return cb_fail_errno(error, "remove", entry->path);
    g_autofree char *tally = cache_path(cache_dir, TALLY);
    unlink(tally);
    *removed = usage_of(entries);
    return TRUE;
}

static int compare_use(const void *a, const void *b)
{
    gint64 first = ((const Entry *)a)->used_ns;
    gint64 second = ((const Entry *)b)->used_ns;
    return (first > second) - (first < second);
}

/* Counts the blocks in use. If they are over `limit`, evicts the least recently used entries down
 * to well below it, so that the next store need not evict again. */
static guint64 evict(const char *cache_dir, guint64 limit)
{
    g_autoptr(GArray) entries = list_entries(cache_dir, NULL);
    if (!entries)
        return 0;
    guint64 blocks = usage_of(entries).bytes / BLOCK_BYTES;
    guint64 goal = blocks > limit ? limit * TRIM_TO_PERCENT / 100 : limit;
    g_array_sort(entries, compare_use);
    for (guint i = 0; i < entries->len && blocks > goal; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        if (unlink(entry->path) == 0 || errno == ENOENT)
            blocks -= entry->blocks;
    }
    return blocks;
}

/* Counts `bytes` more as stored, and brings the cache within `limit`. It lists the entries only
 * now and then, so that a short-lived compiler wrapper can afford it. */
static void enforce_limit(const char *cache_dir, guint64 bytes, guint64 limit)
{
    g_autofree char *path = cache_path(cache_dir, TALLY);
    int tally = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (tally < 0)
        return;
    guint64 added = blocks_for(bytes);
    guint64 limit_blocks = limit / BLOCK_BYTES;
    guint64 interval = limit_blocks / RECOUNTS_PER_LIMIT + 1;
    g_autofree char *marks = g_malloc0(added + 1);
    struct stat status;
    if (fstat(tally, &status) == 0) {
        guint64 before = (guint64)status.st_size;
        guint64 after = before + added;
        gboolean trusted = before > 0 && before / interval == after / interval;
        if (!trusted || after > limit_blocks || write(tally, marks, added) != (gssize)added)
            if (ftruncate(tally, (off_t)evict(cache_dir, limit_blocks)) < 0)
                unlink(path);
    }
    close(tally);
}

CbDiskCache *cb_disk_cache_open(const char *cache_dir, GError **error)
{
    guint64 limit;
    if (!cb_cache_limit(&limit, error))
        return NULL;
    CbDiskCache *cache = CB_NEW(CbDiskCache, .dir = g_strdup(cache_dir), .limit = limit);
    g_mutex_init(&cache->evicting);
    enforce_limit(cache_dir, 0, limit); /* The limit may have been lowered. */
    return cache;
}

void cb_disk_cache_free(CbDiskCache *cache)
{
    g_free(cache->dir);
    g_mutex_clear(&cache->evicting);
    g_free(cache);
}

static CbDigest checksum_of(const CbDigest *key, const CbStepResult *result)
{
    const CbProcessResult *process = result->process;
    GChecksum *sum = cb_digest_start(key->hex);
    cb_digest_add(sum, cb_digest_of(process->out->str, process->out->len).hex);
    cb_digest_add(sum, cb_digest_of(process->err->str, process->err->len).hex);
    CB_FOR_EACH_STRUCT (const CbBlob, blob, result->blobs)
        cb_digest_add(sum, blob->digest.hex);
    return cb_digest_finish(sum);
}

/* GVariant reads any bytes safely, and the checksum tells whether they were the right ones. */
static CbStepResult *unpack(const CbDigest *key, GBytes *bytes)
{
    g_autoptr(GVariant) entry =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ENTRY_TYPE), bytes, FALSE));
    g_autoptr(GVariant) checksum = g_variant_get_child_value(entry, 0);
    g_autoptr(GVariant) parts = g_variant_get_child_value(entry, 1);
    g_autoptr(CbStepResult) result = cb_step_result_new();
    GString *streams[] = { result->process->out, result->process->err };
    for (gsize i = 0; i < g_variant_n_children(parts); i++) {
        g_autoptr(GVariant) part = g_variant_get_child_value(parts, i);
        gsize size = g_variant_get_size(part);
        if (i >= G_N_ELEMENTS(streams))
            cb_step_result_add(result,
                               size ? g_variant_get_data_as_bytes(part) : g_bytes_new(NULL, 0));
        else if (size > 0)
            g_string_append_len(streams[i], g_variant_get_data(part), (gssize)size);
    }
    gboolean whole =
        g_str_equal(g_variant_get_string(checksum, NULL), checksum_of(key, result).hex);
    return whole ? g_steal_pointer(&result) : NULL;
}

static GBytes *pack(const CbDigest *key, const CbStepResult *result)
{
    GVariantBuilder parts;
    g_variant_builder_init(&parts, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    const GString *streams[] = { result->process->out, result->process->err };
    for (gsize i = 0; i < G_N_ELEMENTS(streams); i++)
        g_variant_builder_add_value(
            &parts,
            g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, streams[i]->str, streams[i]->len, 1));
    CB_FOR_EACH_STRUCT (const CbBlob, blob, result->blobs)
        g_variant_builder_add_value(
            &parts, g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, blob->bytes, TRUE));
    g_autoptr(GVariant) entry =
        g_variant_ref_sink(g_variant_new(ENTRY_TYPE, checksum_of(key, result).hex, &parts));
    return g_variant_get_data_as_bytes(entry);
}

CbStepResult *cb_disk_cache_load(CbDiskCache *cache, const CbDigest *key)
{
    /* Read, not mapped: on NFS another machine can take the file from under a mapping. */
    g_autofree char *path = cb_disk_cache_entry_path(cache->dir, key);
    g_autoptr(GBytes) bytes = cb_bytes_load(path, NULL);
    if (!bytes)
        return NULL;
    CbStepResult *result = unpack(key, bytes);
    if (result) {
        utimensat(AT_FDCWD, path, NULL, 0);
    } else {
        g_info("the cache entry %s is damaged; its stage will run again", path);
        unlink(path);
    }
    return result;
}

/* There is no fsync(): after a power cut, the checksum reveals a torn entry. */
static gboolean write_entry(const char *path, GBytes *entry, GError **error)
{
    g_autofree char *shard = g_path_get_dirname(path);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *temporary = g_strconcat(path, ".", unique, NULL);
    /* ENOENT is another process making room, or cleaning. */
    if (cb_folder_make(shard, error) && cb_bytes_write(temporary, entry, FALSE, error) &&
        (rename(temporary, path) == 0 || errno == ENOENT || cb_fail_errno(error, "write", path)))
        return TRUE;
    unlink(temporary);
    return FALSE;
}

void cb_disk_cache_store(CbDiskCache *cache, const CbDigest *key, const CbStepResult *result)
{
    g_autofree char *path = cb_disk_cache_entry_path(cache->dir, key);
    g_autoptr(GBytes) entry = pack(key, result);
    g_autoptr(GError) error = NULL;
    if (g_bytes_get_size(entry) > cache->limit / 2)
        return;
    if (write_entry(path, entry, &error)) {
        g_autoptr(GMutexLocker) evicting = g_mutex_locker_new(&cache->evicting);
        enforce_limit(cache->dir, g_bytes_get_size(entry), cache->limit);
    } else if (g_atomic_int_compare_and_exchange(&cache->warned, FALSE, TRUE)) {
        g_message("builds are not being kept in the cache: %s", error->message);
    }
}

/* Locks the key's byte of an empty file, so the lock ends with its process. */
int cb_disk_cache_lock(CbDiskCache *cache, const CbDigest *key)
{
    g_autofree char *folder = cache_path(cache->dir, NULL);
    g_autofree char *path = cache_path(cache->dir, "claims");
    int fd = cb_folder_make(folder, NULL) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    struct flock byte = { .l_type = F_WRLCK, .l_start = g_str_hash(key->hex) / 2, .l_len = 1 };
    gint64 deadline = g_get_monotonic_time() + (gint64)(MAX_LOCK_WAIT_S * G_USEC_PER_SEC);
    while (fd >= 0 && fcntl(fd, F_OFD_SETLK, &byte) < 0 && errno == EAGAIN &&
           g_get_monotonic_time() < deadline && cb_shutdown_sleep(LOCK_POLL_S, NULL))
        continue;
    return fd;
}

void cb_disk_cache_unlock(int fd)
{
    if (fd >= 0)
        close(fd);
}
