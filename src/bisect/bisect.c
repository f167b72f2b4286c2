/* The baseline of a bisection, and the ways of trying sets that all searches use. */
#include "cudabisect/base/error.h"
#include "cudabisect/cases/script.h"
#include "internal.h"

#include <string.h>

enum {
    SHORT_FLAG = 3, /* flags this short, such as -g, turn up in any message */
    REPEAT_PASSES_S = 10,
    REPEAT_PASSES_RUNS = 20, /* these miss a failure of 1 run in 5 about once in 100 */
};

const CbAlteration cb_trial_apart = { 0 };

CbBisect *cb_bisect_new(CbCaseRunner *runner, const CbSpace *space)
{
    CbBisect *bisect = g_new0(CbBisect, 1);
    bisect->runner = runner;
    bisect->space = space;
    bisect->c = cb_runner_case(runner);
    bisect->execution = cb_executor_settings(cb_runner_executor(runner));
    bisect->builder = cb_executor_builder(cb_runner_executor(runner));
    bisect->only_builds = bisect->execution->build_only || cb_case_only_builds(bisect->c);
    bisect->conclusion = cb_conclusion_new();
    bisect->announced = cb_words_new();
    bisect->resumed = g_ptr_array_new();
    bisect->expected = cb_bisect_new_sets();
    bisect->lost_kernels = g_hash_table_new(NULL, NULL);
    bisect->hangs = g_hash_table_new(NULL, NULL);
    return bisect;
}

void cb_bisect_free(CbBisect *bisect)
{
    if (bisect->replay_data)
        bisect->free_replay_data(bisect->replay_data);
    g_clear_pointer(&bisect->baseline, g_ptr_array_unref);
    g_clear_pointer(&bisect->given, g_ptr_array_unref);
    cb_conclusion_free(bisect->conclusion);
    g_ptr_array_set_free_func(bisect->resumed, (GDestroyNotify)cb_finding_free);
    g_ptr_array_unref(bisect->resumed);
    g_ptr_array_unref(bisect->expected);
    g_hash_table_unref(bisect->lost_kernels);
    g_hash_table_unref(bisect->hangs);
    g_ptr_array_unref(bisect->announced);
    g_free(bisect);
}

char *cb_bisect_describe(const CbOptions *options)
{
    return options && options->len ? cb_options_join(options) : g_strdup("no flags");
}

static char *join_words(const CbOptions *options)
{
    g_autofree const char **words = cb_options_words(options);
    return g_strjoinv("\n", (char **)words);
}

gboolean cb_bisect_changes_flags(const CbBisect *bisect, const CbOptions *options)
{
    g_autofree char *before = join_words(bisect->baseline);
    g_autofree char *after = join_words(options);
    return !g_str_equal(before, after);
}

const CbOutcome *cb_bisect_try(CbBisect *bisect, const CbOptions *options, guint runs,
                               GError **error)
{
    CbTrial trial = { .options = options, .runs = runs };
    return cb_runner_try(bisect->runner, &trial, 1, error) ? trial.outcome : NULL;
}

GPtrArray *cb_bisect_new_sets(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

CbChanges *cb_bisect_changes_to(const CbBisect *bisect, guint id)
{
    g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, id);
    return cb_changes_new(bisect->baseline, options);
}

gboolean cb_bisect_try_all(CbBisect *bisect, const GPtrArray *sets, GArray *ids, GError **error)
{
    g_autofree CbTrial *trials = g_new(CbTrial, sets->len);
    for (guint i = 0; i < sets->len; i++)
        trials[i] = (CbTrial){ .options = sets->pdata[i],
                               .runs = bisect->c->repeat,
                               .may_put_aside = bisect->puts_aside };
    if (!cb_runner_try(bisect->runner, trials, sets->len, error))
        return FALSE;
    for (guint i = 0; i < sets->len; i++)
        g_array_append_vals(ids, &trials[i].outcome->id, 1);
    return TRUE;
}

const CbOutcome *cb_bisect_repeat_until_failure(CbBisect *bisect, const CbOptions *options,
                                                GError **error)
{
    CbTrial first = { .options = options, .runs = bisect->c->repeat, .no_image_fails = TRUE };
    if (!cb_put_aside_first_run(bisect, first, error) ||
        !cb_runner_try(bisect->runner, &first, 1, error))
        return NULL;
    CbTrial more = { .options = options,
                     .runs = CB_ODDS_BAD_END_RUNS,
                     .until = cb_failure_of(CB_FAILURE_ANY),
                     .unspared = cb_spending_runs_to_fail(bisect, first.outcome) };
    return cb_runner_try(bisect->runner, &more, 1, error) ? more.outcome : NULL;
}

guint cb_bisect_count_failed(const CbBisect *bisect, const GArray *ids)
{
    guint failed = 0;
    CB_FOR_EACH_STRUCT (const guint, id, ids)
        if (cb_outcome_failed(cb_runner_outcome(bisect->runner, *id)))
            failed++;
    return failed;
}

gboolean cb_bisect_is_answered(const CbBisect *bisect)
{
    CbFlipKind sought = cb_outcome_failed(bisect->baseline_outcome) ? CB_CURE : CB_TRIGGER;
    CB_FOR_EACH (const CbFinding, finding, bisect->conclusion->findings) {
        /* That an older target cannot build it says nothing about how it runs. */
        if (finding->kind == sought &&
            (sought == CB_CURE || !cb_failure_is_of_build(finding->failure)))
            return TRUE;
    }
    return FALSE;
}

gboolean cb_bisect_rule_out_luck(CbBisect *bisect, const GArray *ids, GError **error)
{
    return cb_bisect_count_failed(bisect, ids) ||
           cb_bisect_repeat_until_failure(bisect, bisect->baseline, error);
}

/* How long one run of it takes. `seconds` leaves out a run that it shares with another set. */
static double run_seconds(const CbOutcome *outcome)
{
    return MAX(outcome->fastest_run_s, outcome->runs ? outcome->seconds / (float)outcome->runs : 0);
}

gboolean cb_bisect_repeat_passes(CbBisect *bisect, const GArray *ids, GError **error)
{
    const CbOutcome *baseline = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!baseline)
        return FALSE;
    if (baseline->verdict != CB_VERDICT_PASS || bisect->only_builds ||
        cb_bisect_count_failed(bisect, ids))
        return TRUE;

    guint fewest = REPEAT_PASSES_RUNS;
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    g_autofree CbTrial *trials = g_new(CbTrial, ids->len);
    for (guint i = 0; i < ids->len; i++) {
        const CbOutcome *outcome = cb_runner_outcome(bisect->runner, cb_set_at(ids, i));
        double round_s = MAX(run_seconds(outcome), run_seconds(baseline)) * ids->len;
        guint runs = 1 + (guint)MIN(REPEAT_PASSES_S / round_s, REPEAT_PASSES_RUNS - 1);
        runs = MAX(runs, bisect->c->repeat);
        fewest = MIN(fewest, runs);
        g_ptr_array_add(sets, cb_runner_options(bisect->runner, outcome->id));
        trials[i] = (CbTrial){ .options = sets->pdata[i],
                               .runs = runs,
                               .until = cb_failure_of(CB_FAILURE_ANY),
                               .may_put_aside = bisect->puts_aside };
    }
    if (!cb_runner_try(bisect->runner, trials, ids->len, error))
        return FALSE;
    if (fewest < REPEAT_PASSES_RUNS && !cb_bisect_count_failed(bisect, ids))
        cb_conclusion_note(bisect->conclusion,
                           "Some sets were given only %u run%s. For a failure that comes and goes, "
                           "add --repeat %u.",
                           fewest, fewest == 1 ? "" : "s", REPEAT_PASSES_RUNS);
    return TRUE;
}

/* A resumed run has the outcomes of a command, but only a new run shows which compilers it uses.
 * A trial that keeps its build is not taken from an earlier part of the run. */
static gboolean find_resumed_compilers(CbBisect *bisect, GError **error)
{
    if (!cb_case_traits(bisect->c)->has_front_ends || !cb_outcome_judged(bisect->baseline_outcome))
        return TRUE;
    g_auto(GStrv) units = cb_builder_files(bisect->builder, bisect->c);
    CbTrial trial = {
        .options = bisect->baseline, .alteration = &cb_trial_apart, .runs = 1, .keeps_build = TRUE
    };
    return *units || cb_runner_try(bisect->runner, &trial, 1, error);
}

const CbOutcome *cb_bisect_start(CbBisect *bisect, const CbOptions *baseline, GError **error)
{
    if (!bisect->baseline && !cb_script_check(bisect->c, error))
        return NULL;
    CbOptions *copy = cb_options_copy(baseline);
    g_clear_pointer(&bisect->baseline, g_ptr_array_unref);
    bisect->baseline = copy;
    g_hash_table_remove_all(bisect->lost_kernels);
    cb_conclusion_free(bisect->conclusion);
    bisect->conclusion = cb_conclusion_new();

    CbJournal *journal = bisect->execution->journal;
    const CbOutcome *outcome = cb_bisect_try(bisect, bisect->baseline, 0, error);
    bisect->baseline_outcome = outcome;
    gboolean started = outcome &&
                       cb_journal_put_baseline(journal, bisect->c->name, outcome, error) &&
                       find_resumed_compilers(bisect, error) &&
                       cb_project_recall_flags(bisect, bisect->baseline, error);
    return started ? outcome : NULL;
}

/* The option that a refusal quotes, as in "Unknown option '--bogus'"; or NULL. */
static const CbOption *find_refused(const CbOptions *options, const char *reason)
{
    CB_FOR_EACH (const CbOption, option, options) {
        g_autofree char *value = g_strdup_printf("'%s'", option->value ? option->value : "");
        if ((strlen(option->text) > SHORT_FLAG && strstr(reason, option->text)) ||
            (option->value && strstr(reason, value)))
            return option;
    }
    return NULL;
}

gboolean cb_bisect_refuse(const CbBisect *bisect, const char *what, const CbOptions *options,
                          const char *reason, GError **error)
{
    const CbMatrix *matrix = cb_space_matrix(bisect->space);
    const CbOption *refused = find_refused(options, reason);
    const char *place = NULL;
    for (guint i = 0; !place && i < options->len; i++)
        if (!refused || refused == cb_options_at(options, i))
            place = cb_matrix_place_of(matrix, cb_options_at(options, i));
    const char *meant = refused ? cb_option_suggest(refused) : NULL;

    g_autofree char *flags = cb_bisect_describe(options);
    g_autofree char *hint = meant ? g_strdup_printf("did you mean %s?", meant)
                                  : g_strdup("nvcc refuses these flags whatever the source");
    return cb_fail(error, CB_ERROR_INPUT, "%s%s%s of '%s' (%s) is invalid: %s\nhint: %s",
                   place ? place : "", place ? ": " : "", what, bisect->c->name, flags, reason,
                   hint);
}

gboolean cb_bisect_try_baseline(CbBisect *bisect, gboolean no_image_fails, GError **error)
{
    CbTrial trial = {
        .options = bisect->baseline,
        .runs = bisect->c->repeat,
        .no_image_fails = no_image_fails,
    };
    if (!cb_runner_set_reference(bisect->runner, bisect->baseline, error) ||
        !cb_put_aside_first_run(bisect, trial, error) ||
        !cb_runner_try(bisect->runner, &trial, 1, error))
        return FALSE;
    return trial.outcome->verdict != CB_VERDICT_INVALID ||
           cb_bisect_refuse(bisect, "the baseline", bisect->baseline, trial.outcome->reason, error);
}

void cb_bisect_add_suspects(CbBisect *bisect, const CbChanges *changes, const GArray *ids)
{
    g_autoptr(CbOptions) added = cb_changes_added(changes, ids);
    g_autoptr(CbOptions) removed = cb_changes_removed(changes, ids);
    for (guint i = 0; i < added->len + removed->len; i++) {
        const CbOption *option =
            i < added->len ? cb_options_at(added, i) : cb_options_at(removed, i - added->len);
        if (!cb_options_contain(bisect->given, option))
            cb_words_add_once(bisect->conclusion->suspects, option->text);
    }
}
