#include "../../src/explain/classify.h"

#define FLIPS(stage_) .flips = TRUE, .confirmed = TRUE, .has_stage = TRUE, .stage = (stage_)
#define IN_PTXAS FLIPS(CB_STAGE_PTXAS)
#define CLEARED .sanitizer = CB_NO, .numerics = CB_NO

typedef struct {
    const char *path, *signature;
    CbEvidence evidence;
    const char *class;
} ClassCase;

static const ClassCase cases[] = {
    { "/class/crash", "cicc crashed", { .build_fails = TRUE }, "compiler-crash" },
    { "/class/link-error", "link error", { .build_fails = TRUE }, "build" },
    { "/class/no-image", "cudaErrorNoKernelImageForDevice", { 0 }, "build" },
    { "/class/fault-with-no-flip", "exit 1", { .sanitizer = CB_YES }, "program" },
    { "/class/program-before-numerics",
      "exit 1",
      { IN_PTXAS, .sanitizer = CB_YES, .numerics = CB_YES },
      "program" },
    { "/class/numerics-before-compiler",
      "exit 1",
      { IN_PTXAS, .sanitizer = CB_NO, .numerics = CB_YES },
      "numerics" },
    { "/class/numerics-needs-no-sanitizer",
      "exit 1",
      { IN_PTXAS, .numerics = CB_YES },
      "numerics" },
    { "/class/ptxas", "exit 1", { IN_PTXAS, CLEARED }, "compiler-suspected" },
    { "/class/cicc", "exit 1", { FLIPS(CB_STAGE_CICC), CLEARED }, "compiler-suspected" },
    { "/class/jit", "exit 1", { FLIPS(CB_STAGE_JIT), CLEARED }, "compiler-suspected" },
    { "/class/sanitizers-untested", "exit 1", { IN_PTXAS, .numerics = CB_NO }, "unknown" },
    { "/class/numerics-untested", "exit 1", { IN_PTXAS, .sanitizer = CB_NO }, "unknown" },
    { "/class/well-known-error", "exit 1", { IN_PTXAS, CLEARED, .well_known = TRUE }, "unknown" },
    { "/class/unconfirmed",
      "exit 1",
      { .flips = TRUE, .has_stage = TRUE, .stage = CB_STAGE_PTXAS, CLEARED },
      "unknown" },
    { "/class/no-stage", "exit 1", { .flips = TRUE, .confirmed = TRUE, CLEARED }, "unknown" },
    { "/class/macro", "exit 1", { FLIPS(CB_STAGE_PREPROCESSOR), CLEARED }, "unknown" },
    { "/class/host", "exit 1", { FLIPS(CB_STAGE_HOST), CLEARED }, "unknown" },
    { "/class/runtime", "exit 1", { FLIPS(CB_STAGE_RUNTIME), CLEARED }, "unknown" },
    { "/class/no-flip", "exit 1", { CLEARED }, "unknown" },
};

static void test_class(const void *data)
{
    const ClassCase *row = data;
    CbEvidence evidence = row->evidence;
    evidence.failure = cb_failure_read(row->signature);
    g_assert_cmpstr(cb_classify(&evidence).name, ==, row->class);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], test_class);
    return g_test_run();
}
