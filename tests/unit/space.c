#include "cudabisect/matrix/space.h"
#include "cudabisect/base/error.h"

#include <string.h>

typedef struct {
    CbMatrix *matrix;
    CbSpace *space;
} Fixture;

static void clear_fixture(Fixture *fixture)
{
    cb_space_free(fixture->space);
    cb_matrix_free(fixture->matrix);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, clear_fixture)

static Fixture load(const char *yaml)
{
    g_autofree char *whole = g_strconcat(yaml, "\ncases: {script: x, flags: -DCASE}", NULL);
    g_autoptr(GError) error = NULL;
    CbMatrix *matrix = cb_matrix_parse("m.yaml", "/", whole, strlen(whole), &error);
    g_assert_no_error(error);
    return (Fixture){ matrix, cb_space_new(matrix, matrix->cases->pdata[0], 90) };
}

/* Axes a0, a1, ... whose value V is named V. */
static GString *write_axes(guint n_axes, guint size)
{
    GString *yaml = g_string_new("axes:\n");
    for (guint axis = 0; axis < n_axes; axis++) {
        g_string_append_printf(yaml, "  a%u:\n", axis);
        for (guint value = 0; value < size; value++)
            g_string_append_printf(yaml, "    %u: -DA%u=%u\n", value, axis, value);
    }
    return yaml;
}

/* Takes `rows`. */
static void assert_rows(const Fixture *fixture, CbRows *rows, const char *expected)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        g_string_append(out, i ? " " : "");
        for (guint axis = 0; axis < fixture->matrix->axes->len; axis++)
            g_string_append_printf(out, "%u", cb_rows_at(rows, i)[axis]);
    }
    g_assert_cmpstr(out->str, ==, expected);
    cb_rows_free(rows);
}

static void test_options(void)
{
    g_auto(Fixture) f = load("flags: -O0 -arch=sm_80 -UCASE\n"
                             "axes: {b: ['', Release], t: ['', -arch=compute_native]}");
    g_autoptr(CbOptions) options = cb_space_options(f.space, (guint[]){ 1, 1 });
    g_autofree const char **texts = cb_options_texts(options);
    g_autofree char *joined = g_strjoinv(" ", (char **)texts);
    g_assert_cmpstr(joined, ==, "-DCASE -O3 -DNDEBUG -arch=compute_90");
}

static void test_order(void)
{
    g_auto(Fixture) f = load("axes: {x: ['', Release, -G], y: ['', -DA, -DB]}\n"
                             "exclude: [{x: release}, {x: --device-debug, y: [-DA, -DB]}]\n"
                             "include: [{x: Release, y: -DB}, {y: -DA}]");
    assert_rows(&f, cb_space_all(f.space, NULL), "00 01 02 12 20");
    assert_rows(&f, cb_space_neighbours(f.space), "00 20 01 02");
}

static void test_no_axes(void)
{
    g_auto(Fixture) f = load("");
    g_autoptr(CbRows) all = cb_space_all(f.space, NULL);
    g_autoptr(CbRows) cover = cb_space_cover(f.space, NULL, NULL, NULL);
    g_assert_cmpuint(cb_rows_count(all), ==, 1);
    g_assert_cmpuint(cb_rows_count(cover), ==, 1);
}

static void test_limit(void)
{
    g_autoptr(GString) yaml = write_axes(7, 10);
    g_auto(Fixture) vast = load(yaml->str);
    g_autoptr(GError) error = NULL;
    g_assert_null(cb_space_all(vast.space, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    g_assert_nonnull(strstr(error->message, "--cover 2"));

    g_string_append(yaml, "exclude: [a0: &rest [1, 2, 3, 4, 5, 6, 7, 8, 9], a1: *rest]");
    g_auto(Fixture) trimmed = load(yaml->str);
    g_autoptr(CbRows) rows = cb_space_all(trimmed.space, NULL);
    g_assert_cmpuint(cb_rows_count(rows), ==, 100000);
}

static void test_probes(void)
{
    g_auto(Fixture) f = load("axes:\n"
                             "  debug: ['', -G, -G -dopt=on, -lineinfo]\n"
                             "  build: ['', Release]\n"
                             "  asserts: ['', -DNDEBUG]\n"
                             "  host: ['', -O1]\n"
                             "  libraries: [-la -lb, -lb -la]\n"
                             "exclude:\n"
                             "- {debug: -G, build: Release}\n"
                             "- {build: Release, asserts: -DNDEBUG}\n"
                             "- {debug: -lineinfo, host: ''}\n"
                             "- {debug: -G, libraries: -lb -la}\n"
                             "include: {debug: -lineinfo, asserts: -DNDEBUG}");
    static const struct {
        const char *flags;
        gboolean excluded;
    } rows[] = {
        { "-la -lb -G -O3 -DNDEBUG", TRUE }, { "-la -lb -G -O3 -DNDEBUG -DMORE", TRUE },
        { "-la -lb -G -O3", FALSE },         { "-la -lb -G -dopt=on -O3 -DNDEBUG", FALSE },
        { "-la -lb -O3 -DNDEBUG", FALSE },   { "-la -lb -lineinfo", TRUE },
        { "-la -lb -lineinfo -O1", FALSE },  { "-la -lb -lineinfo -DNDEBUG", FALSE },
        { "-la -lb -G -DMORE", FALSE },      { "-lb -la -G -DMORE", TRUE },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = g_strconcat("-DCASE ", rows[i].flags, NULL);
        g_autoptr(CbOptions) options = cb_options_parse(text, NULL, NULL);
        if (cb_space_excludes(f.space, options) != rows[i].excluded)
            g_error("wrong for %s", rows[i].flags);
    }
}

static gboolean has_pair(const CbRows *rows, const guint *row, guint a, guint b)
{
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        if (cb_rows_at(rows, i)[a] == row[a] && cb_rows_at(rows, i)[b] == row[b])
            return TRUE;
    }
    return FALSE;
}

static void assert_covers_all_pairs(guint n_axes, guint size, guint max_rows)
{
    g_autoptr(GString) yaml = write_axes(n_axes, size);
    g_auto(Fixture) f = load(yaml->str);
    g_autoptr(CbRows) rows = cb_space_cover(f.space, NULL, NULL, NULL);
    g_test_message("%u axes of %u: %u cells", n_axes, size, cb_rows_count(rows));
    g_assert_cmpuint(cb_rows_count(rows), <=, max_rows);
    g_autofree guint *row = g_new0(guint, n_axes);
    for (guint a = 0; a < n_axes; a++) {
        for (guint b = 0; b < a; b++) {
            for (guint i = 0; i < size * size; i++) {
                row[a] = i / size;
                row[b] = i % size;
                g_assert_true(has_pair(rows, row, a, b));
            }
        }
    }
}

static void test_cover_sizes(void)
{
    assert_covers_all_pairs(1, 5, 5);
    assert_covers_all_pairs(10, 4, 40);
    assert_covers_all_pairs(40, 2, 16);
    assert_covers_all_pairs(12, 10, 200);
}

/* Random rules, which often forbid a pair only between them, against the full sweep. */
static void test_random_rules(void)
{
    enum { N_AXES = 5, SIZE = 3 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (guint round = 0; round < 60; round++) {
        g_autoptr(GString) yaml = write_axes(N_AXES, SIZE);
        g_string_append(yaml, "exclude:\n");
        for (int n = g_rand_int_range(rand, 1, 16); n > 0; n--) {
            int a = g_rand_int_range(rand, 0, N_AXES);
            int b = (a + g_rand_int_range(rand, 1, N_AXES)) % N_AXES;
            int value_a = g_rand_int_range(rand, 1, SIZE),
                value_b = g_rand_int_range(rand, 0, SIZE);
            g_string_append_printf(yaml, "- {a%d: %d, a%d: %d}\n", a, value_a, b, value_b);
        }
        g_auto(Fixture) f = load(yaml->str);
        g_autoptr(CbRows) all = cb_space_all(f.space, NULL);
        g_autoptr(CbRows) cover = cb_space_cover(f.space, NULL, NULL, NULL);
        guint n_shared = 0;
        for (guint i = 0; i < cb_rows_count(all); i++) {
            const guint *row = cb_rows_at(all, i);
            for (guint pair = 0; pair < N_AXES * N_AXES; pair++)
                g_assert_true(has_pair(cover, row, pair / N_AXES, pair % N_AXES));
            if (n_shared < cb_rows_count(cover))
                n_shared += memcmp(row, cb_rows_at(cover, n_shared), N_AXES * sizeof *row) == 0;
        }
        g_assert_cmpuint(n_shared, ==, cb_rows_count(cover));
    }
}

static gboolean is_last_level(guint axis, guint value, G_GNUC_UNUSED void *data)
{
    return axis == 1 && value == 2;
}

static void test_cover_avoids(void)
{
    g_auto(Fixture) f =
        load("axes: {g: ['', -G], p: ['', -Xptxas -O2, -Xptxas -O1], x: ['', -DX]}");
    g_autoptr(CbRows) rows = cb_space_cover(f.space, is_last_level, NULL, NULL);
    guint n_conflicts = 0, sound_with_g = 0;
    for (guint i = 0; i < cb_rows_count(rows); i++) {
        const guint *row = cb_rows_at(rows, i);
        g_assert_cmpuint(row[1], !=, 2);
        n_conflicts += row[0] && row[1];
        sound_with_g += row[0] && !row[1];
    }
    g_assert_cmpuint(n_conflicts, ==, 1);
    g_assert_cmpuint(sound_with_g, ==, 2);
}

static void test_shards(void)
{
    g_auto(Fixture) f = load("axes: {p: ['', -Xptxas -O1, -Xptxas -O0], d: ['', -DA, -DB, -DC]}");
    g_autoptr(CbRows) rows = cb_space_all(f.space, NULL);
    for (guint count = 1; count <= 14; count++) {
        guint seen = 0;
        for (guint index = 1; index <= count; index++) {
            g_autoptr(GArray) share = cb_space_shard(f.space, rows, index, count, 3);
            g_assert_cmpuint(share->len - 12 / count, <=, 1);
            for (guint i = 0; i < share->len; i++) {
                guint position = g_array_index(share, guint, i);
                g_assert_false(seen & (1u << position));
                seen |= 1u << position;
                if (count == 4)
                    g_assert_cmpuint(cb_rows_at(rows, position)[1], ==, (index + 2) % 4);
            }
        }
        g_assert_cmphex(seen, ==, 0xFFF);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/space/layers-flags-case-and-axes", test_options);
    g_test_add_func("/space/lists-cells-in-matrix-order", test_order);
    g_test_add_func("/space/no-axes-are-one-cell", test_no_axes);
    g_test_add_func("/space/limits-cells-after-exclude", test_limit);
    g_test_add_func("/space/keeps-searches-out-of-excluded-combinations", test_probes);
    g_test_add_func("/space/cover/is-small", test_cover_sizes);
    g_test_add_func("/space/cover/has-just-the-allowed-pairs", test_random_rules);
    g_test_add_func("/space/cover/avoids-conflicts-and-values-left-out", test_cover_avoids);
    g_test_add_func("/space/shards-share-out-whole-stages", test_shards);
    return g_test_run();
}
