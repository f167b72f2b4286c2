/* Carries out build plans with the real nvcc, on one tiny source. $NVCC names the toolkit. */
#include "cudabisect/model/plan.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/nvcc/unit.h"
#include "cudabisect/toolchain/toolkit.h"

#include <stdio.h>
#include <string.h>

/* Each is a kernel's name, which an object holds as text. Only the first is in the source. */
#define OLD_NAME "first_kernel"
#define NEW_NAME "other_kernel"

static const CbToolkit *toolkit;
static CbCompiler *compiler;

static char *path_of(const char *name)
{
    return g_build_filename(cb_shutdown_scratch(), name, NULL);
}

static char *write_file(const char *name, const char *text)
{
    char *path = path_of(name);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static CbBuildPlan *new_keeping_plan(void)
{
    CbBuildPlan *plan = cb_plan_new();
    plan->keep_dir = cb_folder_make_unique(cb_shutdown_scratch(), "units", NULL);
    return plan;
}

/* Compiles x.cu to x.o, as the unit "x". `extra` is one more argument, or NULL. */
static CbProcessResult *compile(const CbBuildPlan *plan, gboolean cached, const char *extra,
                                GError **error)
{
    g_autofree char *scratch = cb_folder_make_unique(cb_shutdown_scratch(), "call", NULL);
    CbNvccCall call = {
        .nvcc = toolkit->nvcc,
        .args = CB_WORDS("-c", "x.cu", "-o", "x.o", "--no-compress", extra),
        .dir = cb_shutdown_scratch(),
        .scratch = scratch,
        .plain = !cached,
        .plan = plan,
        .id = "x",
        .sources = CB_WORDS("x.cu"),
    };
    gboolean staged;
    CbProcessResult *result = cb_compiler_run(compiler, &call, &staged, error);
    g_assert_cmpint(staged, ==, cached && !extra);
    return result;
}

/* Returns the one unit that the build has recorded, in an array. */
static GPtrArray *compile_and_read(const CbBuildPlan *plan, gboolean cached, const char *extra,
                                   gboolean succeeds)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CbProcessResult) result = compile(plan, cached, extra, &error);
    g_assert_no_error(error);
    g_assert_cmpint(cb_process_succeeded(result), ==, succeeds);
    GPtrArray *units = cb_units_read(plan->keep_dir, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(units->len, ==, 1);
    return units;
}

static gboolean object_has(const char *text)
{
    g_autofree char *path = path_of("x.o");
    g_autoptr(GBytes) object = cb_bytes_load(path, NULL);
    gsize size;
    const void *data = g_bytes_get_data(object, &size);
    return memmem(data, size, text, strlen(text)) != NULL;
}

static void test_read_back(void)
{
    g_autoptr(CbBuildPlan) plan = new_keeping_plan();
    g_autoptr(GPtrArray) units = compile_and_read(plan, TRUE, NULL, TRUE);
    const CbUnit *unit = cb_units_find(units, "x");
    g_assert_null(cb_units_find(units, "y"));
    g_assert_cmpstr(unit->nvcc, ==, toolkit->nvcc);
    g_assert_cmpstr(unit->sources[0], ==, "x.cu");
    g_assert_cmpstr(unit->args[3], ==, "x.o");
    g_assert_cmpstr(unit->why_plain, ==, "");
    g_assert_null(unit->failed);

    g_autoptr(GPtrArray) names = cb_unit_files(unit, ".ptx", FALSE);
    g_assert_cmpuint(names->len, ==, 1);
    g_assert_cmpstr(names->pdata[0], ==, "x.ptx");
    g_autoptr(GBytes) ptx = cb_unit_read(unit, "x.ptx", NULL);
    g_assert_nonnull(strstr(g_bytes_get_data(ptx, NULL), ".entry " OLD_NAME));
}

static void test_replace(const void *cached)
{
    g_autoptr(CbBuildPlan) plan = new_keeping_plan();
    g_autoptr(GPtrArray) before = compile_and_read(plan, TRUE, NULL, TRUE);
    g_assert_false(object_has(NEW_NAME));

    g_autoptr(GBytes) ptx = cb_unit_read(before->pdata[0], "x.ptx", NULL);
    g_autofree char *edited = cb_word_replace(g_bytes_get_data(ptx, NULL), OLD_NAME, NEW_NAME);
    g_autofree char *path = write_file("edited.ptx", edited);
    cb_plan_replace(plan, "x", "x.ptx", path);
    g_autoptr(GPtrArray) after = compile_and_read(plan, GPOINTER_TO_INT(cached), NULL, TRUE);
    /* Only a cubin has this section, so ptxas was given the replacement. */
    g_assert_true(object_has(".text." NEW_NAME));
    g_assert_false(object_has(".text." OLD_NAME));
}

/* The names of the files that the unit has once its cubins are made again. */
static char *make_cubins(const CbUnit *unit, const char *flags, CbBuildPlan *plan, GBytes **cubin)
{
    g_autoptr(CbOptions) changes = flags ? cb_options_parse(flags, NULL, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(CbProcessResult) result =
        cb_unit_make_cubins(unit, compiler, changes, plan, 0, &error);
    g_assert_no_error(error);
    g_autoptr(GPtrArray) units = cb_units_read(plan->keep_dir, NULL);
    g_autoptr(GPtrArray) cubins = cb_unit_files(units->pdata[0], ".cubin", FALSE);
    g_assert_cmpint(cb_process_succeeded(result), ==, cubins->len);
    *cubin = cubins->len ? cb_unit_read(units->pdata[0], cubins->pdata[0], NULL) : NULL;
    g_autoptr(GPtrArray) names = cb_unit_files(units->pdata[0], "", FALSE);
    return g_strjoinv(" ", (char **)cb_words_view(names));
}

static void test_stops_at_cubin(void)
{
    g_autoptr(CbBuildPlan) whole = new_keeping_plan();
    g_autoptr(GPtrArray) units = compile_and_read(whole, TRUE, NULL, TRUE);
    const CbUnit *unit = units->pdata[0];
    g_autoptr(GPtrArray) cubins = cb_unit_files(unit, ".cubin", FALSE);
    g_autoptr(GBytes) original = cb_unit_read(unit, cubins->pdata[0], NULL);
    g_autofree char *object = path_of("x.o");
    g_assert_cmpint(remove(object), ==, 0);

    g_autoptr(CbBuildPlan) from_ptx = new_keeping_plan();
    g_autofree char *ptx = cb_unit_path(unit, "x.ptx");
    cb_plan_replace(from_ptx, "x", "x.ptx", ptx);
    g_autoptr(GBytes) same = NULL;
    g_autofree char *made = make_cubins(unit, NULL, from_ptx, &same);
    g_autofree char *expected = g_strconcat("x.ptx ", cubins->pdata[0], " x.fatbin.c", NULL);
    g_assert_cmpstr(made, ==, expected);
    g_assert_true(g_bytes_equal(same, original));

    g_autoptr(CbBuildPlan) from_source = new_keeping_plan();
    g_autoptr(GBytes) other = NULL;
    g_autofree char *with_options = make_cubins(unit, "-Xptxas -O0", from_source, &other);
    g_assert_true(g_str_has_suffix(with_options, ".cubin x.fatbin.c"));
    g_assert_false(g_bytes_equal(other, original));
    g_assert_false(g_file_test(object, G_FILE_TEST_EXISTS));

    g_autoptr(CbBuildPlan) broken = new_keeping_plan();
    g_autofree char *bad = write_file("bad.ptx", "not PTX\n");
    cb_plan_replace(broken, "x", "x.ptx", bad);
    g_autoptr(GBytes) none = NULL;
    g_free(make_cubins(unit, NULL, broken, &none));
    g_assert_null(none);
}

static void test_failed_stage(void)
{
    g_autoptr(CbBuildPlan) plan = new_keeping_plan();
    g_autofree char *path = write_file("bad.ptx", "not PTX\n");
    cb_plan_replace(plan, "x", "x.ptx", path);
    g_autoptr(GPtrArray) units = compile_and_read(plan, TRUE, NULL, FALSE);
    g_assert_cmpint(cb_units_find(units, "x")->failed->kind, ==, CB_NVCC_PTXAS);
}

static void test_not_by_stages(void)
{
    g_autoptr(CbBuildPlan) plan = new_keeping_plan();
    g_autoptr(GPtrArray) units = compile_and_read(plan, TRUE, "--dryrun", TRUE);
    const CbUnit *unit = cb_units_find(units, "x");
    g_assert_null(unit->dryrun);
    g_assert_nonnull(strstr(unit->why_plain, "--dryrun"));

    /* Plain nvcc would ignore a replacement, so that is an error. */
    cb_plan_replace(plan, "x", "x.ptx", "/dev/null");
    g_autoptr(GError) error = NULL;
    g_assert_null(compile(plan, TRUE, "--dryrun", &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
}

static CbBuildPlan *pack_and_unpack(const CbBuildPlan *plan)
{
    g_autoptr(GVariant) packed = g_variant_ref_sink(cb_plan_pack(plan));
    return cb_plan_unpack(packed);
}

static void test_pack(void)
{
    g_autoptr(CbOptions) options = cb_options_from_texts(CB_WORDS("-G"));
    g_autoptr(CbBuildPlan) plan = cb_plan_new_mix(CB_WORDS("a b.cu"), options);
    cb_plan_replace(plan, "x", "x.ptx", "/earlier");
    cb_plan_replace(plan, "x", "x.ptx", "/not \xff UTF-8");
    plan->keep_dir = g_strdup("/units");

    g_autoptr(CbBuildPlan) copy = pack_and_unpack(plan);
    g_assert_true(cb_plan_options_for(copy, "a b.cu", NULL)->pdata[0] == options->pdata[0]);
    g_assert_null(cb_plan_options_for(copy, "c.cu", NULL));
    g_assert_cmpstr(cb_plan_replacement(copy, "x", "x.ptx"), ==, "/not \xff UTF-8");
    g_assert_null(cb_plan_replacement(copy, "y", "x.ptx"));
    g_assert_cmpstr(copy->keep_dir, ==, "/units");

    g_autoptr(CbBuildPlan) empty = pack_and_unpack(NULL);
    g_assert_false(cb_plan_needs_stages(empty));
    g_assert_null(empty->sources);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_true(cb_shutdown_prepare(NULL));
    toolkit = cb_toolkit_get(g_getenv("NVCC"), &error);
    g_assert_no_error(error);
    g_autoptr(CbSlots) slots = cb_slots_new(2);
    g_autofree char *cache_dir = path_of("cache");
    compiler = cb_compiler_new(slots, cache_dir, NULL);
    g_free(write_file("x.cu", "extern \"C\" __global__ void " OLD_NAME "(int *v) { *v = 1; }\n"));

    g_test_add_func("/plan/survives-packing", test_pack);
    g_test_add_func("/plan/kept-units-can-be-read-back", test_read_back);
    g_test_add_data_func("/plan/replaces-ptx/cached", GINT_TO_POINTER(TRUE), test_replace);
    g_test_add_data_func("/plan/replaces-ptx/uncached", GINT_TO_POINTER(FALSE), test_replace);
    g_test_add_func("/plan/can-stop-at-the-cubin", test_stops_at_cubin);
    g_test_add_func("/plan/records-the-stage-that-failed", test_failed_stage);
    g_test_add_func("/plan/records-why-a-call-cannot-be-run-by-stages", test_not_by_stages);
    int status = g_test_run();
    cb_compiler_free(compiler);
    cb_shutdown_finish();
    return status;
}
