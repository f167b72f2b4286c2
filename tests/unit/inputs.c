/* Which files a case is made of, and what a change to one means. */
#include "cudabisect/cases/inputs.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/matrix/matrix.h"

#include <string.h>
#include <unistd.h>

static char *folder;

static const char *const files[][2] = {
    { "a.cu", "" },
    { "lib/libl.a", "" },
    { "x.o", "" },
    { "x.lds", "" },
    { "outer.rsp", "-optf inner.rsp" },
    { "inner.rsp", "-isystem sys" },
    { "data.txt", "" },
    { ".config/settings", "" },
    { "m.py", "" },
    { "p/main.cu", "" },
    { "p/Makefile", "" },
    { "p/notes.txt", "" },
    { "p/.git/hook.sh", "" },
    { "p/build/CMakeCache.txt", "" },
    { "p/build/made.h", "" },
};

static void write_file(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *dir = g_path_get_dirname(path);
    g_assert_true(cb_folder_make(dir, NULL) && g_file_set_contents(path, text, -1, NULL));
}

static CbMatrix *parse(const char *yaml)
{
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        write_file(files[i][0], files[i][1]);
    g_autoptr(GError) error = NULL;
    CbMatrix *matrix = cb_matrix_parse("m.yaml", folder, yaml, strlen(yaml), &error);
    g_assert_no_error(error);
    return matrix;
}

static CbInputs *new_inputs(const CbMatrix *matrix)
{
    g_autoptr(CbOptions) options = cb_matrix_possible_options(matrix, matrix->cases->pdata[0]);
    return cb_inputs_new(matrix->cases->pdata[0], options, "out");
}

typedef struct {
    const char *name, *yaml, *expected;
} Row;

#define FLAGS(text) "cases: a.cu\nflags: " text

static const Row rows[] = {
    { "source", FLAGS("-lineinfo -Llib -ll"), "a.cu" },
    { "object", FLAGS("x.o"), "a.cu x.o" },
    { "object-on-axis", "cases: a.cu\naxes: {x: ['', x.o]}", "a.cu x.o" },
    { "linker-archive", FLAGS("-Xlinker --whole-archive,lib/libl.a"), "a.cu lib/libl.a" },
    { "linker-script", FLAGS("-Xlinker -T,x.lds,-Map,data.txt"), "a.cu x.lds" },
    { "options-files", FLAGS("-optf outer.rsp"), "a.cu inner.rsp outer.rsp" },
    { "script", "cases: {script: cat data.txt}", "" },
    { "project", "cases: {build: make, dir: p}", "Makefile main.cu" },
};

static void test_named_files(const void *data)
{
    const Row *row = data;
    g_autoptr(CbMatrix) matrix = parse(row->yaml);
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    g_autoptr(GHashTable) digests = cb_inputs_digests(inputs);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(digests), (GCompareFunc)strcmp);
    g_autoptr(GString) found = g_string_new(NULL);
    for (const GList *name = names; name; name = name->next)
        g_string_append_printf(found, "%s%s", found->len ? " " : "", (const char *)name->data);
    g_assert_cmpstr(found->str, ==, row->expected);
}

/* Tells `inputs` of a run, later than every file, that has read `name`; or of no run. */
static gboolean update(CbInputs *inputs, const char *name, GError **error)
{
    g_autofree char *named = g_build_filename(folder, name, NULL);
    g_autofree char *real = cb_path_real(NULL, named);
    CbFileUse file = { real, named, CB_USE_READ };
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_ptr_array_add(used, &file);
    CbFileRecord record = { .files = used, .started_us = G_MAXINT64 };
    return cb_inputs_update(inputs, &(CbBuild){ 0 }, name ? &record : NULL, error);
}

static void assert_stops_for(CbInputs *inputs, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(update(inputs, NULL, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
    g_assert_nonnull(strstr(error->message, name));
}

static void test_only_content_counts(void)
{
    g_autoptr(CbMatrix) matrix = parse(FLAGS("-Llib -ll"));
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    g_assert_true(update(inputs, "lib/libl.a", NULL));
    write_file("lib/libl.a", "");
    g_assert_true(update(inputs, NULL, NULL));
    write_file("lib/libl.a", "rebuilt");
    assert_stops_for(inputs, "libl.a");
}

static void test_link_to_another_file(void)
{
    g_autofree char *link = g_build_filename(folder, "libv.so", NULL);
    g_autoptr(CbMatrix) matrix = parse(FLAGS("-L. -lv"));
    g_assert_cmpint(symlink("inner.rsp", link), ==, 0);
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    g_assert_true(update(inputs, "libv.so", NULL));
    g_assert_true(unlink(link) == 0 && symlink("outer.rsp", link) == 0);
    assert_stops_for(inputs, "libv.so");
}

static void test_hidden_folder(void)
{
    g_autoptr(CbMatrix) matrix = parse("cases: a.cu");
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    g_assert_true(update(inputs, ".config/settings", NULL));
    write_file(".config/settings", "changed by another program");
    g_assert_true(update(inputs, NULL, NULL));
}

static void test_python_module(void)
{
    g_autoptr(CbMatrix) matrix = parse("cases: {command: python3 -m m}");
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    g_assert_true(update(inputs, "__pycache__/m.cpython-312.pyc", NULL));
    write_file("m.py", "edited");
    assert_stops_for(inputs, "m.py");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_true(cb_shutdown_prepare(NULL));
    folder = g_dir_make_tmp("inputs-XXXXXX", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/inputs/named/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_named_files);
    }
    g_test_add_func("/inputs/check/only-content-counts", test_only_content_counts);
    g_test_add_func("/inputs/check/link-to-another-file", test_link_to_another_file);
    g_test_add_func("/inputs/check/hidden-folder", test_hidden_folder);
    g_test_add_func("/inputs/check/python-module", test_python_module);
    int status = g_test_run();
    cb_folder_remove(folder);
    g_free(folder);
    cb_shutdown_finish();
    return status;
}
