#include "cudabisect/nvcc/dryrun.h"

#include "../../src/nvcc/graph.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/words.h"

#include <string.h>

#define NAME(number, name) "tmpxft_00001234_00000000-" #number "_" name
#define PATH(number, name) "\"/my tmp/" NAME(number, name) "\""
#define COMPILE_WITH(flags) "#$ gcc -c " flags " x.cpp -o x.o\n"

/* clang-format off */
static const char cuda_object[] =
    "nvcc warning : one\n"
    "#$ CICC_PATH=/first\n"
    "#$ CICC_PATH=/it's $here\n"
    "#$ gcc -E -DS=\"\\\"a b\\\"\" x.cu -o " PATH(5, "x.cpp4.ii") " \n"
    "#$ -- Filter Dependencies -- > a b/x.d\n"
    "#$ cudafe++ --gen_c_file_name " PATH(6, "x.cpp") " --stub_file_name " NAME(6, "x.stub.c")
        " --module_id_file_name " PATH(4, "x.module_id") " " PATH(5, "x.cpp4.ii") "\n"
    "#$ \"$CICC_PATH/cicc\" --include_file_name " NAME(3, "x.fatbin.c")
        " --module_id_file_name " PATH(4, "x.module_id") " --stub_file_name " PATH(6, "x.stub.c")
        " " PATH(5, "x.cpp4.ii") " -o " PATH(6, "x.ptx") " --simt-only\n"
    "#$ fatbinary --image3=kind=ptx,file=" PATH(6, "x.ptx")
        " --embedded-fatbin=" PATH(3, "x.fatbin.c") "\n"
    "#$ rm /my tmp/" NAME(3, "x.fatbin") "\n"
    "#$ \"/opt/a b\"/g++ -c " PATH(6, "x.cpp") " -o \"out/x.o\"\n";
/* clang-format on */

static void assert_names(const GPtrArray *names, const char *expected)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(joined, "%s%s", i ? " " : "", (char *)names->pdata[i]);
    g_assert_cmpstr(joined->str, ==, expected);
}

static gboolean can_cache(const char *const *args, const CbDryrun *dryrun, GError **error)
{
    return cb_check_stages(args, dryrun, error) && cb_check_cacheable(args, dryrun, error);
}

static void test_stages(void)
{
    static const struct {
        CbNvccStageKind kind;
        const char *tool, *inputs, *outputs, *product;
    } expected[] = {
        { CB_NVCC_PREPROCESS, "gcc", "", "x.cpp4.ii", NULL },
        { CB_NVCC_CUDAFE, "cudafe++", "x.cpp4.ii", "x.cpp x.module_id", NULL },
        { CB_NVCC_CICC, "/it's $here/cicc", "x.module_id x.cpp4.ii", "x.stub.c x.ptx", NULL },
        { CB_NVCC_FATBINARY, "fatbinary", "x.ptx", "x.fatbin.c", NULL },
        { CB_NVCC_COMPILE, "/opt/a b/g++", "x.cpp x.stub.c x.fatbin.c", "", "out/x.o" },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(CbDryrun) dryrun = cb_dryrun_parse(cuda_object, "/my tmp", &error);
    g_assert_no_error(error);
    g_assert_cmpuint(dryrun->stages->len, ==, G_N_ELEMENTS(expected));
    for (guint i = 0; i < dryrun->stages->len; i++) {
        const CbNvccStage *stage = dryrun->stages->pdata[i];
        g_assert_cmpint(stage->kind, ==, expected[i].kind);
        g_assert_cmpstr(stage->argv[0], ==, expected[i].tool);
        assert_names(stage->inputs, expected[i].inputs);
        assert_names(stage->outputs, expected[i].outputs);
        g_assert_cmpstr(stage->product, ==, expected[i].product);
    }
    char **first = ((CbNvccStage *)dryrun->stages->pdata[0])->argv;
    g_assert_cmpstr(first[2], ==, "-DS=\"a b\"");
    g_assert_cmpstr(first[5], ==, CB_STAGE_DIR "x.cpp4.ii");
    g_assert_cmpstr(dryrun->warnings, ==, "nvcc warning : one\n");
    g_assert_cmpstr(dryrun->depfile, ==, "a b/x.d");
    g_assert_true(can_cache(CB_WORDS("x.cu"), dryrun, NULL));
}

static void test_equal_base_names(void)
{
    /* clang-format off */
    g_autoptr(CbDryrun) dryrun = cb_dryrun_parse(
        "#$ gcc -c a/x.c -o " PATH(1, "x.o") "\n"
        "#$ gcc -c b/x.c -o " PATH(2, "x.o") "\n"
        "#$ g++ -Wl,--start-group " PATH(1, "x.o") " " PATH(2, "x.o") " -o app\n", "/my tmp", NULL);
    /* clang-format on */
    assert_names(((CbNvccStage *)dryrun->stages->pdata[2])->inputs, "x.o 2_x.o");
}

typedef struct {
    const char *path, *text;
    const char *reason; /* a part of it; NULL if the cache can take the call */
} Row;

static const Row rows[] = {
    { "/dryrun/takes/usual-flags",
      COMPILE_WITH("-O2 -g -fPIC -Wall -march=native -std=c++17 -isystem inc -pthread"), NULL },
    { "/dryrun/takes/escaped-dollar", COMPILE_WITH("-DA=\\$b '-DB=$c;*'"), NULL },
    { "/dryrun/takes/paths-like-options", COMPILE_WITH("-I/my-plugin -Lx-Map -DX-Map"), NULL },
    { "/dryrun/takes/linker-options", COMPILE_WITH("-Xlinker -rpath -Xlinker ./lib 2.o"), NULL },
    { "/dryrun/refuses/nothing", "", "no stages" },
    { "/dryrun/refuses/expansion", COMPILE_WITH("\"-DA=$b\""), "not understood" },
    { "/dryrun/refuses/substitution", COMPILE_WITH("-DA=`b`"), "not understood" },
    { "/dryrun/refuses/redirection", COMPILE_WITH("2> log"), "not understood" },
    { "/dryrun/refuses/pattern", COMPILE_WITH("*.c"), "not understood" },
    { "/dryrun/refuses/open-quote", COMPILE_WITH("\"-DA"), "not understood" },
    { "/dryrun/refuses/line-break", "#$ A=b\nc\n" COMPILE_WITH(""), "not understood" },
    { "/dryrun/refuses/late-variable", COMPILE_WITH("") "#$ A=b\n", "not understood" },
    { "/dryrun/refuses/unknown-tool", COMPILE_WITH("") "#$ ar cr x.a x.o\n", "not understood" },
    { "/dryrun/refuses/removal", "#$ rm x.o\n" COMPILE_WITH(""), "not understood" },
    { "/dryrun/refuses/other-temporary", COMPILE_WITH("/var/" NAME(1, "x.h")), "not understood" },
    { "/dryrun/refuses/file-never-made",
      "#$ cudafe++ " NAME(1, "x.h") " " PATH(2, "x.c") "\n" COMPILE_WITH(PATH(2, "x.c")),
      "not understood" },
    { "/dryrun/refuses/response-file", COMPILE_WITH("@more"), "@more" },
    { "/dryrun/refuses/linker-response-file", COMPILE_WITH("-Wl,@more"), "-Wl,@more" },
    { "/dryrun/refuses/options-file", "#$ ptxas -optf more\n" COMPILE_WITH(""), "-optf" },
    { "/dryrun/refuses/second-output", COMPILE_WITH("--coverage"), "--coverage" },
    { "/dryrun/refuses/profile", COMPILE_WITH("-fprofile-use"), "-fprofile-use" },
    { "/dryrun/refuses/lto", COMPILE_WITH("-flto"), "-flto" },
    { "/dryrun/refuses/other-tools", COMPILE_WITH("-B/opt"), "-B/opt" },
    { "/dryrun/refuses/kept-files", "#$ gcc -E x.cu -o x.ii\n" COMPILE_WITH(""), "x.ii" },
    { "/dryrun/refuses/link-alone", "#$ g++ -Wl,--start-group x.o -o app\n", "no source" },
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(CbDryrun) dryrun = cb_dryrun_parse(row->text, "/my tmp", &error);
    if (dryrun)
        can_cache(CB_WORDS("x.cu"), dryrun, &error);
    if (!row->reason) {
        g_assert_no_error(error);
        return;
    }
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    g_assert_nonnull(strstr(error->message, row->reason));
}

static void test_arguments(void)
{
    g_autoptr(CbDryrun) dryrun = cb_dryrun_parse(cuda_object, "/my tmp", NULL);
    g_assert_true(can_cache(CB_WORDS("-Xptxas", "-v", "--ptxas-options", "-v"), dryrun, NULL));
    g_assert_true(cb_check_stages(CB_WORDS("-Xptxas=-dlcm=cg", "-v"), dryrun, NULL));
    g_assert_false(cb_check_cacheable(CB_WORDS("-Xptxas=-dlcm=cg", "-v"), dryrun, NULL));
    g_assert_false(cb_check_stages(CB_WORDS("x.cu", "--keep"), dryrun, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dryrun/connects-stages-by-their-files", test_stages);
    g_test_add_func("/dryrun/keeps-equal-base-names-apart", test_equal_base_names);
    g_test_add_func("/dryrun/refuses/nvcc-side-effects", test_arguments);
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].path, &rows[i], test_row);
    return g_test_run();
}
