/* Which files a case is made of, and what a change to one means. */
#include "cudabisect/cases/inputs.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/matrix/matrix.h"

#include <string.h>
#include <unistd.h>

static char *folder;

static const char *const files[][2] = {
    { "a.cu", "#include <cfg.h>\n" },
    { "sys/cfg.h", "#include \"deep\"\n" },
    { "sys/deep", "" },
    { "sys/unused.h", "" },
    { "a,b/cfg.h", "#include_next <cfg.h>\n" },
    { "lib/libl.a", "" },
    { "lib/libs.so", "" },
    { "lib/libcuda.so", "" },
    { "x.o", "" },
    { "x.map", "" },
    { "x.lds", "" },
    { "outer.rsp", "-optf inner.rsp" },
    { "inner.rsp", "-isystem sys" },
    { "host.rsp", "-Llib -ll @host.rsp" },
    { "data.txt", "" },
    { "t.sh", "" },
    { "k.ptx", "" },
    { "p/main.cu", "#include <cfg.h>\n#include \"../shared.h\"\n" },
    { "shared.h", "" },
    { "macro.cu", "#define H \"shared.h\"\n#define OUT \"data.txt\"\n#include H\n" },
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
#define HEADERS "a.cu sys/cfg.h sys/deep"
#define LIBRARY "a.cu lib/libl.a"

static const Row rows[] = {
    { "no-search-path", FLAGS("-lineinfo -ll"), "a.cu" },
    { "include-path", FLAGS("-Isys"), HEADERS },
    { "isystem", FLAGS("-isystem none,sys"), HEADERS },
    { "host-include-path", FLAGS("-Xcompiler -Isys"), HEADERS },
    { "host-iquote", FLAGS("-Xcompiler -iquote,sys"), HEADERS },
    { "host-idirafter", FLAGS("-Xcompiler -idirafter -Xcompiler sys"), HEADERS },
    { "preprocessor", FLAGS("-Xcompiler '-Wp\\,-isystem\\,sys'"), HEADERS },
    { "forwarded", FLAGS("-forward-unknown-opts -idiraftersys"), HEADERS },
    { "every-match", FLAGS("-Isys '-Ia\\,b'"), "a,b/cfg.h " HEADERS },
    { "cpath", FLAGS("CPATH=none:sys"), HEADERS },
    { "appended-flags", FLAGS("NVCC_APPEND_FLAGS='-isystem sys'"), HEADERS },
    { "axis", "cases: a.cu\naxes: {x: ['', -isystem sys]}", HEADERS },
    { "pre-include", FLAGS("-Isys -include unused.h"), HEADERS " sys/unused.h" },
    { "header-in-macro", FLAGS("-DH='\"shared.h\"' -DOUT='\"data.txt\"'"), "a.cu shared.h" },
    { "header-in-define", "cases: macro.cu", "macro.cu shared.h" },
    { "library", FLAGS("-ll,s,cuda -Llib"), LIBRARY " lib/libs.so" },
    { "library-by-file-name", FLAGS("-Llib -l:libl.a"), LIBRARY },
    { "library-path", FLAGS("-ll LIBRARY_PATH=lib"), LIBRARY },
    { "library-on-axis", "cases: a.cu\nflags: -Llib\naxes: {x: ['', -ll]}", LIBRARY },
    { "linker-library", FLAGS("-Xlinker -L -Xlinker lib -Xlinker --library=l"), LIBRARY },
    { "linker-archive", FLAGS("-Xlinker --whole-archive,lib/libl.a"), LIBRARY },
    { "linker-through-host", FLAGS("-Xcompiler '-Wl\\,-Llib\\,-ll'"), LIBRARY },
    { "linker-script", FLAGS("-Xlinker -T,x.lds,-Map,x.map"), "a.cu x.lds" },
    { "object", FLAGS("x.o"), "a.cu x.o" },
    { "options-files", FLAGS("-optf outer.rsp"), "a.cu inner.rsp outer.rsp sys/cfg.h sys/deep" },
    { "host-options-file", FLAGS("-Xcompiler @host.rsp"), "a.cu host.rsp lib/libl.a" },
    { "argument", "cases: {sources: a.cu, args: data.txt}", "a.cu" },
    { "script", "cases: {script: 'sh t.sh a.cu -isystem sys; cat data.txt'}", HEADERS " t.sh" },
    { "project", "cases: {build: make, dir: p, flags: -isystem sys -Llib -ll}",
      "../lib/libl.a ../shared.h ../sys/cfg.h ../sys/deep main.cu" },
};

static void test_watched_files(const void *data)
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

static void test_inherited_variables(void)
{
    g_setenv("CPLUS_INCLUDE_PATH", "sys", TRUE);
    test_watched_files(&(Row){ .yaml = "cases: a.cu", .expected = HEADERS });
    g_unsetenv("CPLUS_INCLUDE_PATH");
}

static void assert_stops_for(CbInputs *inputs, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(cb_inputs_check(inputs, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
    g_assert_nonnull(strstr(error->message, name));
}

static void test_only_content_counts(void)
{
    g_autoptr(CbMatrix) matrix = parse(FLAGS("-Llib -ll"));
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    write_file("lib/libl.a", "");
    g_assert_true(cb_inputs_check(inputs, NULL));
    write_file("lib/libl.a", "rebuilt");
    assert_stops_for(inputs, "libl.a");
}

static void test_link_to_another_file(void)
{
    g_autofree char *link = g_build_filename(folder, "libv.so", NULL);
    g_autoptr(CbMatrix) matrix = parse(FLAGS("-L. -lv"));
    g_assert_cmpint(symlink("inner.rsp", link), ==, 0);
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    g_assert_true(unlink(link) == 0 && symlink("outer.rsp", link) == 0);
    assert_stops_for(inputs, "libv.so");
}

static void test_outputs_of_a_script(void)
{
    g_autoptr(CbMatrix) matrix =
        parse("cases: {script: ./t.sh k.ptx a.cu sys/cfg.h sys/unused.h -o shared.h}");
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    write_file("a.cu", "made by the first run");
    write_file("sys/unused.h", "");
    g_assert_true(cb_inputs_check_after_script(inputs, NULL));

    const char *const outputs[] = { "a.cu", "sys/unused.h", "k.ptx", "shared.h" };
    for (gsize i = 0; i < G_N_ELEMENTS(outputs); i++)
        write_file(outputs[i], "made by the second run");
    g_assert_true(cb_inputs_check_after_script(inputs, NULL));
    write_file("sys/cfg.h", "edited");
    assert_stops_for(inputs, "cfg.h");
}

static void test_script_itself(void)
{
    g_autoptr(CbMatrix) matrix = parse("cases: {script: sh t.sh}");
    g_autoptr(CbInputs) inputs = new_inputs(matrix);
    write_file("t.sh", "edited");
    assert_stops_for(inputs, "t.sh");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("inputs-XXXXXX", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/inputs/finds/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_watched_files);
    }
    g_test_add_func("/inputs/finds/inherited-variables", test_inherited_variables);
    g_test_add_func("/inputs/check/only-content-counts", test_only_content_counts);
    g_test_add_func("/inputs/check/link-to-another-file", test_link_to_another_file);
    g_test_add_func("/inputs/check/outputs-of-a-script", test_outputs_of_a_script);
    g_test_add_func("/inputs/check/script-itself", test_script_itself);
    int status = g_test_run();
    cb_folder_remove(folder);
    g_free(folder);
    return status;
}
