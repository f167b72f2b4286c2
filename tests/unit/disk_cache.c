#include "../../src/nvcc/disk_cache.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/nvcc/compiler.h"

#include <string.h>
#include <unistd.h>
#include <utime.h>

typedef struct {
    char *dir;
    CbDiskCache *cache;
} Fixture;

static void reopen(Fixture *fixture, const char *limit)
{
    g_setenv("CUDABISECT_CACHE_SIZE", limit, TRUE);
    g_clear_pointer(&fixture->cache, cb_disk_cache_free);
    fixture->cache = cb_disk_cache_open(fixture->dir, NULL);
}

static void set_up(Fixture *fixture, const void *limit)
{
    fixture->dir = cb_folder_make_unique(g_get_tmp_dir(), "cache", NULL);
    reopen(fixture, limit);
}

static void tear_down(Fixture *fixture, const void *limit)
{
    (void)limit;
    cb_disk_cache_free(fixture->cache);
    cb_folder_remove(fixture->dir);
    g_free(fixture->dir);
}

static CbDigest key_of(guint number)
{
    return cb_digest_of(&number, sizeof number);
}

/* An entry of one block. Returns its path. */
static char *store(Fixture *fixture, guint number)
{
    g_autoptr(CbStepResult) result = cb_step_result_new();
    g_string_append_len(result->process->err, "warn\0ing", 8);
    cb_step_result_add(result, g_bytes_new(&number, sizeof number));
    cb_step_result_add(result, g_bytes_new(NULL, 0));
    CbDigest key = key_of(number);
    cb_disk_cache_store(fixture->cache, &key, result);
    return cb_disk_cache_entry_path(fixture->dir, &key);
}

static gboolean has(Fixture *fixture, guint number)
{
    CbDigest key = key_of(number);
    g_autoptr(CbStepResult) result = cb_disk_cache_load(fixture->cache, &key);
    if (!result)
        return FALSE;
    g_assert_cmpmem(result->process->err->str, result->process->err->len, "warn\0ing", 8);
    g_assert_cmpuint(result->blobs->len, ==, 2);
    GBytes *first = g_array_index(result->blobs, CbBlob, 0).bytes;
    g_assert_cmpmem(g_bytes_get_data(first, NULL), g_bytes_get_size(first), &number, sizeof number);
    return TRUE;
}

static guint64 count_entries(const Fixture *fixture)
{
    CbCacheUsage usage;
    g_assert_true(cb_cache_measure(fixture->dir, &usage, NULL));
    return usage.entries;
}

static void overwrite(const char *path, const char *content, gsize size)
{
    unlink(path); /* which spares GLib its fsync() */
    g_assert_true(g_file_set_contents(path, content, (gssize)size, NULL));
}

static void test_damage(Fixture *fixture, const void *limit)
{
    (void)limit;
    g_autofree char *path = store(fixture, 1);
    g_assert_true(has(fixture, 1));
    g_autofree char *content = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    for (gsize i = 0; i < size; i++) {
        overwrite(path, content, i);
        g_assert_false(has(fixture, 1));
        content[i] ^= 1;
        overwrite(path, content, size);
        g_assert_false(has(fixture, 1));
        content[i] ^= 1;
    }
    g_autofree char *other = store(fixture, 2);
    overwrite(other, content, size);
    g_assert_false(has(fixture, 2));
}

static void test_bound(Fixture *fixture, const void *limit)
{
    (void)limit;
    for (guint i = 0; i < 10; i++) {
        g_autofree char *path = store(fixture, i);
        utime(path, &(struct utimbuf){ .modtime = 1000 + i });
    }
    g_assert_cmpuint(count_entries(fixture), ==, 10);
    g_assert_true(has(fixture, 0));

    g_free(store(fixture, 10));
    for (guint i = 0; i <= 10; i++)
        g_assert_cmpint(has(fixture, i), ==, i == 0 || i > 3);

    for (guint i = 11; i < 60; i++) {
        g_free(store(fixture, i));
        g_assert_cmpuint(count_entries(fixture), <=, 10);
    }
    reopen(fixture, "20KiB");
    g_assert_cmpuint(count_entries(fixture), <=, 5);
}

static void test_clean(Fixture *fixture, const void *limit)
{
    (void)limit;
    g_autofree char *path = store(fixture, 1);
    g_autofree char *shard = g_path_get_dirname(path);
    g_autofree char *torn = g_strconcat(path, ".left-by-a-killed-writer", NULL);
    g_autofree char *foreign = g_build_filename(shard, "notes.txt", NULL);
    overwrite(torn, "0a", 2);
    overwrite(foreign, "x", 1);

    CbCacheUsage removed;
    g_assert_true(cb_cache_clean(fixture->dir, &removed, NULL));
    g_assert_cmpuint(removed.entries, ==, 2);
    g_assert_cmpuint(count_entries(fixture), ==, 0);
    g_assert_true(g_file_test(foreign, G_FILE_TEST_EXISTS));
}

static void test_limits(void)
{
    static const struct {
        const char *text;
        guint64 bytes; /* 0 if it is refused */
    } rows[] = {
        { "", 5000000000 }, { "4096", 4096 }, { "500M", 500000000 }, { " 1.5 GiB ", 1610612736 },
        { "2kb", 2000 },    { "0", 0 },       { "-1G", 0 },          { "G", 0 },
        { "5X", 0 },        { "nan", 0 },     { "1e30", 0 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_setenv("CUDABISECT_CACHE_SIZE", rows[i].text, TRUE);
        g_autoptr(GError) error = NULL;
        guint64 bytes;
        g_assert_cmpuint(cb_cache_limit(&bytes, &error) ? bytes : 0, ==, rows[i].bytes);
        g_assert_cmpint(g_error_matches(error, CB_ERROR, CB_ERROR_INPUT), ==, rows[i].bytes == 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/disk-cache/notices-any-damage", Fixture, "", set_up, test_damage, tear_down);
    g_test_add("/disk-cache/drops-the-oldest-use", Fixture, "40KiB", set_up, test_bound, tear_down);
    g_test_add("/disk-cache/cleans-only-its-own", Fixture, "", set_up, test_clean, tear_down);
    g_test_add_func("/disk-cache/reads-sizes", test_limits);
    return g_test_run();
}
