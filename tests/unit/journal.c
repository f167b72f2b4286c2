#include "cudabisect/base/error.h"
#include "sweeps.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>

#define FIXTURE "tests/fixtures/format-1"
#define HEADER "{\"type\":\"run\",\"format\":1,\"id\":\"a\",\"command\":\"run\"}\n"
#define CASE "{\"type\":\"case\",\"case\":\"c\",\"axes\":[{\"name\":\"x\",\"values\":[\"\"]}]}\n"
#define OUTCOME(rest) "{\"type\":\"outcome\",\"case\":\"c\"," rest "}\n"
#define PASS OUTCOME("\"id\":0,\"verdict\":\"pass\",\"runs\":1")
#define FINISH "{\"type\":\"finish\"}\n"

static const CbRunHeader plain_header = { .command = "run" };

static void write_journal(const char *folder, const char *text, gssize length)
{
    g_autofree char *path = g_build_filename(folder, "journal.jsonl", NULL);
    (void)remove(path);
    g_assert_true(g_file_set_contents(path, text, length, NULL));
}

static char *read_journal(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "journal.jsonl", NULL);
    char *text;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* FALSE at the first write that fails. */
static gboolean store_again(const CbRun *run, const char *folder)
{
    g_autoptr(CbJournal) journal = cb_journal_create(folder, &run->header, NULL);
    gboolean ok = journal && cb_journal_add_note(journal, run->notes->pdata[0], NULL);
    for (guint i = 0; ok && i < run->cases->len; i++) {
        const CbRunCase *c = run->cases->pdata[i];
        cb_journal_add_case(journal, c->name, c->dir, c->axes, c->inputs, NULL);
        for (guint id = 0; id < c->outcomes->len; id++)
            cb_journal_put_outcome(journal, c->name, c->outcomes->pdata[id], NULL);
        for (guint j = c->cells->len; j-- > 0;)
            cb_journal_put_cell(journal, c->name, &g_array_index(c->cells, CbCell, j), c->axes->len,
                                NULL);
        cb_journal_put_baseline(journal, c->name, c->baseline, NULL);
        ok = cb_journal_put_conclusion(journal, c->name, c->conclusion, NULL);
    }
    return ok && cb_journal_finish(journal, &run->stats, NULL, NULL);
}

static void test_round_trip(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(CbRun) run = load_run(FIXTURE);
    g_assert_true(store_again(run, folder));
    g_autoptr(CbRun) copy = load_run(folder);
    g_assert_true(g_str_has_suffix(folder, copy->id));

    CbRun renamed = *copy;
    renamed.id = run->id;
    renamed.folder = run->folder;
    g_autofree char *want = render(cb_report_json, (CbReport){ .run = run });
    g_autofree char *got = render(cb_report_json, (CbReport){ .run = &renamed });
    g_assert_cmpstr(got, ==, want);

    const CbRunCase *norm = cb_run_find_case(copy, "norm");
    const CbOutcome *flaky = norm->outcomes->pdata[3], *skipped = norm->outcomes->pdata[2];
    g_assert_cmpuint(cb_outcome_count(flaky, cb_failure_of(CB_FAILURE_OUTPUT)), ==, 6);
    g_assert_cmpuint(cb_outcome_count(flaky, cb_failure_of(CB_FAILURE_TIMEOUT)), ==, 1);
    g_assert_true(skipped->no_image && skipped->built && skipped->machine_code && !skipped->jit);
}

static void test_metrics(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(CbRun) run = load_run(FIXTURE);
    CbOutcome *measured = cb_run_find_case(run, "norm")->outcomes->pdata[1];
    cb_outcome_set_metric(measured, "registers", 1);
    cb_outcome_set_metric(measured, "registers", 0);
    cb_outcome_set_metric(measured, "error", -1.25e-9);
    cb_numbers_set(&measured->metrics, "time", (CbEstimate){ 2, 1.5, 3 });
    measured->within_build_limits = TRUE;
    g_assert_true(store_again(run, folder));

    g_autoptr(CbRun) copy = load_run(folder);
    const GPtrArray *outcomes = cb_run_find_case(copy, "norm")->outcomes;
    GHashTable *metrics = ((const CbOutcome *)outcomes->pdata[1])->metrics;
    const double *registers = g_hash_table_lookup(metrics, "registers");
    const double *error = g_hash_table_lookup(metrics, "error");
    g_assert_true(registers && fabs(*registers) <= 0);
    g_assert_true(error && fabs(*error + 1.25e-9) <= 0);
    g_assert_false(g_hash_table_contains(metrics, "spills"));
    const CbEstimate *time = cb_numbers_get(metrics, "time");
    g_assert_true(time && time->value == 2 && time->low == 1.5 && time->high == 3);
    g_assert_true(((const CbOutcome *)outcomes->pdata[1])->within_build_limits);
    g_assert_null(((const CbOutcome *)outcomes->pdata[0])->metrics);
}

static void test_bytes_that_are_not_text(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(CbRun) run = load_run(FIXTURE);
    g_assert_true(store_again(run, folder));
    g_autofree char *text = read_journal(folder);
    g_assert_true(g_utf8_validate(text, -1, NULL));
    g_autoptr(CbRun) copy = load_run(folder);
    g_assert_true(
        g_hash_table_contains(cb_run_find_case(copy, "solver")->inputs, "/project/caf\xe9.h"));
}

/* What kill -9 leaves is some prefix of the journal. */
static void test_every_prefix(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autofree char *text = read_journal(FIXTURE);
    for (gsize length = strcspn(text, "\n") + 1; length < strlen(text); length += 151) {
        write_journal(folder, text, (gssize)length);
        g_autoptr(CbRun) torn = load_run(folder);
        g_assert_false(torn->complete);
        g_assert_true(!torn->stopped || g_str_equal(torn->stopped, "interrupted"));

        g_autoptr(CbJournal) journal = cb_journal_reopen(folder, NULL);
        g_assert_true(cb_journal_add_note(journal, "after", NULL));
        g_autoptr(CbRun) resumed = load_run(folder);
        g_assert_null(resumed->stopped);
        g_assert_cmpuint(resumed->notes->len, ==, torn->notes->len + 1);
    }
}

static void test_full_disk(void)
{
    g_autoptr(CbRun) run = load_run(FIXTURE);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, SIG_IGN);
    gboolean stored = FALSE;
    for (rlim_t room = 0; !stored; room += 199) {
        g_auto(Scratch) folder = make_scratch();
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, usual.rlim_max });
        stored = store_again(run, folder);
        setrlimit(RLIMIT_FSIZE, &usual);

        g_autoptr(GError) error = NULL;
        g_autoptr(CbRun) left = cb_run_load(folder, &error);
        if (!left) {
            assert_contains(error->message, "has no journal.jsonl");
            continue;
        }
        g_assert_cmpint(left->complete, ==, stored);
        g_assert_null(left->stopped);
    }
}

static void test_one_writer(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(GError) error = NULL;
    CbJournal *journal = cb_journal_create(folder, &plain_header, NULL);
    g_assert_true(cb_journal_in_use(folder));
    g_assert_null(cb_journal_reopen(folder, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    cb_journal_free(journal);
    g_assert_false(cb_journal_in_use(folder));
    g_assert_null(cb_journal_create(folder, &plain_header, NULL));
}

static void *write_notes(void *journal)
{
    for (guint i = 0; i < 200; i++) {
        g_autofree char *note = g_strdup_printf("%p %u", (void *)g_thread_self(), i);
        g_assert_true(cb_journal_add_note(journal, note, NULL));
    }
    return NULL;
}

static void test_threads(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(CbJournal) journal = cb_journal_create(folder, &plain_header, NULL);
    GThread *other = g_thread_new("writer", write_notes, journal);
    write_notes(journal);
    g_thread_join(other);
    g_autoptr(CbRun) run = load_run(folder);
    g_assert_cmpuint(run->notes->len, ==, 400);
}

static void test_logs(void)
{
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(CbJournal) journal = cb_journal_create(folder, &plain_header, NULL);
    g_autoptr(CbOutcome) first = cb_outcome_new(0, NULL);
    g_autoptr(CbOutcome) second = cb_outcome_new(1, NULL);
    g_assert_true(cb_journal_put_log(journal, "../a/b", first, "text", NULL));
    g_assert_true(cb_journal_put_log(journal, "../a/b", second, "text", NULL));
    g_assert_true(g_str_has_prefix(first->log, "logs/___a_b-"));
    g_assert_cmpstr(first->log, ==, second->log);

    g_autoptr(CbRun) run = load_run(folder);
    g_autofree char *path = cb_run_log_path(run, first);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_assert_cmpstr(text, ==, "text");
}

/* `complaint` is part of the error if `refused`, else of `stopped`; NULL if the run is whole. */
typedef struct {
    const char *path, *text, *complaint;
    gboolean refused;
} Reading;

static const Reading readings[] = {
    { "/read/empty", "", ":1: this is not the header", TRUE },
    { "/read/foreign", "{\"a\":1}\n", ":1: this is not the header", TRUE },
    { "/read/newer", "{\"format\":2}\n", "format 2, and cudabisect", TRUE },
    { "/read/bad-header", "{\"format\":1,\"id\":\"a\",\"command\":7}\n", "header is damaged",
      TRUE },
    { "/read/unknown-record", HEADER CASE "{\"type\":\"later\"}\n" PASS FINISH, NULL, FALSE },
    { "/read/unknown-field",
      HEADER CASE OUTCOME("\"id\":0,\"verdict\":\"pass\",\"later\":{}") FINISH, NULL, FALSE },
    { "/read/crlf-and-blank-lines", HEADER CASE PASS "\r\n{\"type\":\"finish\"}\r\n", NULL, FALSE },
    { "/read/garbage", HEADER CASE "{\"ty\n" PASS FINISH, ":3: a record is damaged", FALSE },
    { "/read/wrong-type", HEADER CASE PASS OUTCOME("\"id\":0,\"verdict\":\"pass\",\"flags\":[1]"),
      ":4:", FALSE },
    { "/read/gap", HEADER CASE PASS OUTCOME("\"id\":2,\"verdict\":\"pass\"") FINISH, ":4:", FALSE },
    { "/read/log-outside",
      HEADER CASE PASS OUTCOME("\"id\":0,\"verdict\":\"pass\",\"log\":\"../x\""), ":4:", FALSE },
    { "/read/value-out-of-range",
      HEADER CASE PASS
      "{\"type\":\"cell\",\"case\":\"c\",\"position\":0,\"values\":[1],\"outcome\":0}\n",
      ":4:", FALSE },
    { "/read/damage-made-up-for", HEADER CASE "?\n{\"type\":\"resume\"}\n" PASS FINISH, NULL,
      FALSE },
};

static void test_reading(const void *data)
{
    const Reading *row = data;
    g_auto(Scratch) folder = make_scratch();
    g_autoptr(GError) error = NULL;
    write_journal(folder, row->text, -1);
    g_autoptr(CbRun) run = cb_run_load(folder, &error);
    if (row->refused) {
        g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
        assert_contains(error->message, row->complaint);
        g_assert_null(cb_journal_reopen(folder, NULL));
        return;
    }
    const CbRunCase *c = cb_run_find_case(run, "c");
    g_assert_cmpuint(c->outcomes->len, ==, 1);
    g_assert_cmpint(((CbOutcome *)c->outcomes->pdata[0])->verdict, ==, CB_VERDICT_PASS);
    g_assert_cmpint(run->complete, ==, !row->complaint);
    if (row->complaint)
        assert_contains(run->stopped, row->complaint);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/journal/round-trip", test_round_trip);
    g_test_add_func("/journal/metrics", test_metrics);
    g_test_add_func("/journal/bytes-that-are-not-text", test_bytes_that_are_not_text);
    g_test_add_func("/journal/every-prefix", test_every_prefix);
    g_test_add_func("/journal/full-disk", test_full_disk);
    g_test_add_func("/journal/one-writer", test_one_writer);
    g_test_add_func("/journal/threads", test_threads);
    g_test_add_func("/journal/logs", test_logs);
    ADD_ROWS(readings, test_reading);
    return g_test_run();
}
