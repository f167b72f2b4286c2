#include "cudabisect/options/options.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/options/paths.h"

#include <string.h>

static char *folder; /* holds the files that rows name */

static CbOptions *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    CbOptions *options = cb_options_parse(text, folder, &error);
    g_assert_no_error(error);
    return options;
}

/* Takes `list`. */
static void assert_list(const char **list, const char *expected)
{
    g_autofree char *joined = g_strjoinv("|", (char **)list);
    g_assert_cmpstr(joined, ==, expected);
    g_free(list);
}

typedef struct {
    const char *name, *given, *expected;
} Row;

static const Row spellings[] = {
    { "nothing", " ", "" },
    { "long-names", "--relocatable-device-code true --use_fast_math", "-rdc=true|-use_fast_math" },
    { "joined", "-D X=1 --include-path=inc -l m -O 2 -U=Y", "-DX=1|-Iinc|-lm|-O2|-UY" },
    { "lists", "-DA,B -lm,rt", "-DA|-DB|-lm|-lrt" },
    { "escaped-comma", "'-DA=1\\,2' '-DB=\"1,2\"'", "-DA=1\\,2|-DB=\"1,2\"" },
    { "whole-names-first", "-lineinfo -lto -Ofc max", "-lineinfo|-dlto|-Ofc=max" },
    { "tool-commas", "-Xptxas=-O1,-v", "-Xptxas -O1|-Xptxas -v" },
    { "tool-spaces", "-Xcompiler '-O2 -fPIC'", "-Xcompiler -O2|-Xcompiler -fPIC" },
    { "ptxas-names", "--ptxas-options --opt-level,1,--def-load-cache=cg",
      "-Xptxas -O1|-Xptxas -dlcm=cg" },
    { "value-in-next-flag", "-Xptxas --opt-level -Xptxas 2", "-Xptxas -O2" },
    { "value-with-dash", "-Xcicc --Xopt,-opt-bisect-limit=9,-O1",
      "-Xcicc --Xopt,-opt-bisect-limit=9|-Xcicc -O1" },
    { "value-of-unknown", "-Xcompiler --param,n=1,-g", "-Xcompiler --param,n=1|-Xcompiler -g" },
    { "linker-is-whole", "-Xlinker -z -Xlinker now -Xlinker -s,-S",
      "-Xlinker -z,now|-Xlinker -s,-S" },
    { "gencode", "--generate-code='code=\"sm_90,compute_90\",arch=compute_90'",
      "-gencode arch=compute_90,code=[sm_90,compute_90]" },
    { "gencode-of-cmake", "-gencode=arch=compute_90,code=[sm_90]",
      "-gencode arch=compute_90,code=sm_90" },
    { "unknown", "--future=1 -march=native -Wl,-z,now", "--future=1|-march=native|-Wl,-z,now" },
    { "preset", "relwithdebinfo", "-O2|-g|-DNDEBUG|CMAKE_BUILD_TYPE:STRING=RelWithDebInfo" },
    { "assignments", "A_1='x y' nvcc=/opt/nvcc B=", "A_1=x y|nvcc=/opt/nvcc|B=" },
    { "variable-of-cmake", "CMAKE_BUILD_TYPE=Debug", "CMAKE_BUILD_TYPE=Debug" },
    { "file", "a.o", "a.o" },
    { "options-file", "-optf flags.rsp -g", "-DS=a b|-DT=\"x\"|-G|-g" },
    { "never-expanded", "'-DX=$(date)' -I$HOME", "-DX=$(date)|-I$HOME" },
    { "last-level", "-O1 -G -O2", "-G|-O2" },
    { "nvcc-chooses-the-level", "-O3 -Xcompiler -O1,-O0", "-O3|-Xcompiler -O0" },
    { "nvcc-chooses-the-macro", "-DX -Xcompiler -UX", "-DX|-Xcompiler -UX" },
    { "values-in-next-flags",
      "-Xcudafe --diag_suppress -Xcudafe 1 -Xcudafe=--diag_suppress -Xcudafe=2",
      "-Xcudafe --diag_suppress,1|-Xcudafe --diag_suppress,2" },
    { "tool-words-repeat", "-Xcicc --a=1,--a=2 -Xcompiler -x,-y,-x",
      "-Xcicc --a=1|-Xcicc --a=2|-Xcompiler -x|-Xcompiler -y|-Xcompiler -x" },
    { "last-macro", "-DX -DY -UX -DY=2", "-UX|-DY=2" },
    { "last-arch", "-arch=sm_80 -arch=sm_90", "-arch=sm_90" },
    { "targets-add-up", "-arch=compute_80 -code=sm_80 -code=sm_86",
      "-arch=compute_80|-code=sm_80|-code=sm_86" },
    { "libraries-repeat", "-la -lb -la", "-la|-lb|-la" },
    { "headers-repeat", "-include a -include a", "-include=a|-include=a" },
};

static void test_spelling(const void *data)
{
    const Row *row = data;
    g_autoptr(CbOptions) options = parse(row->given);
    assert_list(cb_options_texts(options), row->expected);
    for (guint i = 0; i < options->len; i++)
        g_assert_true(cb_option_from_text(cb_options_at(options, i)->text) == options->pdata[i]);
}

/* tests/cli/options.bats holds these against the real nvcc. */
static const Row escapes[] = {
    { "ordinary", "-G -DN=4 '-DS=\"a b\"' -Xptxas=-O1 X=1", "-G|-DN=4|-DS=\"a b\"|-Xptxas|-O1" },
    { "macro", "'-DX=$(a)`b`'", "-DX=\\\\$(a)\\\\`b\\\\`" },
    { "already-escaped", "'-DX=\\\\$a'", "-DX=\\\\$a" },
    { "path", "'-I$a`b'", "-I$a\\`b" },
    { "quote-in-path", "\"-Iit's\"", "-Xcompiler|-I,it\\\\'s" },
    { "host", "-Xcompiler '-fa;b'", "-Xcompiler|-fa\\\\;b" },
    { "linker", "-Xlinker '-rpath,$ORIGIN/a;b'", "-Xlinker|-rpath,$ORIGIN/a\\;b" },
    { "forwarded", "'-Wl,-rpath,$ORIGIN'", "-Wl,-rpath,\\$ORIGIN" },
};

static void test_escape(const void *data)
{
    const Row *row = data;
    g_autoptr(CbOptions) options = parse(row->given);
    assert_list(cb_options_words(options), row->expected);
}

static const Row refusals[] = {
    { "bare-word", "-G oops", "'oops' is not a flag" },
    { "misspelt-preset", "Relase", "did you mean 'Release'" },
    { "lost-dash", "O2", "did you mean '-O2'" },
    { "lower-case-variable", "seed=1", "upper-case NAME=value" },
    { "no-value", "-G -arch", "'-arch' needs a value" },
    { "flag-for-value", "-rdc -G", "'-rdc' needs a value" },
    { "one-word", "'-Xptxas -O1'", "is one word" },
    { "open-quote", "-DX='a", "quote is not closed" },
    { "output", "-o app", "'-o' tells nvcc what to make" },
    { "device-c", "-dc", "-rdc=true" },
    { "half-gencode", "-gencode arch=compute_90", "needs one arch= and a code=" },
    { "dash", "\u2013O2", "typographic dash" },
    { "second-dash", "-\u2013use_fast_math", "typographic dash" },
    { "dash-for-tool", "-Xptxas \u2212O1", "typographic dash" },
    { "line-break", "'-DX=a\nb'", "control character" },
    { "shell-in-value", "'-e=a;b'", "acts on the ';'" },
    { "shell-in-compiler", "'-ccbin=$(a)'", "acts on the '$'" },
    { "shell-in-file", "'$a.o'", "hands file names to a shell" },
    { "no-options-file", "-optf none.rsp", "cannot read the options file" },
    { "endless-options-file", "-optf loop.rsp", "name itself" },
};

static void test_refusal(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    g_assert_null(cb_options_parse(row->given, folder, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    if (!strstr(error->message, row->expected))
        g_assert_cmpstr(error->message, ==, row->expected);
}

static const Row anchors[] = {
    { "search-paths", "-Iinc -L/lib -lm", "-I@/inc|-L/lib|-lm" },
    { "files", "a.o -Xlinker a.o", "@/a.o|-Xlinker @/a.o" },
    { "programs", "-ccbin=g++ nvcc=bin/nvcc", "-ccbin=g++|nvcc=@/bin/nvcc" },
    { "headers", "-include=vector -include=a.o", "-include=vector|-include=@/a.o" },
    { "inside-a-tool", "-Xcompiler -Iinc", "-Xcompiler -I@/inc" },
};

static void test_anchor(const void *data)
{
    const Row *row = data;
    g_autoptr(CbOptions) options = parse(row->given);
    g_autoptr(CbOptions) anchored = cb_options_absolute(options, folder);
    g_auto(GStrv) around = g_strsplit(row->expected, "@", -1);
    g_autofree char *expected = g_strjoinv(folder, around);
    assert_list(cb_options_texts(anchored), expected);
}

static void test_layers(void)
{
    static const char *const rows[][3] = {
        { "-O3 -DX -std=c++17", "-Xcompiler -O1 -UX", "-std=c++17|-Xcompiler -O1|-UX" },
        { "-arch=compute_80 -code=sm_80", "-gencode arch=compute_90,code=sm_90",
          "-gencode arch=compute_90,code=sm_90" },
        { "-Xptxas -O3,-v -Xcicc -O3", "-Xptxas -O0", "-Xptxas -v|-Xcicc -O3|-Xptxas -O0" },
        { "-O3 -Xcompiler -O0,-DX -DX=2", "-Xcompiler -O1 -UX", "-Xcompiler -O1|-UX" },
        { "-maxrregcount=32", "-Xptxas -maxrregcount=64", "-Xptxas -maxrregcount=64" },
        { "-Xcicc --Xopt,-a=1", "-Xcicc --Xopt,-a=2", "-Xcicc --Xopt,-a=2" },
        { "-Ia -Ib", "-Ia", "-Ia|-Ib" },
        { "A=1 nvcc=a -la", "A=2 nvcc=b -la", "-la|A=2|nvcc=b|-la" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CbOptions) base = parse(rows[i][0]);
        g_autoptr(CbOptions) over = parse(rows[i][1]);
        g_autoptr(CbOptions) layered = cb_options_layer(base, over);
        assert_list(cb_options_texts(layered), rows[i][2]);
    }
}

static gboolean mean_the_same(const char *text_a, const char *text_b)
{
    g_autoptr(CbOptions) a = parse(text_a);
    g_autoptr(CbOptions) b = parse(text_b);
    g_autofree char *key_a = cb_options_key(a);
    g_autofree char *key_b = cb_options_key(b);
    return g_str_equal(key_a, key_b);
}

static void test_keys(void)
{
    g_assert_true(mean_the_same("-G -la -Ia -O2", "-O2 -Ia -la --device-debug"));
    g_assert_false(mean_the_same("-la -lb", "-lb -la"));
    g_assert_false(mean_the_same("-la -lb", "-la -lb -la"));
    g_assert_false(mean_the_same("-Ia -Ib", "-Ib -Ia"));
    g_assert_false(mean_the_same("-Xcompiler -fa,-fno-a", "-Xcompiler -fno-a,-fa"));
}

static void test_command(void)
{
    const char *words[] = { "-dc", "X=1.cu", "-O1", "-O2", "-o", "x.o", "-MT", "a b.o", NULL };
    g_autoptr(CbOptions) options = cb_options_parse_command(words, folder, NULL);
    assert_list(cb_options_texts(options), "-rdc=true|-c|./X=1.cu|-O1|-O2|-o=x.o|-MT=a b.o");
}

static void test_targets(void)
{
    static const struct {
        const char *flags;
        gboolean machine_code, jit;
    } rows[] = {
        { "", TRUE, TRUE },
        { "-arch=sm_native", TRUE, FALSE },
        { "-arch=compute_native", FALSE, TRUE },
        { "-arch=sm_80", TRUE, FALSE },
        { "-arch=sm_90", TRUE, FALSE },
        { "-arch=native", TRUE, FALSE },
        { "-arch=sm_86 CUDA_FORCE_PTX_JIT=1", TRUE, TRUE },
        { "-arch=sm_75 -code=compute_75", FALSE, TRUE },
        { "-gencode arch=compute_75,code=sm_75", TRUE, FALSE },
        { "-gencode arch=compute_75,code=[sm_75,compute_75]", TRUE, TRUE },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(CbOptions) typed = parse(rows[i].flags);
        g_autoptr(CbOptions) options = cb_options_resolve_native(typed, 86);
        g_assert_cmpint(cb_options_make_machine_code(options), ==, rows[i].machine_code);
        g_assert_cmpint(cb_options_need_jit(options, 86, 75), ==, rows[i].jit);
    }
}

static gboolean conflict(const char *text)
{
    g_autoptr(CbOptions) options = parse(text);
    return cb_options_conflict(options);
}

static void test_conflicts(void)
{
    g_assert_true(conflict("-G -Xptxas -O2"));
    g_assert_true(conflict("-Xcicc -O0 -G"));
    g_assert_true(conflict("-dlto -arch=compute_90"));
    g_assert_false(conflict("-G -Xptxas -O0"));
    g_assert_false(conflict("-G -dopt=on -Xptxas -O2"));
}

static void test_costs(void)
{
    static const char *const mildest_first[] = {
        "CUDA_MODULE_LOADING=EAGER",
        "-fmad=false",
        "-O1",
        "-Xptxas -O2",
        "-Xptxas -O1",
        "-Xptxas -O0",
        "-Xcicc -O1",
        "-Xcicc -O0",
        "-G",
        "nvcc=other",
    };
    for (gsize i = 1; i < G_N_ELEMENTS(mildest_first); i++)
        g_assert_cmpuint(cb_option_from_text(mildest_first[i - 1])->cost, <,
                         cb_option_from_text(mildest_first[i])->cost);
}

static void test_suggestions(void)
{
    g_assert_cmpstr(cb_option_suggest(cb_option_from_text("-use-fast-math")), ==, "-use_fast_math");
    g_assert_cmpstr(cb_option_suggest(cb_option_from_text("-linenifo")), ==, "-lineinfo");
    g_assert_cmpstr(cb_option_suggest(cb_option_from_text("--fmda=false")), ==, "--fmad");
    g_assert_null(cb_option_suggest(cb_option_from_text("-arch=sm_1")));
    g_assert_null(cb_option_suggest(cb_option_from_text("--nothing-like-any")));
}

static void test_catalogue(void)
{
    for (const CbCatalogueEntry *entry = cb_catalogue; entry->name; entry++) {
        for (const char *const *value = entry->values; *value; value++) {
            g_autoptr(CbOptions) options = parse(*value);
            g_assert_cmpuint(options->len, >, 0);
            g_assert_nonnull(cb_options_at(options, 0)->setting);
        }
    }
}

/* Whatever is accepted reads back as itself, from its text and from the words that nvcc gets. */
static void test_random_values(void)
{
    static const char *const flags[] = { "-D", "-I", "-Xcompiler", "-Xptxas", "-Xlinker" };
    static const char alphabet[] = "ab-=, \"'\\$`;(";
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (guint round = 0; round < 20000; round++) {
        char value[8] = "x";
        for (gsize i = 1; i < sizeof value - 1; i++)
            value[i] = alphabet[g_rand_int_range(rand, 0, sizeof alphabet - 1)];
        const char *words[] = { flags[round % G_N_ELEMENTS(flags)], value, NULL };
        g_autoptr(CbOptions) options = cb_options_parse_command(words, folder, NULL);
        for (guint i = 0; options && i < options->len; i++) {
            const CbOption *option = cb_options_at(options, i);
            g_assert_cmpstr(cb_option_from_text(option->text)->value, ==, option->value);
            g_autoptr(CbOptions) again = cb_options_parse_command(option->words, folder, NULL);
            g_assert_nonnull(again);
            if (g_str_equal(cb_options_at(again, 0)->name, option->name))
                assert_list(cb_options_texts(again), option->text);
        }
    }
}

static void write_file(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void add_rows(const char *group, const Row *rows, gsize n, GTestDataFunc test)
{
    for (gsize i = 0; i < n; i++) {
        g_autofree char *path = g_strdup_printf("/options/%s/%s", group, rows[i].name);
        g_test_add_data_func(path, &rows[i], test);
    }
}

static void test_paths_in_options_files(void)
{
    write_file("nvcc.rsp", "-I/o'brien -I/usr\n");
    write_file("gcc.rsp", "'-I/a b'\n");
    g_autoptr(CbPaths) paths = cb_paths_new();
    cb_paths_add_words(paths, CB_WORDS("-optf", "nvcc.rsp", "-Xcompiler", "@gcc.rsp"), folder);
    g_autofree char *found =
        g_strjoinv("|", (char **)cb_words_view(paths->of[CB_PATH_INCLUDE_DIR]));
    g_assert_cmpstr(found, ==, "/o'brien|/usr|/a b");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("options-XXXXXX", NULL);
    write_file("a.o", "");
    write_file("$a.o", "");
    write_file("flags.rsp", "-DS=\"a b\" -DT=\\\\\\\"x\\\\\\\"\r\n-G\n");
    write_file("loop.rsp", "-optf loop.rsp");

    add_rows("spells", spellings, G_N_ELEMENTS(spellings), test_spelling);
    add_rows("escapes", escapes, G_N_ELEMENTS(escapes), test_escape);
    add_rows("refuses", refusals, G_N_ELEMENTS(refusals), test_refusal);
    add_rows("anchors", anchors, G_N_ELEMENTS(anchors), test_anchor);
    g_test_add_func("/options/later-replaces-earlier", test_layers);
    g_test_add_func("/options/order-counts-where-it-does-for-nvcc", test_keys);
    g_test_add_func("/options/a-command-loses-nothing", test_command);
    g_test_add_func("/options/paths-in-options-files", test_paths_in_options_files);
    g_test_add_func("/options/targets", test_targets);
    g_test_add_func("/options/conflicts", test_conflicts);
    g_test_add_func("/options/costs", test_costs);
    g_test_add_func("/options/suggestions", test_suggestions);
    g_test_add_func("/options/catalogue", test_catalogue);
    g_test_add_func("/options/random-values-read-back", test_random_values);
    int status = g_test_run();
    cb_folder_remove(folder);
    g_free(folder);
    return status;
}
