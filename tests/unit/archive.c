#include "cudabisect/store/archive.h"
#include "cudabisect/base/error.h"
#include "sweeps.h"

static const CbRunHeader nightly = { .command = "run", .matrix = "/nightly.yaml" };

static char *add(const char *out, CbRunHeader header, const char *stopped)
{
    char *folder = cb_archive_add(out, NULL);
    store_sweep(folder, &(Sweep){ .axes = "", .marks = ".", .header = header, .stopped = stopped });
    return folder;
}

static void assert_found(const char *out, const char *name, const char *folder)
{
    g_autofree char *found = cb_archive_find(out, name, NULL);
    g_autofree char *real = realpath(folder, NULL);
    g_assert_cmpstr(found, ==, real);
}

static void assert_newest(const char *out, CbRunHeader like, gboolean complete, const char *folder)
{
    g_auto(GStrv) finished = cb_archive_list_to_compare(out, &like, NULL);
    g_autofree char *found = complete ? g_strdup(*finished) : cb_archive_unfinished(out, &like);
    g_assert_cmpstr(found, ==, folder);
}

static void test_find(void)
{
    g_auto(Scratch) out = make_scratch();
    g_autoptr(GError) error = NULL;
    g_assert_null(cb_archive_find(out, "latest", &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);

    g_autofree char *first = add(out, nightly, NULL);
    g_autofree char *second = add(out, nightly, NULL);
    assert_found(out, "latest", second);
    assert_found(out, strrchr(first, '/') + 1, first);
    assert_found(out, first, first);
    g_assert_null(cb_archive_find(out, "", NULL));

    g_assert_true(cb_archive_set_latest(out, first, NULL));
    assert_found(out, "latest", first);
    g_free(cb_archive_add(out, NULL));
    assert_found(out, "latest", second);
}

static void test_newest(void)
{
    g_auto(Scratch) out = make_scratch();
    CbRunHeader other = nightly, built = nightly, shard = nightly;
    other.matrix = "/other.yaml";
    built.build_only = TRUE;
    shard.shard = shard.n_shards = 2;
    g_free(add(out, nightly, NULL));
    g_autofree char *whole = add(out, nightly, NULL);
    g_autofree char *stopped = add(out, nightly, "interrupted");
    g_autofree char *only_built = add(out, built, NULL);
    g_free(add(out, other, NULL));
    g_free(add(out, shard, NULL));
    assert_newest(out, nightly, TRUE, whole);
    assert_newest(out, nightly, FALSE, stopped);
    assert_newest(out, built, TRUE, only_built);
    assert_newest(out, built, FALSE, NULL);
}

static void test_submitted(void)
{
    g_auto(Scratch) out = make_scratch();
    CbRunHeader header = nightly;
    header.n_shards = 1;
    g_autofree char *folder = cb_archive_add(out, NULL);
    cb_journal_free(cb_journal_create(folder, &header, NULL));
    assert_newest(out, header, FALSE, folder);
    assert_newest(out, nightly, FALSE, NULL);

    g_autofree char *into = g_build_filename(folder, "shards", "1", NULL);
    header.shard = 1;
    store_sweep(into, &(Sweep){ .axes = "", .marks = ".", .header = header });
    assert_newest(out, nightly, TRUE, folder);
}

static void test_prune(void)
{
    g_auto(Scratch) out = make_scratch();
    g_autofree char *other = add(out, (CbRunHeader){ .matrix = "/other.yaml" }, NULL);
    g_autofree char *busy = add(out, nightly, "interrupted");
    g_autofree char *old = add(out, nightly, NULL);
    g_autofree char *kept = add(out, nightly, NULL);
    g_free(add(out, nightly, NULL));
    g_autoptr(CbJournal) writer = cb_journal_reopen(busy, NULL);
    g_assert_true(cb_archive_prune(out, &nightly, 2, NULL));
    g_assert_false(g_file_test(old, G_FILE_TEST_EXISTS));
    g_autoptr(GPtrArray) left = cb_archive_list(out, &nightly);
    g_assert_cmpuint(left->len, ==, 3);
    g_assert_cmpstr(((CbRun *)left->pdata[1])->folder, ==, kept);
    g_assert_true(g_file_test(other, G_FILE_TEST_EXISTS));
}

static void test_prune_leaves_renamed(void)
{
    g_auto(Scratch) out = make_scratch();
    const char *const names[] = { "0-before-the-upgrade", "baseline" };
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *folder = add(out, nightly, NULL);
        g_autofree char *renamed = g_build_filename(out, "runs", names[i], NULL);
        g_assert_cmpint(rename(folder, renamed), ==, 0);
    }
    g_autofree char *old = add(out, nightly, NULL);
    g_free(add(out, nightly, NULL));
    g_free(add(out, nightly, NULL));
    g_assert_true(cb_archive_prune(out, &nightly, 2, NULL));
    g_assert_false(g_file_test(old, G_FILE_TEST_EXISTS));
    g_autoptr(GPtrArray) left = cb_archive_list(out, &nightly);
    g_assert_cmpuint(left->len, ==, 4);
}

static void test_prune_submitted(void)
{
    g_auto(Scratch) out = make_scratch();
    CbRunHeader header = nightly;
    header.n_shards = 1;
    g_autofree char *old = add(out, header, NULL);
    g_autofree char *shard = g_build_filename(old, "shards", "1", NULL);
    g_assert_true(cb_folder_make(shard, NULL));
    for (const char *const *name = CB_WORDS("job.sh", "job.log", "shards/1.log", "shards/1.exit",
                                            "shards/1/journal.jsonl", "shards/1/mine");
         *name; name++)
        g_assert_true(cb_folder_write(old, *name, "", NULL));
    g_free(add(out, nightly, NULL));
    g_assert_true(cb_archive_prune(out, &nightly, 1, NULL));

    g_autofree char *mine = g_build_filename(shard, "mine", NULL);
    g_autofree char *shards = g_path_get_dirname(shard);
    for (const char *const *left = CB_WORDS(mine, shard, shards, old); *left; left++)
        g_assert_cmpint(remove(*left), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/archive/find", test_find);
    g_test_add_func("/archive/newest", test_newest);
    g_test_add_func("/archive/submitted", test_submitted);
    g_test_add_func("/archive/prune", test_prune);
    g_test_add_func("/archive/prune-leaves-renamed", test_prune_leaves_renamed);
    g_test_add_func("/archive/prune-submitted", test_prune_submitted);
    return g_test_run();
}
