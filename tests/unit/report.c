#include "sweeps.h"

#define AXES "debug:|-G;math:|-use_fast_math"
#define LEVELS "ptxas:|-Xptxas -O1|-Xptxas -O0;debug:|-G"

/* The report for a pipe has `says`, and lacks `omits` unless that is NULL. */
typedef struct {
    const char *path;
    Sweep sweep;
    const char *says, *omits;
} Wording;

static const Wording wordings[] = {
    { "/headline/cures",
      { LEVELS, "F..-..", .findings = "cure:-Xptxas -O1;cure:-Xptxas -O0;cure:-G//-Xptxas -O0" },
      "case  fails as it is (exit 1). Cured by -Xptxas -O1 (and -O0), or by -G.\n",
      NULL },
    { "/headline/because",
      { AXES, ".F.F", .findings = "trigger:-use_fast_math//-ftz=true" },
      "case  passes as it is. Triggered by -use_fast_math, because of -ftz=true.\n",
      NULL },
    { "/headline/together",
      { AXES, "...F", .findings = "trigger:-G,-use_fast_math" },
      "Triggered by -G and -use_fast_math together.\n",
      NULL },
    { "/headline/without",
      { AXES, "...F", .findings = "trigger:/-DSAFE" },
      "Triggered by dropping -DSAFE.\n",
      NULL },
    { "/headline/no-flag-matters",
      { AXES, .marks = "FFFF" },
      "case  fails in all 4 cells (exit 1): no flag here matters.\n",
      "FAIL" },
    { "/headline/no-flag-of-those-judged",
      { AXES, .marks = "FF-F" },
      "fails in all 3 cells that could be judged (exit 1)",
      NULL },
    { "/headline/two-failures",
      { AXES, .marks = "FFGG" },
      "timeout in 2 cells",
      "no flag here matters" },
    { "/headline/no-cure",
      { AXES, "FFGG", .findings = "trigger:-G" },
      "(exit 1). No flag here cures it. Another failure is triggered by -G",
      NULL },
    { "/headline/no-cure-established",
      { AXES, "F.GG", .findings = "trigger:-G" },
      "No flag was shown to cure it.",
      "No flag here" },
    { "/headline/no-cell-in-this-shard",
      { "", "x", .header.shard = 2, .header.n_shards = 2 },
      "  0 cells\n",
      "tried" },
    { "/headline/one-shard",
      { AXES, "FFxx", .header.shard = 1, .header.n_shards = 2 },
      "fails in all 2 cells (exit 1).",
      "no flag here" },
    { "/headline/all-pass", { AXES, .marks = "...." }, "passes in all 4 cells.\n", NULL },
    { "/headline/build-only",
      { AXES, "....", .header.build_only = TRUE },
      "builds in all 4 cells",
      "passes in" },
    { "/headline/flaky",
      { AXES, "ffPP", .findings = "cure:-G" },
      "fails in 5 of 15 runs as it is (exit 1). Cured by -G.",
      NULL },
    { "/headline/no-gpu",
      { AXES, .marks = "????" },
      "could not be judged: there is no GPU.",
      "pass" },
    { "/headline/stopped",
      { AXES, "FF__", .stopped = "the GPU died" },
      "Note: This run is not complete: the GPU died.",
      "no flag here" },
    { "/notes/host-level-on-an-axis",
      { "host:|-O2", .marks = ".." },
      "affect only the host",
      NULL },
    { "/notes/host-level-in-a-finding",
      { AXES, ".F.F", .findings = "trigger:-O2" },
      "affect only the host",
      NULL },
    { "/notes/ptxas-level", { LEVELS, "......", .flag = "-O2" }, "passes", "affect only the host" },
    { "/notes/invalid",
      { LEVELS, .marks = "...-.." },
      "1 cell is invalid, with -Xptxas -O1 and -G: ptxas refuses.",
      NULL },
    { "/notes/probes-that-were-only-built",
      { AXES, ".Fbb", .findings = "trigger:-use_fast_math", .header.command = "bisect" },
      "  2 sets tried: 1 pass, 1 fail\n",
      "skipped" },
    { "/notes/misspelt-flag",
      { "math:|-use_fastmath", .marks = ".u" },
      "option '-use_fastmath' (did you mean -use_fast_math?).",
      NULL },
    { "/notes/same-program",
      { "host:|-DA|-DB", .marks = "==." },
      "  -DA (host) changed nothing",
      NULL },
    { "/notes/same-program-other-environment",
      { "load:|CUDA_MODULE_LOADING=EAGER", .marks = "==" },
      "passes",
      "changed nothing" },
    { "/grid/two-axes",
      { LEVELS, .marks = "F..-.f" },
      "               debug\n"
      "  ptxas        (none)   -G\n"
      "  (none)       FAIL     pass\n"
      "  -Xptxas -O1  pass     invalid\n"
      "  -Xptxas -O0  pass     FLAKY\n",
      NULL },
    { "/grid/collapses",
      { AXES, .marks = ".F-F" },
      "  math\n"
      "  (none)          pass\n"
      "  -use_fast_math  FAIL\n"
      "  (debug made no difference)\n",
      NULL },
    { "/grid/does-not-clear-an-untested-axis", { AXES, .marks = ".xxF" }, "FAIL", "no difference" },
    { "/grid/signatures", { AXES, .marks = ".F.G" }, "  F exit 1, G timeout\n", NULL },
    { "/grid/none-for-a-cover", { AXES, ".F.F", .header.cover = 2 }, "--cover 2", "FAIL" },
};

static void test_wording(const void *data)
{
    const Wording *row = data;
    g_autoptr(CbRun) run = load_sweep(&row->sweep);
    g_autofree char *text = render(cb_report_terminal, (CbReport){ .run = run });
    assert_contains(text, row->says);
    if (row->omits && strstr(text, row->omits))
        g_error("\"%s\" in:\n%s", row->omits, text);
}

/* With verdicts at random every axis matters, so each of the 512 cells needs a place of its own. */
static void test_large_grid(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static const char axes[] = "a:|-Da=1|-Da=2|-Da=3;b:|-Db=1|-Db=2|-Db=3;c:|-Dc=1|-Dc=2|-Dc=3;"
                               "d:|-DA_KEY_THAT_MUST_WRAP=1|-DA_KEY_THAT_MUST_WRAP=2|"
                               "-DA_KEY_THAT_MUST_WRAP=3;e:|-De";
    char marks[513] = { 0 };
    guint n_failed = 0, n_drawn = 0, n_lines = 0;
    for (guint i = 0; i + 1 < sizeof marks; i++) {
        marks[i] = g_rand_boolean(random) ? 'F' : '.';
        n_failed += marks[i] == 'F';
    }
    g_autoptr(CbRun) run = load_sweep(&(Sweep){ axes, .marks = marks });
    g_autofree char *text = render(cb_report_terminal, (CbReport){ .run = run, .width = 80 });
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++, n_lines++) {
        g_assert_cmpuint(strlen(*line), <=, 80);
        if (g_regex_match_simple("( *[.F]){8}$", *line, 0, 0))
            for (const char *at = *line; *at; at++)
                n_drawn += *at == 'F';
    }
    g_assert_cmpuint(n_drawn, ==, n_failed);
    g_assert_cmpuint(n_lines, <, 60);
    assert_contains(text, "WRAP=2,\n    4 -DA_KEY");
    assert_contains(text, "  . pass, F exit 1\n");
}

static void test_markdown_without_a_finding(void)
{
    g_autoptr(CbRun) run = load_sweep(&(Sweep){ AXES, .marks = "FFFF" });
    ((CbRunCase *)run->cases->pdata[0])->baseline->command = "nvcc case.cu";
    g_autofree char *text = render(cb_report_markdown, (CbReport){ .run = run });
    assert_contains(text, "**exit 1 in 4 cells.**\n\n```\nnvcc case.cu\n```\n");
}

static void test_ladder_speaks_only_of_levels(void)
{
    g_autoptr(CbRun) run = load_sweep(&(Sweep){ LEVELS, .marks = "FFFFFF" });
    const CbRunCase *c = run->cases->pdata[0];
    g_ptr_array_add(c->conclusion->ladders, cb_ladder_new("ptxas"));
    g_autofree char *text = render(cb_report_terminal, (CbReport){ .run = run });
    assert_contains(text, "(exit 1): no level here matters.");
}

static void test_colour_adds_nothing(void)
{
    g_autoptr(CbRun) run = load_run("tests/fixtures/format-1");
    g_autofree char *plain = render(cb_report_terminal, (CbReport){ .run = run, .width = 70 });
    g_autofree char *coloured =
        render(cb_report_terminal, (CbReport){ .run = run, .width = 70, .colour = TRUE });
    g_autoptr(GRegex) escapes = g_regex_new("\033\\[[0-9;]*m", 0, 0, NULL);
    g_autofree char *stripped = g_regex_replace_literal(escapes, coloured, -1, 0, "", 0, NULL);
    g_assert_cmpstr(coloured, !=, plain);
    g_assert_cmpstr(stripped, ==, plain);
    g_assert_null(strstr(plain, "-Xptxas\n"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_ROWS(wordings, test_wording);
    g_test_add_func("/headline/ladder", test_ladder_speaks_only_of_levels);
    g_test_add_func("/markdown/command-without-a-finding", test_markdown_without_a_finding);
    g_test_add_func("/grid/large", test_large_grid);
    g_test_add_func("/terminal/colour-adds-nothing", test_colour_adds_nothing);
    return g_test_run();
}
