/* Stores a sweep of one case, "case", from a few strings: for the tests of the store and reports.
 */
#ifndef CUDABISECT_TESTS_SWEEPS_H
#define CUDABISECT_TESTS_SWEEPS_H

#include "cudabisect/base/path.h"
#include "cudabisect/report/report.h"
#include "cudabisect/store/journal.h"

#include <stdlib.h>
#include <string.h>

/* `marks` has a character for each cell:
 *
 *   .  passed once          F  failed once (exit 1)       G  failed once (timeout)
 *   P  passed 60 times      D  failed 8 times (exit 1)    f  failed 5 times in 15 (exit 1)
 *   -  invalid              ?  skipped                    _  pending
 *   b  pending, but built   u  invalid, for nvcc does not know -use_fastmath
 *   =  passed once, with the same program as the other cells so marked
 *   x  is not swept; the baseline is tried all the same, and passes */
typedef struct {
    const char *axes;     /* "debug:|-G;math:|-use_fast_math" */
    const char *marks;    /* ".F.F" */
    const char *findings; /* "cure:-G;trigger:FLAG,FLAG/WITHOUT/BECAUSE"; or NULL */
    const char *flag;     /* in every cell; or NULL */
    const char *source;   /* the digest of /project/case.cu; or NULL */
    const char *stopped;
    CbRunHeader header; /* its command is "run" unless given */
} Sweep;

static inline void apply_mark(CbOutcome *outcome, char mark)
{
    static const struct {
        char mark;
        guint passes, failures;
    } judged[] = { { '.', 1, 0 }, { '=', 1, 0 }, { 'P', 60, 0 }, { 'x', 1, 0 },
                   { 'F', 0, 1 }, { 'G', 0, 1 }, { 'D', 0, 8 },  { 'f', 10, 5 } };
    for (guint i = 0; i < G_N_ELEMENTS(judged); i++) {
        if (judged[i].mark == mark) {
            cb_outcome_add_runs(outcome, NULL, judged[i].passes);
            cb_outcome_add_runs(
                outcome, mark == 'G' ? cb_failure_of(CB_FAILURE_TIMEOUT) : cb_failure_exit(1),
                judged[i].failures);
            outcome->built = TRUE;
        }
    }
    if (mark == '-' || mark == '?') {
        outcome->verdict = mark == '-' ? CB_VERDICT_INVALID : CB_VERDICT_SKIPPED;
        outcome->reason = mark == '-' ? "ptxas refuses" : "there is no GPU";
    }
    if (mark == 'u') {
        outcome->verdict = CB_VERDICT_INVALID;
        outcome->reason = "Unknown option '-use_fastmath'";
    }
    outcome->built |= mark == 'b';
    outcome->binary = mark == '=' ? "same" : NULL;
}

static inline void clear_axis(void *axis)
{
    g_strfreev((char **)((CbRunAxis *)axis)->values);
}

static inline GArray *parse_axes(const char *text)
{
    GArray *axes = g_array_new(FALSE, FALSE, sizeof(CbRunAxis));
    g_array_set_clear_func(axes, clear_axis);
    g_auto(GStrv) each = g_strsplit(text, ";", -1);
    for (char **one = each; *one; one++) {
        g_auto(GStrv) halves = g_strsplit(*one, ":", 2);
        CbRunAxis axis = { cb_intern(halves[0]), (const char **)g_strsplit(halves[1], "|", -1) };
        g_array_append_val(axes, axis);
    }
    return axes;
}

static inline CbFinding *parse_finding(const char *text)
{
    CbFinding *finding = cb_finding_new(text[0] == 'c' ? CB_CURE : CB_TRIGGER, cb_failure_exit(1));
    char ***lists[] = { &finding->flags, &finding->without, &finding->because };
    g_auto(GStrv) parts = g_strsplit(strchr(text, ':') + 1, "/", G_N_ELEMENTS(lists));
    for (guint i = 0; i < G_N_ELEMENTS(lists) && parts[i]; i++) {
        g_strfreev(*lists[i]);
        *lists[i] = g_strsplit(parts[i], ",", -1);
    }
    finding->confirmed = finding->ran = TRUE;
    return finding;
}

static inline CbConclusion *parse_findings(const char *text)
{
    CbConclusion *conclusion = cb_conclusion_new();
    g_auto(GStrv) each = g_strsplit(text ? text : "", ";", -1);
    for (char **one = each; *one; one++)
        g_ptr_array_add(conclusion->findings, parse_finding(*one));
    return conclusion;
}

/* Then the axes only name the sets, and no cells are stored. */
static inline gboolean is_search(const Sweep *sweep)
{
    return g_strcmp0(sweep->header.command, "bisect") == 0;
}

static inline void store_cell(CbJournal *journal, const Sweep *sweep, const GArray *axes,
                              guint position, guint id)
{
    g_autofree guint *values = g_new(guint, axes->len);
    for (guint i = axes->len, rest = position; i-- > 0;) {
        guint length = cb_run_axis_length(&g_array_index(axes, CbRunAxis, i));
        values[i] = rest % length;
        rest /= length;
    }
    const char **flags = g_new0(const char *, axes->len + 2), **next = flags;
    if (sweep->flag)
        *next++ = sweep->flag;
    for (guint i = 0; i < axes->len; i++)
        if (*g_array_index(axes, CbRunAxis, i).values[values[i]])
            *next++ = g_array_index(axes, CbRunAxis, i).values[values[i]];

    g_autoptr(CbOutcome) outcome = cb_outcome_new(id, flags);
    CbCell cell = { position, values, outcome };
    apply_mark(outcome, sweep->marks[position]);
    g_assert_true(cb_journal_put_outcome(journal, "case", outcome, NULL));
    if (sweep->marks[position] != 'x' && !is_search(sweep))
        g_assert_true(cb_journal_put_cell(journal, "case", &cell, axes->len, NULL));
    if (position == 0)
        g_assert_true(cb_journal_put_baseline(journal, "case", outcome, NULL));
}

static inline void store_sweep(const char *folder, const Sweep *sweep)
{
    CbRunHeader header = sweep->header;
    header.command = header.command ? header.command : "run";
    g_assert_true(cb_folder_make(folder, NULL));
    g_autoptr(CbJournal) journal = cb_journal_create(folder, &header, NULL);
    g_autoptr(GArray) axes = parse_axes(sweep->axes);
    g_autoptr(GHashTable) inputs = g_hash_table_new(g_str_hash, g_str_equal);
    if (sweep->source)
        g_hash_table_insert(inputs, "/project/case.cu", (char *)sweep->source);
    g_assert_true(
        cb_journal_add_case(journal, "case", NULL, is_search(sweep) ? NULL : axes, inputs, NULL));
    for (guint position = 0, id = 0; sweep->marks[position]; position++)
        if (position == 0 || sweep->marks[position] != 'x')
            store_cell(journal, sweep, axes, position, id++);

    g_autoptr(CbConclusion) conclusion = parse_findings(sweep->findings);
    if (!sweep->stopped)
        g_assert_true(cb_journal_put_conclusion(journal, "case", conclusion, NULL));
    g_assert_true(cb_journal_finish(journal, &(CbRunStats){ 1, 2, 3, 0 }, sweep->stopped, NULL));
}

/* A folder that is removed with its variable. */
typedef char *Scratch;

static inline void clear_scratch(Scratch *folder)
{
    cb_folder_remove(*folder);
    g_free(*folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scratch, clear_scratch)

static inline Scratch make_scratch(void)
{
    return g_dir_make_tmp("cudabisect-test-XXXXXX", NULL);
}

static inline CbRun *load_run(const char *folder)
{
    g_autoptr(GError) error = NULL;
    CbRun *run = cb_run_load(folder, &error);
    g_assert_no_error(error);
    return run;
}

static inline CbRun *load_sweep(const Sweep *sweep)
{
    g_auto(Scratch) folder = make_scratch();
    store_sweep(folder, sweep);
    return load_run(folder);
}

/* The caller frees it. */
static inline char *render(CbReportFunc *write, CbReport report)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    write(out, &report);
    g_assert_cmpint(fclose(out), ==, 0);
    return text;
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        g_error("no \"%s\" in:\n%s", part, text);
}

#define ADD_ROWS(rows, test)                                                                       \
    for (guint row = 0; row < G_N_ELEMENTS(rows); row++)                                           \
    g_test_add_data_func((rows)[row].path, &(rows)[row], test)

#endif
