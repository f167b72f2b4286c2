#include "cudabisect/search/odds.h"

typedef struct {
    const char *path;
    CbTally failing;
    guint failing_runs, probe_runs, clean_runs;
    gboolean convincing;
} OddsCase;

static const OddsCase odds_cases[] = {
    { "/odds/one-failure-proves-no-rate", { 1, 0 }, 8, 5, 140, TRUE },
    { "/odds/seven-in-a-row-may-be-luck", { 7, 0 }, 8, 2, 8, TRUE },
    { "/odds/eight-in-a-row-is-deterministic", { 8, 0 }, 8, 1, 5, TRUE },
    { "/odds/one-pass-makes-it-flaky", { 8, 1 }, 12, 2, 10, TRUE },
    { "/odds/one-in-three", { 10, 20 }, 30, 9, 34, TRUE },
    { "/odds/an-early-rate-is-trusted-for-a-doubling", { 1, 9 }, 20, 37, 300, FALSE },
    { "/odds/a-quiet-end-gets-patience", { 0, 1 }, 30, 30, 30, FALSE },
    { "/odds/a-rare-failure-is-given-up", { 2, 118 }, 120, 206, 300, FALSE },
};

static void test_odds(const void *row)
{
    const OddsCase *c = row;
    g_assert_cmpuint(cb_odds_failing_runs(c->failing), ==, c->failing_runs);
    g_assert_cmpuint(cb_odds_probe_runs(c->failing), ==, c->probe_runs);
    g_assert_cmpuint(cb_odds_clean_runs(c->failing), ==, c->clean_runs);
    double confidence = cb_odds_confidence(c->failing, c->clean_runs);
    g_assert_cmpint(cb_odds_convincing(confidence), ==, c->convincing);
}

/* After h hits in a row, the rule of succession gives c clean runs a chance of 1 in C(h+c+1, c). */
static void test_confidence(void)
{
    g_assert_cmpfloat(ABS(cb_odds_confidence((CbTally){ 8, 0 }, 5) - (1 - 1.0 / 2002)), <, 1e-12);
    g_assert_cmpfloat(cb_odds_confidence((CbTally){ 8, 0 }, 0), ==, 0);
    g_assert_false(cb_odds_convincing(cb_odds_confidence((CbTally){ 8, 0 }, 4)));
}

/* With no overlap, only one of the C(m+n, m) ways to share out the runs is as far apart. */
static void test_difference(void)
{
    CbTally always = { 8, 0 }, never = { 0, 5 };
    g_assert_cmpfloat(ABS(cb_odds_difference(always, never) - (1 - 1.0 / 1287)), <, 1e-12);
    g_assert_true(cb_odds_differ(never, always));
    g_assert_true(cb_odds_differ((CbTally){ 10, 0 }, (CbTally){ 2, 18 }));
    g_assert_false(cb_odds_differ((CbTally){ 3, 0 }, (CbTally){ 1, 4 }));
    g_assert_false(cb_odds_differ((CbTally){ 500, 500 }, (CbTally){ 400, 600 }));
    g_assert_false(cb_odds_differ(always, (CbTally){ 0 }));
}

static void test_classify(void)
{
    CbTally rarely = { 2, 28 }, often = { 8, 0 };
    g_assert_cmpint(cb_odds_classify((CbTally){ 4, 0 }, rarely, often), ==, 1);
    g_assert_cmpint(cb_odds_classify((CbTally){ 1, 5 }, rarely, often), ==, -1);
    g_assert_cmpint(cb_odds_classify((CbTally){ 2, 0 }, rarely, often), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(odds_cases); i++)
        g_test_add_data_func(odds_cases[i].path, &odds_cases[i], test_odds);
    g_test_add_func("/odds/confidence-matches-the-closed-form", test_confidence);
    g_test_add_func("/odds/rates-differ-by-the-exact-test", test_difference);
    g_test_add_func("/odds/a-set-resembles-one-end", test_classify);
    return g_test_run();
}
