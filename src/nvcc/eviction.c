#include "eviction.h"

#include "cudabisect/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIMIT_VARIABLE "CUDABISECT_CACHE_SIZE"
#define DEFAULT_LIMIT_BYTES G_GUINT64_CONSTANT(5000000000)
#define MAX_LIMIT_BYTES 1e18
#define HEX_DIGITS "0123456789abcdef"

/* The file "tally" has a byte for each block that is stored. Any process adds to it by appending,
 * and reads it with fstat(). Appends can be lost on NFS, so it is put right now and then. */
#define TALLY "tally"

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

char *cb_stock_path(const char *cache_dir, const char *name)
{
    return g_build_filename(cache_dir, "stages", name, NULL);
}

char *cb_stock_entry_path(const char *cache_dir, const CbDigest *key)
{
    g_autofree char *name = g_strdup_printf("%.*s/%s", SHARD_DIGITS, key->hex, key->hex);
    return cb_stock_path(cache_dir, name);
}

static void clear_entry(void *entry)
{
    g_free(((Entry *)entry)->path);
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
            !S_ISREG(status.st_mode))
            continue;
        Entry entry = { g_steal_pointer(&path), blocks_for((guint64)status.st_size),
                        status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec };
        g_array_append_val(entries, entry);
    }
    return dir != NULL;
}

/* With what killed writers left half written, which ages and goes like any entry. */
static GArray *list_entries(const char *cache_dir, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(entries, clear_entry);
    for (guint i = 0; i < SHARDS; i++) {
        g_autofree char *name = g_strdup_printf("%0*x", SHARD_DIGITS, i);
        g_autofree char *shard = cb_stock_path(cache_dir, name);
        if (!list_shard(shard, entries, error))
            return NULL;
    }
    return g_steal_pointer(&entries);
}

static CbCacheUsage usage_of(const GArray *entries)
{
    CbCacheUsage usage = { .entries = entries->len };
    for (guint i = 0; i < entries->len; i++)
        usage.bytes += g_array_index(entries, Entry, i).blocks * BLOCK_BYTES;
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
    for (guint i = 0; i < entries->len; i++) {
        const char *path = g_array_index(entries, Entry, i).path;
        if (unlink(path) < 0 && errno != ENOENT)
            return cb_fail_errno(error, "remove", path);
    }
    g_autofree char *tally = cb_stock_path(cache_dir, TALLY);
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

/* Counts the blocks in use. If they are over `limit`, frees a good part of it,
 * so that the next entry does not call for the same again. */
static guint64 recount(const char *cache_dir, guint64 limit)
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

void cb_stock_admit(const char *cache_dir, guint64 bytes, guint64 limit)
{
    g_autofree char *path = cb_stock_path(cache_dir, TALLY);
    int tally = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (tally < 0)
        return;
    guint64 added = blocks_for(bytes);
    guint64 limit_blocks = limit / BLOCK_BYTES;
    guint64 stretch = limit_blocks / RECOUNTS_PER_LIMIT + 1;
    g_autofree char *marks = g_malloc0(added + 1);
    struct stat status;
    if (fstat(tally, &status) == 0) {
        guint64 before = (guint64)status.st_size;
        guint64 after = before + added;
        gboolean trusted = before > 0 && before / stretch == after / stretch;
        if (!trusted || after > limit_blocks || write(tally, marks, added) != (gssize)added)
            if (ftruncate(tally, (off_t)recount(cache_dir, limit_blocks)) < 0)
                unlink(path);
    }
    close(tally);
}
