#include "cudabisect/base/error.h"
#include "sweeps.h"

#define AXES "debug:|-G;math:|-use_fast_math"

/* `counts` has the numbers of broken, changed, unjudged, fixed and added cells. */
typedef struct {
    const char *path;
    Sweep old, new;
    const char *counts, *says;
} Comparison;

static const char *h100[] = { "H100", NULL };

static const Comparison comparisons[] = {
    { "/diff/same", { AXES, .marks = ".F-?" }, { AXES, .marks = ".F-?" }, "00000", "are the same" },
    { "/diff/broken",
      { AXES, .marks = "...." },
      { AXES, .marks = ".F.F" },
      "20000",
      "with -use_fast_math (2 cells): pass -> fail (exit 1)" },
    { "/diff/baseline-broken",
      { AXES, .marks = "...." },
      { AXES, .marks = "FF.." },
      "20000",
      "as it is (2" },
    { "/diff/two-causes",
      { AXES, .marks = "...." },
      { AXES, .marks = ".FFF" },
      "30000",
      "with -G (1 cell)" },
    { "/diff/named-by-its-finding",
      { AXES, .marks = "...." },
      { AXES, "x..F", .findings = "trigger:-G" },
      "10000",
      "with -G (1 cell)" },
    { "/diff/fixed",
      { AXES, .marks = "..FF" },
      { AXES, .marks = "...." },
      "00020",
      "with -G (2 cells): fail (exit 1) -> pass" },
    { "/diff/changed",
      { AXES, .marks = "..FF" },
      { AXES, .marks = "..GF" },
      "01000",
      "-> fail (timeout)" },
    { "/diff/unjudged-is-not-fixed",
      { AXES, .marks = ".FF." },
      { AXES, .marks = ".?-_" },
      "00300",
      "-> skipped: there is no GPU" },
    { "/diff/fails-after-a-night-unjudged",
      { AXES, .marks = "????" },
      { AXES, .marks = "...F" },
      "10000",
      "1 cell newly fails" },
    { "/diff/never-reached",
      { AXES, .marks = "...." },
      { AXES, "..xx", .stopped = "lost" },
      "00200",
      "not reached" },
    { "/diff/reordered",
      { AXES, .marks = ".F.F" },
      { "fast:|-use_fast_math;g:|-G", .marks = "..FF" },
      "00000",
      "(4 compared)" },
    { "/diff/extended",
      { "debug:|-G", .marks = ".." },
      { AXES, .marks = ".F.." },
      "00001",
      "2 cells only in the new run" },
    { "/diff/trimmed",
      { AXES, .marks = ".F.F" },
      { "debug:|-G", .marks = ".." },
      "00000",
      "2 only in the old" },
    { "/diff/flaky-passes",
      { AXES, .marks = ".f.." },
      { AXES, .marks = "...." },
      "00000",
      "known to be flaky" },
    { "/diff/flaky-fails",
      { AXES, .marks = ".f.." },
      { AXES, .marks = ".F.." },
      "00000",
      "nothing newly" },
    { "/diff/newly-flaky",
      { AXES, .marks = "...." },
      { AXES, .marks = ".f.." },
      "10000",
      "5 of 15 runs" },
    { "/diff/luck",
      { AXES, .marks = "f.F." },
      { AXES, .marks = "fF.F" },
      "00000",
      "3 cells known" },
    { "/diff/a-cure-is-lost",
      { AXES, .marks = "f.P." },
      { AXES, .marks = "f.f." },
      "10000",
      "with -G" },
    { "/diff/too-steady-for-luck",
      { AXES, .marks = "f..." },
      { AXES, .marks = "f.D." },
      "10000",
      "with -G" },
    { "/diff/flaky-elsewhere",
      { AXES, .marks = ".f.f" },
      { AXES, .marks = ".fFf" },
      "10000",
      "with -G" },
    { "/diff/gpu-lost",
      { AXES, "....", .flag = "-arch=sm_90", .header.gpus = h100 },
      { AXES, "????", .flag = "-arch=sm_75" },
      "00400",
      "The GPU changed from H100 to none." },
    { "/diff/target-edited",
      { AXES, "....", .flag = "-arch=sm_90" },
      { AXES, "....", .flag = "-arch=sm_80" },
      "00000",
      "(0 compared)" },
    { "/diff/toolkit",
      { "", ".", .header.nvcc = "13.0" },
      { "", "F", .header.nvcc = "13.2" },
      "10000",
      "nvcc changed from 13.0 to 13.2." },
    { "/diff/source",
      { "", ".", .source = "a" },
      { "", ".", .source = "b" },
      "00000",
      "Inputs that changed: /project/case.cu." },
};

static void test_comparison(const void *data)
{
    const Comparison *row = data;
    g_autoptr(CbRun) old = load_sweep(&row->old);
    g_autoptr(CbRun) new = load_sweep(&row->new);
    g_autoptr(CbDiff) diff = cb_diff_new(old, new, NULL);
    for (CbDiffKind kind = 0; kind < CB_DIFF_KINDS; kind++) {
        guint grouped = 0;
        for (guint i = 0; i < diff->groups[kind]->len; i++)
            grouped += ((CbDiffGroup *)diff->groups[kind]->pdata[i])->n_cells;
        g_assert_cmpuint(diff->changes[kind]->len, ==, row->counts[kind] - '0');
        g_assert_cmpuint(grouped, ==, diff->changes[kind]->len);
    }
    g_autofree char *text = render(cb_report_diff_terminal, (CbReport){ .run = new, .diff = diff });
    assert_contains(text, row->says);
}

static void test_modes(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CbRun) old = load_sweep(&(Sweep){ "", ".", .header.build_only = TRUE });
    g_autoptr(CbRun) new = load_sweep(&(Sweep){ "", .marks = "." });
    g_assert_null(cb_diff_new(old, new, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_ROWS(comparisons, test_comparison);
    g_test_add_func("/diff/modes", test_modes);
    return g_test_run();
}
