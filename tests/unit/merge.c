#include "cudabisect/base/error.h"
#include "sweeps.h"

#define AXES "debug:|-G;math:|-use_fast_math"
#define SHARD(index, count) .header.shard = (index), .header.n_shards = (count)

static CbRun *merge(const Sweep *first, const Sweep *second, GError **error)
{
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_free);
    g_ptr_array_add(shards, load_sweep(first));
    g_ptr_array_add(shards, load_sweep(second));
    return cb_run_merge(shards, error);
}

static void test_whole(void)
{
    g_autoptr(CbRun) run =
        merge(&(Sweep){ AXES, "xx.F", "trigger:-G,-use_fast_math", SHARD(2, 2) },
              &(Sweep){ AXES, ".Fxx", "trigger:-use_fast_math", SHARD(1, 2) }, NULL);
    const CbRunCase *c = run->cases->pdata[0];
    g_assert_true(run->complete && c->concluded);
    g_assert_cmpuint(run->stats.runs, ==, 4);
    g_assert_cmpuint(c->baseline->runs, ==, 2);
    g_assert_cmpuint(c->cells->len, ==, 4);
    for (guint i = 0; i < c->cells->len; i++)
        g_assert_cmpint(cb_outcome_failed(g_array_index(c->cells, CbCell, i).outcome), ==, i % 2);
    g_assert_cmpuint(c->conclusion->findings->len, ==, 1);
    g_assert_cmpuint(g_strv_length(((CbFinding *)c->conclusion->findings->pdata[0])->flags), ==, 1);
}

static void test_baselines_that_disagree(void)
{
    g_autoptr(CbRun) run =
        merge(&(Sweep){ AXES, "F.xx", SHARD(1, 2) }, &(Sweep){ AXES, "xx..", SHARD(2, 2) }, NULL);
    g_assert_cmpint(((CbRunCase *)run->cases->pdata[0])->baseline->verdict, ==, CB_VERDICT_FLAKY);
}

static CbRun *merge_with_longer_list(guint version, GError **error)
{
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_free);
    CbRun *first = load_sweep(&(Sweep){ AXES, "..xx", SHARD(1, 2) });
    CbRun *second = load_sweep(&(Sweep){ AXES, "xx..", SHARD(2, 2) });
    g_ptr_array_add(shards, first);
    g_ptr_array_add(shards, second);
    ((CbRunCase *)first->cases->pdata[0])->inputs_version = version;
    g_hash_table_insert(((CbRunCase *)second->cases->pdata[0])->inputs, "libl.a", "digest");
    return cb_run_merge(shards, error);
}

static void test_older_list_of_inputs(void)
{
    g_autoptr(CbRun) run = merge_with_longer_list(0, NULL);
    g_assert_true(run && run->complete);
    g_assert_null(merge_with_longer_list(CB_INPUTS_VERSION, NULL));
}

static void test_missing(void)
{
    g_autoptr(CbRun) run = merge(&(Sweep){ AXES, "xx._", .stopped = "a GPU died", SHARD(7, 7) },
                                 &(Sweep){ AXES, "..xx", SHARD(2, 7) }, NULL);
    g_assert_false(run->complete);
    g_assert_cmpuint(run->missing_shards->len, ==, 6);
    g_assert_cmpstr(run->stopped, ==, "shards 1, 3-7 of 7 are missing or did not finish");
    assert_contains(run->notes->pdata[0], "Shard 7 stopped early: a GPU died");
}

static void test_submitted(void)
{
    g_auto(Scratch) folder = make_scratch();
    cb_journal_free(cb_journal_create(folder, &(CbRunHeader){ "run", .n_shards = 3 }, NULL));
    g_autofree char *first = g_build_filename(folder, "shards", "1", NULL);
    g_autofree char *third = g_build_filename(folder, "shards", "3", NULL);
    store_sweep(first, &(Sweep){ AXES, "..xx", .source = "a", SHARD(1, 3), .header.nvcc = "13" });
    store_sweep(third, &(Sweep){ AXES, "xx..", .source = "b", SHARD(3, 3) });

    g_autoptr(CbRun) run = load_run(folder);
    g_assert_cmpstr(run->header.nvcc, ==, "13");
    g_assert_cmpuint(((CbRunCase *)run->cases->pdata[0])->cells->len, ==, 2);
    g_assert_cmpstr(run->stopped, ==, "shards 2, 3 of 3 are missing or did not finish");
    assert_contains(run->notes->pdata[0], "Shard 3 is left out: it was made from a different");
}

typedef struct {
    const char *path;
    Sweep stranger;
    const char *complaint;
} Refusal;

static const Refusal refusals[] = {
    { "/refuse/whole-run", { AXES, "....", .source = "a" }, "is not a shard" },
    { "/refuse/twice", { AXES, "..xx", SHARD(1, 2) }, "both are shard 1" },
    { "/refuse/count", { AXES, "xx..", SHARD(2, 3) }, "a sweep of 3 shards, not of 2" },
    { "/refuse/matrix", { AXES, "xx..", SHARD(2, 2), .header.matrix_digest = "b" }, "matrix" },
    { "/refuse/mode", { AXES, "xx..", SHARD(2, 2), .header.build_only = TRUE }, "options" },
    { "/refuse/toolkit", { AXES, "xx..", SHARD(2, 2), .header.nvcc = "12" }, "nvcc 12, not 13" },
    { "/refuse/axes", { "debug:|-G", "x.", SHARD(2, 2) }, "different axes" },
    { "/refuse/source", { AXES, "xx..", .source = "b", SHARD(2, 2) }, "/project/case.cu" },
};

static void test_refusal(const void *data)
{
    const Refusal *row = data;
    g_autoptr(GError) error = NULL;
    g_assert_null(merge(&(Sweep){ AXES, "..xx", .source = "a", SHARD(1, 2), .header.nvcc = "13" },
                        &row->stranger, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    assert_contains(error->message, row->complaint);
}

static void test_tidy(void)
{
    g_autoptr(CbConclusion) conclusion =
        parse_findings("trigger:-G;cure:-G;cure:-G,-DX;cure:-G/-DY;cure:-Xptxas -O0;cure:-G;"
                       "cure:-Xptxas -O1");
    ((CbFinding *)conclusion->findings->pdata[1])->confirmed = FALSE;
    for (const char *const *text = (const char *[]){ "-G", "-DZ", "-DZ", NULL }; *text; text++)
        g_ptr_array_add(conclusion->suspects, g_strdup(*text));
    cb_conclusion_tidy(conclusion);

    const char *const want[] = { "-Xptxas -O1", "-Xptxas -O0", "-G", "-G" };
    g_assert_cmpuint(conclusion->findings->len, ==, G_N_ELEMENTS(want));
    for (guint i = 0; i < G_N_ELEMENTS(want); i++) {
        const CbFinding *finding = conclusion->findings->pdata[i];
        g_assert_cmpstr(finding->flags[0], ==, want[i]);
        g_assert_true(finding->confirmed && !finding->flags[1] && !finding->without[0]);
    }
    g_assert_cmpuint(conclusion->suspects->len, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/merge/whole", test_whole);
    g_test_add_func("/merge/baselines-that-disagree", test_baselines_that_disagree);
    g_test_add_func("/merge/missing", test_missing);
    g_test_add_func("/merge/submitted", test_submitted);
    g_test_add_func("/merge/tidy", test_tidy);
    ADD_ROWS(refusals, test_refusal);
    g_test_add_func("/merge/older-list-of-inputs", test_older_list_of_inputs);
    return g_test_run();
}
