#include "cudabisect/options/options.h"

typedef struct {
    const char *path, *from, *to;
    guint count;
    const char *added, *removed;
} Row;

static const Row rows[] = {
    { "/changes/none", "-G -O2", "-O2 -G", 0, "", "" },
    { "/changes/adds", "-O2", "-O2 -G", 1, "-G", "" },
    { "/changes/replaces", "-O2 -DX", "-Xcompiler -O1 -UX", 2, "-Xcompiler -O1|-UX", "" },
    { "/changes/removes", "-O2 -G", "-O2", 1, "", "-G" },
    { "/changes/reorders", "-lm -la -lb", "-lm -lb -la", 1, "-lb|-la", "" },
    { "/changes/repeats", "-la -lb", "-la -lb -la", 1, "-la", "" },
    { "/changes/drops-a-target", "-arch=compute_80 -code=sm_80", "-arch=compute_80", 1, "",
      "-code=sm_80" },
    { "/changes/keeps-a-target", "-arch=compute_80 -code=sm_80", "-arch=compute_80 -code=sm_86", 1,
      "-arch=compute_80|-code=sm_86", "" },
};

/* Takes `options`. */
static void assert_texts(CbOptions *options, const char *expected)
{
    g_autofree const char **texts = cb_options_texts(options);
    g_autofree char *joined = g_strjoinv("|", (char **)texts);
    g_assert_cmpstr(joined, ==, expected);
    g_ptr_array_unref(options);
}

static CbChanges *changes_between(const char *from_text, const char *to_text)
{
    g_autoptr(CbOptions) from = cb_options_parse(from_text, NULL, NULL);
    g_autoptr(CbOptions) to = cb_options_parse(to_text, NULL, NULL);
    return cb_changes_new(from, to);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(CbChanges) changes = changes_between(row->from, row->to);
    g_assert_cmpuint(cb_changes_count(changes), ==, row->count);
    assert_texts(cb_changes_added(changes, NULL), row->added);
    assert_texts(cb_changes_removed(changes, NULL), row->removed);
}

static void test_cheapest_first(void)
{
    g_autoptr(CbChanges) changes = changes_between("", "-G -Xptxas -O0 X=1");
    g_autoptr(GArray) ids = g_array_new(FALSE, TRUE, sizeof(guint));
    g_array_set_size(ids, 1);
    assert_texts(cb_changes_apply(changes, ids), "X=1");
}

static void test_within(void)
{
    g_autoptr(CbChanges) once = changes_between("-G", "-la");
    g_autoptr(CbChanges) twice = changes_between("-G", "-la -la");
    g_autoptr(CbChanges) keeping = changes_between("-G", "-G -la");
    g_assert_true(cb_changes_within(once, twice));
    g_assert_false(cb_changes_within(twice, once));
    g_assert_true(cb_changes_within(keeping, once));
    g_assert_false(cb_changes_within(once, keeping));
}

static CbOptions *random_options(GRand *rand)
{
    static const char *const pool[] = {
        "-la",
        "-lb",
        "-lc",
        "-Ia",
        "-Ib",
        "-O1",
        "-O2",
        "-G",
        "-DX",
        "-UX",
        "X=1",
        "-arch=compute_80",
        "-code=sm_80",
        "-code=sm_86",
        "-Xcompiler -fa",
        "-Xcompiler -fb",
        "-Xcompiler -O0",
        "-Xcompiler -DX",
    };
    g_autoptr(CbOptions) options = g_ptr_array_new();
    for (int n = g_rand_int_range(rand, 0, 10); n > 0; n--) {
        const char *text = pool[g_rand_int_range(rand, 0, G_N_ELEMENTS(pool))];
        g_ptr_array_add(options, (void *)cb_option_from_text(text));
    }
    return cb_options_layer(NULL, options);
}

static void assert_same(const CbOptions *a, const CbOptions *b)
{
    g_autofree char *key_a = cb_options_key(a);
    g_autofree char *key_b = cb_options_key(b);
    g_assert_cmpstr(key_a, ==, key_b);
}

static void test_random_lists(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (guint round = 0; round < 3000; round++) {
        g_autoptr(CbOptions) from = random_options(rand);
        g_autoptr(CbOptions) to = random_options(rand);
        g_autoptr(CbChanges) changes = cb_changes_new(from, to);
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint));
        g_autoptr(CbOptions) none = cb_changes_apply(changes, ids);
        g_autoptr(CbOptions) all = cb_changes_apply(changes, NULL);
        assert_same(none, from);
        assert_same(all, to);
        g_assert_true(cb_changes_within(changes, changes));

        for (guint id = 0; id < cb_changes_count(changes); id++) {
            if (g_rand_boolean(rand))
                g_array_append_val(ids, id);
        }
        g_autoptr(CbOptions) some = cb_changes_apply(changes, ids);
        g_autoptr(CbOptions) winners = cb_options_layer(NULL, some);
        assert_same(some, winners);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].path, &rows[i], test_row);
    g_test_add_func("/changes/cheapest-first", test_cheapest_first);
    g_test_add_func("/changes/within", test_within);
    g_test_add_func("/changes/none-gives-from-and-all-give-to", test_random_lists);
    return g_test_run();
}
