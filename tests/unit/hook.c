#include "cudabisect/base/error.h"
#include "cudabisect/capture/libraries.h"
#include "hooked.h"

#define WATCH .setup.action = CB_HOOK_WATCH, .setup.bodies =
#define REPLACE .setup.action = CB_HOOK_REPLACE, .setup.bodies =
#define COMPARE .setup.action = CB_HOOK_COMPARE, .setup.bodies =
#define COMPARE_ALL .setup.limits.compares_all = true, COMPARE
#define WAYS .setup.ways =

/* With no words in its body, `step` gives "80 0". Each launch adds 100 if it is `wrong`. */
typedef struct {
    const char *path;
    const char *output;
    const char *step; /* what the report says of it, as describe() puts that */
    CbObstacle obstacle;
    Setup setup;
} Case;

static const Case cases[] = {
    { "/watch/linked", "80 0", "10 launches", WATCH{ "" } },
    { "/watch/dlsym", "80 0", "10 launches", WATCH{ "" }, WAYS "dlsym" },
    { "/watch/runtime", "80 0", "10 launches", WATCH{ "" }, WAYS "runtime library" },
    { "/watch/threads", "320 0", "40 launches", WATCH{ "" }, WAYS "threads" },
    { "/watch/refusal", "0 0", "10 launches; LAUNCH_OUT_OF_RESOURCES for 1024 of 640 threads",
      WATCH{ "refused" }, WAYS "library" },

    { "/replace/kernel", "80 0", "10 launches, 10 replaced", REPLACE{ "wrong", "" } },
    { "/replace/runtime", "80 0", "10 launches, 10 replaced", REPLACE{ "wrong", "" },
      WAYS "runtime library packed" },
    { "/replace/constant", "10080 0", "10 launches, 10 replaced",
      REPLACE{ "bias; wrong", "bias" } },
    { "/replace/variable", "320 80", "40 launches, 40 replaced", REPLACE{ "total", "total; twice" },
      WAYS "threads" },
    { "/replace/variable-written-by-pointer", "80 10", "10 launches, 10 replaced",
      REPLACE{ "total", "" }, WAYS "aliased" },
    { "/replace/captured", "80 0", "10 launches, 10 replaced", REPLACE{ "wrong", "" },
      WAYS "captured" },
    { "/replace/captured-with-variable", "80 10", "10 launches", CB_OBSTACLE_GRAPH,
      REPLACE{ "total", "total; twice" }, WAYS "captured" },
    { "/replace/texture", "80 0", "10 launches, 10 replaced", REPLACE{ "tex.1d; wrong", "" } },
    { "/replace/function-pointer", "1080 0", "10 launches", CB_OBSTACLE_FUNCTION_POINTERS,
      REPLACE{ ".callprototype; wrong", "" } },
    { "/replace/other-arguments", "1080 0", "10 launches", CB_OBSTACLE_MISMATCH,
      REPLACE{ "wrong", "fewer" } },
    { "/replace/refusal", "0 0",
      "10 launches, 10 replaced; LAUNCH_OUT_OF_RESOURCES for 1024 of 640 threads",
      REPLACE{ "", "refused" } },

    { "/compare/same", "10080 10", "10 launches, 4 compared",
      COMPARE{ "total; bias", "bias; total" } },
    { "/compare/differs", "1080 0",
      "10 launches, 1 compared; differs at 1, argument 2+24: 1, not 101; recorded",
      COMPARE{ "wrong", "" } },
    { "/compare/runtime", "1080 0",
      "10 launches, 1 compared; differs at 1, argument 2+24: 1, not 101; recorded",
      COMPARE{ "wrong", "" }, WAYS "runtime library packed pool" },
    { "/compare/variable", "80 20",
      "10 launches, 1 compared; differs at 1, total+0: 1, not 2; recorded",
      COMPARE{ "total; twice", "total" } },
    { "/compare/stored-pointers", "1080 0",
      "10 launches, 1 compared; differs at 1, +24: 1, not 101; recorded",
      COMPARE{ "indirect; wrong", "indirect" }, WAYS "indirect" },
    { "/compare/across-mappings", "1080 0",
      "10 launches, 1 compared; differs at 1, +8: 1, not 101; recorded", COMPARE{ "wrong", "" },
      WAYS "mapped" },
    { "/compare/threads", "320 40", "40 launches, 40 compared",
      COMPARE_ALL{ "total", "total; ret" }, WAYS "threads" },
    { "/compare/early-launches-only", "180 0", "10 launches, 4 compared",
      COMPARE{ "late; wrong", "" } },
    { "/compare/all-launches", "180 0",
      "10 launches, 6 compared; differs at 6, argument 2+24: 6, not 106; recorded",
      COMPARE_ALL{ "late; wrong", "" } },
    { "/compare/chosen-launch", "80 0", "10 launches, 1 compared; same at 7; recorded",
      COMPARE{ "", "ret" }, .setup.launch = 7 },
    { "/compare/rounding", "90 0",
      "10 launches, 4 compared; rounding at 1, argument 2+8: 1, not 2; recorded",
      COMPARE{ "fused", "", "", "" } },
    { "/compare/greatest-drift", "85 0",
      "10 launches, 4 compared; rounding at 4, argument 2+8: 5, not 9; recorded",
      COMPARE{ "drifts", "", "", "" },
      .setup.limits = { .measures_drift = true, .budget_s = 100 } },
    { "/compare/drift-of-first-launch", "95 0",
      "10 launches, 4 compared; rounding at 2, argument 2+8: 3, not 5; recorded",
      COMPARE{ "fused; drifts", "", "", "" },
      .setup.limits = { .measures_drift = true, .budget_s = 100 } },
    { "/compare/behind-rounding", "180 0",
      "10 launches, 6 compared; differs unfused at 6, argument 2+24: 6, not 106; recorded",
      COMPARE_ALL{ "late; wrong", "fused", "late; wrong", "" } },
    { "/compare/varies", "165 0",
      "10 launches, 1 compared; varies at 1, argument 2+16: 1, not 2; recorded",
      COMPARE{ "varies", "" } },
    { "/compare/both-vary", "205 0",
      "10 launches, 1 compared; both vary at 1, argument 2+16: 2, not 3; recorded",
      COMPARE{ "varies", "varies; ret" } },
    { "/compare/with-itself", "205 0",
      "10 launches, 1 compared; varies at 1, argument 2+16: 2, not 3; recorded",
      COMPARE{ "varies" } },
    { "/compare/refused", "0 0",
      "10 launches, 1 compared; refused at 1; recorded; LAUNCH_OUT_OF_RESOURCES for 1024 of 640 "
      "threads",
      COMPARE{ "refused", "" } },
    { "/compare/faults", "failed",
      "10 launches, 1 compared; faults at 1; recorded; ILLEGAL_ADDRESS", COMPARE{ "faults", "" } },
    { "/compare/faults-late", "failed", "10 launches, 6 compared; faults at 6; ILLEGAL_ADDRESS",
      COMPARE_ALL{ "late; faults", "" } },
    { "/compare/faults-when-chosen", "failed",
      "10 launches, 1 compared; faults at 6; recorded; ILLEGAL_ADDRESS",
      COMPARE{ "late; faults", "" }, .setup.launch = 6 },
    { "/compare/hangs", "timeout", "1 launches; does not end at 1; recorded",
      COMPARE{ "hangs", "" } },

    { "/obstacle/other-is-refused", "80 0", "10 launches", CB_OBSTACLE_OTHER_FAILS,
      COMPARE{ "", "refused" } },
    { "/obstacle/other-faults", "failed", "10 launches; ILLEGAL_ADDRESS", CB_OBSTACLE_OTHER_FAILS,
      COMPARE{ "", "faults" } },
    { "/obstacle/other-hangs", "timeout", "1 launches", CB_OBSTACLE_OTHER_FAILS,
      COMPARE{ "", "hangs" } },
    { "/obstacle/host", "1080 0", "10 launches", CB_OBSTACLE_HOST_MEMORY,
      COMPARE{ "indirect; wrong", "indirect" }, WAYS "host indirect" },
    { "/obstacle/managed", "1080 0", "10 launches", CB_OBSTACLE_MANAGED_MEMORY,
      COMPARE{ "wrong", "" }, WAYS "managed" },
    { "/obstacle/graph", "1080 0", "10 launches", CB_OBSTACLE_GRAPH, COMPARE{ "wrong", "" },
      WAYS "captured" },
    { "/obstacle/size", "1080 0", "10 launches", CB_OBSTACLE_SIZE, COMPARE{ "wrong", "" },
      .setup.limits.max_bytes = 300 },
    { "/obstacle/budget", "180 0", "10 launches, 1 compared", CB_OBSTACLE_BUDGET,
      COMPARE_ALL{ "late; wrong", "" }, .setup.limits.budget_s = 1e-12 },
    { "/obstacle/peers", "1080 0", "10 launches", CB_OBSTACLE_PEERS,
      COMPARE{ "multimem.st; wrong", "" } },
};

static void describe_launch(GString *text, const CbComparedLaunch *launch)
{
    static const char *const verdicts[] = { "same",    "rounding", "both vary", "varies",
                                            "differs", "refused",  "faults",    "does not end" };
    const CbDifference *first = &launch->difference;
    g_string_append_printf(text, "; %s%s at %u", verdicts[launch->verdict],
                           launch->is_unfused ? " unfused" : "", (guint)launch->number);
    g_assert_cmpuint(launch->shape.grid[0], ==, 2);
    g_assert_cmpuint(launch->shape.block[0], ==, 1024);
    if (first->bytes) {
        g_string_append(text, ", ");
        if (first->argument >= 0)
            g_string_append_printf(text, "argument %d", first->argument);
        g_string_append_printf(text, "%s+%u: %u, not %u", first->variable, (guint)first->offset,
                               first->passing, first->failing);
    }
    g_string_append(text, *launch->recording ? "; recorded" : "");
}

static char *describe(const CbHookEntry *kernel)
{
    const CbRefusedLaunch *refusal = &kernel->refusal;
    const gsize prefix = strlen("CUDA_ERROR_");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u launches", (guint)kernel->launches);
    if (kernel->replaced)
        g_string_append_printf(text, ", %u replaced", (guint)kernel->replaced);
    if (kernel->compared)
        g_string_append_printf(text, ", %u compared", (guint)kernel->compared);
    if (kernel->launch.number)
        describe_launch(text, &kernel->launch);
    if (*refusal->error)
        g_string_append_printf(text, "; %s for %u of %d threads", refusal->error + prefix,
                               refusal->threads, refusal->max_threads);
    if (*kernel->fault)
        g_string_append_printf(text, "; %s", kernel->fault + prefix);
    return g_string_free(text, FALSE);
}

static void test_case(const void *row)
{
    const Case *c = row;
    const char *output;
    g_autoptr(CbHookReport) report = run_setup(&c->setup, &output);
    const CbHookEntry *step = find_kernel(report, "step");
    g_autofree char *described = describe(step);
    g_assert_cmpstr(described, ==, c->step);
    g_assert_cmpstr(cb_obstacle_describe(step->obstacle), ==, cb_obstacle_describe(c->obstacle));
    g_assert_cmpstr(output, ==, c->output);
    g_assert_cmpint(find_kernel(report, "bystander")->launch.verdict, ==, CB_LAUNCH_SAME);
    g_assert_true(!step->launch.verdict || report->kernels->pdata[0] == step);
}

static void test_children(void)
{
    const char *output, *text = module_text("wrong");
    g_autoptr(CbHookPlan) plan = cb_hook_plan_new(&(CbHookLimits){ .keeps_images = true });
    CbCommand command = {
        .argv = CB_WORDS(
            "sh", "-c",
            "launcher \"$0\" '' & launcher \"$0\" library; wait; launcher junk '' || true", text)
    };
    g_autoptr(CbHookReport) report = run_command(plan, command, &output);
    const CbHookEntry *step = find_kernel(report, "step");
    g_assert_cmpuint(step->launches, ==, 20);
    g_assert_cmpuint(report->modules->len, ==, 2);
    CB_FOR_EACH (const CbHookEntry, module, report->modules) {
        gboolean is_junk = module->module != step->module;
        g_autofree char *path = cb_hook_image(report, module->module), *image = NULL;
        g_assert_true(g_file_get_contents(path, &image, NULL, NULL));
        g_assert_cmpstr(image, ==, is_junk ? "junk" : text);
        g_assert_cmpuint(module->launches, ==, is_junk ? 0 : 40);
        g_assert_cmpint(*module->refusal.error != '\0', ==, is_junk);
    }
}

/* Three ranks run in turn, the last first. Returns the one whose launch has the only recording. */
static guint find_recorded_rank(const Setup *setup)
{
    const char *output;
    g_autoptr(CbHookPlan) plan = make_plan(setup);
    CbCommand command = { .argv = CB_WORDS(
                              "sh", "-c", "for r in 2 1 0; do PMI_RANK=$r launcher \"$0\" ''; done",
                              module_text("wrong")) };
    g_autoptr(CbHookReport) report = run_command(plan, command, &output);
    const CbHookEntry *step = find_kernel(report, "step");
    g_autoptr(CbWords) recordings = cb_folder_list(report->folder, "launch-*", NULL);
    g_autofree char *recording = cb_hook_recording(report, step);
    g_assert_cmpuint(recordings->len, ==, 1);
    g_assert_cmpstr(recordings->pdata[0], ==, recording);
    return step->launch.rank_from_1 - 1;
}

static void test_ranks(void)
{
    Setup setup = { CB_HOOK_COMPARE, .bodies = { "wrong", "" } };
    g_assert_cmpuint(find_recorded_rank(&setup), ==, 0);
    setup.limits.only_rank = 1 + 1;
    g_assert_cmpuint(find_recorded_rank(&setup), ==, 1);
}

static void test_rank_that_hangs(void)
{
    const char *output;
    g_autoptr(CbHookPlan) plan = make_plan(&(Setup){ CB_HOOK_COMPARE, .bodies = { "hangs", "" } });
    CbCommand command = { CB_WORDS("launcher", module_text("hangs"), ""),
                          .env = CB_WORDS("PMIX_RANK=2"), .timeout_s = 2 };
    g_autoptr(CbHookReport) report = run_command(plan, command, &output);
    const CbComparedLaunch *launch = &find_kernel(report, "step")->launch;
    g_assert_cmpint(launch->verdict, ==, CB_LAUNCH_DOES_NOT_END);
    g_assert_cmpuint(launch->rank_from_1, ==, 2 + 1);
}

/* Each of them has a dlsym() of its own. */
static void test_beside_other_libraries(void)
{
    g_autofree char *first = cb_library_preload(CB_LIBRARY_PRELOAD, NULL, NULL);
    g_autofree char *second = cb_library_preload(CB_LIBRARY_NVRTC, CB_WORDS(first), NULL);
    g_autofree char *hook = cb_library_preload(CB_LIBRARY_HOOK, NULL, NULL);
    g_autofree char *hook_first = cb_library_preload(CB_LIBRARY_PRELOAD, CB_WORDS(hook), NULL);
    g_autoptr(CbHookPlan) plan = make_plan(&(Setup){ CB_HOOK_REPLACE, .bodies = { "wrong", "" } });
    for (const char *const *preload = CB_WORDS(second, hook_first); *preload; preload++) {
        const char *output;
        CbCommand command = { CB_WORDS(
                                  "env", "-i", "sh", "-c",
                                  "exec env LD_LIBRARY_PATH=\"$0\" \"$0/launcher\" \"$1\" runtime",
                                  cb_shutdown_scratch(), module_text("wrong")),
                              .env = CB_WORDS(*preload) };
        g_autoptr(CbHookReport) report = run_command(plan, command, &output);
        g_assert_cmpstr(output, ==, "80 0");
    }
}

static void test_damaged_report(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "run", NULL);
    g_autofree char *path = g_build_filename(folder, "report-1", NULL);
    g_autofree char *junk = g_strnfill(2 * sizeof(CbHookEntry), 'x');
    g_assert_true(g_file_set_contents(path, junk, -1, NULL));
    g_assert_null(cb_hook_read(folder, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_SYSTEM);
}

static void test_keys(void)
{
    static const Setup setups[] = {
        { CB_HOOK_REPLACE, .bodies = { "wrong", "" } },
        { CB_HOOK_REPLACE, .bodies = { "wrong", "ret" } },
        { CB_HOOK_COMPARE, .bodies = { "wrong", "" } },
        { CB_HOOK_COMPARE, { "wrong", "" }, .launch = 2 },
        { CB_HOOK_COMPARE, { "wrong", "" }, .limits.compares_all = true },
    };
    for (guint i = 0; i < G_N_ELEMENTS(setups); i++) {
        for (guint j = 0; j <= i; j++) {
            g_autoptr(CbHookPlan) a = make_plan(&setups[i]), b = make_plan(&setups[j]);
            g_autofree char *key_a = cb_hook_plan_key(a), *key_b = cb_hook_plan_key(b);
            g_assert_cmpint(g_str_equal(key_a, key_b), ==, i == j);
        }
    }
}

static void test_key_has_no_budget(void)
{
    g_autoptr(CbHookPlan) a = cb_hook_plan_new(&(CbHookLimits){ .budget_s = 7 });
    g_autoptr(CbHookPlan) b = cb_hook_plan_new(&(CbHookLimits){ .budget_s = 8 });
    g_autofree char *key_a = cb_hook_plan_key(a), *key_b = cb_hook_plan_key(b);
    g_assert_cmpstr(key_a, ==, key_b);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    set_up_stand_ins();
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], test_case);
    g_test_add_func("/watch/children-and-images", test_children);
    g_test_add_func("/replace/beside-other-libraries", test_beside_other_libraries);
    g_test_add_func("/report/damaged", test_damaged_report);
    g_test_add_func("/compare/ranks-leave-one-recording", test_ranks);
    g_test_add_func("/compare/a-rank-that-hangs", test_rank_that_hangs);
    g_test_add_func("/plan/keys", test_keys);
    g_test_add_func("/plan/the-key-has-no-budget", test_key_has_no_budget);
    int status = g_test_run();
    cb_shutdown_finish();
    return status;
}
