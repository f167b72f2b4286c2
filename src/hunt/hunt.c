/* A hunt's baseline, and the simplest ways of trying things from it. */
#include "cudabisect/error.h"
#include "cudabisect/odds.h"
#include "cudabisect/script.h"
#include "evidence.h"

#include <string.h>

enum {
    SHORT_FLAG = 3, /* flags this short, such as -g, turn up in any message */
    HARDER_LOOK_S = 10,
    HARDER_LOOK_RUNS = 20, /* these miss a failure of 1 run in 5 about once in 100 */
};

CbHunt *cb_hunt_new(CbSubject *subject, const CbSpace *space)
{
    CbHunt *hunt = g_new0(CbHunt, 1);
    hunt->subject = subject;
    hunt->space = space;
    hunt->conclusion = cb_conclusion_new();
    hunt->hangs = g_hash_table_new(NULL, NULL);
    return hunt;
}

void cb_hunt_free(CbHunt *hunt)
{
    g_clear_pointer(&hunt->baseline, g_ptr_array_unref);
    g_clear_pointer(&hunt->given, g_ptr_array_unref);
    cb_conclusion_free(hunt->conclusion);
    g_hash_table_unref(hunt->hangs);
    g_free(hunt);
}

char *cb_hunt_describe(const CbOptions *options)
{
    g_autofree const char **texts = cb_options_texts(options);
    return *texts ? g_strjoinv(" ", (char **)texts) : g_strdup("no flags");
}

static char *join_words(const CbOptions *options)
{
    g_autofree const char **words = cb_options_words(options);
    return g_strjoinv("\n", (char **)words);
}

gboolean cb_hunt_changes_flags(const CbHunt *hunt, const CbOptions *options)
{
    g_autofree char *before = join_words(hunt->baseline);
    g_autofree char *after = join_words(options);
    return !g_str_equal(before, after);
}

const CbOutcome *cb_hunt_try(CbHunt *hunt, const CbOptions *options, guint runs, GError **error)
{
    CbTrial trial = { .options = options, .runs = runs };
    return cb_subject_try(hunt->subject, &trial, 1, error) ? trial.outcome : NULL;
}

GPtrArray *cb_hunt_new_sets(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

gboolean cb_hunt_try_all(CbHunt *hunt, const GPtrArray *sets, GArray *ids, GError **error)
{
    guint repeat = cb_subject_case(hunt->subject)->repeat;
    g_autofree CbTrial *trials = g_new(CbTrial, sets->len);
    for (guint i = 0; i < sets->len; i++)
        trials[i] = (CbTrial){ .options = sets->pdata[i], .runs = repeat };
    if (!cb_subject_try(hunt->subject, trials, sets->len, error))
        return FALSE;
    for (guint i = 0; i < sets->len; i++)
        g_array_append_vals(ids, &trials[i].outcome->id, 1);
    return TRUE;
}

const CbOutcome *cb_hunt_provoke(CbHunt *hunt, const CbOptions *options, GError **error)
{
    guint repeat = cb_subject_case(hunt->subject)->repeat;
    CbTrial first = { .options = options, .runs = repeat, .users_own = TRUE };
    CbTrial more = { .options = options, .runs = CB_ODDS_PATIENCE, .until = CB_ANY_FAILURE };
    gboolean tried = cb_subject_try(hunt->subject, &first, 1, error) &&
                     cb_subject_try(hunt->subject, &more, 1, error);
    return tried ? more.outcome : NULL;
}

guint cb_hunt_count_failed(const CbHunt *hunt, const GArray *ids)
{
    guint failed = 0;
    for (guint i = 0; i < ids->len; i++)
        if (cb_outcome_failed(cb_subject_outcome(hunt->subject, g_array_index(ids, guint, i))))
            failed++;
    return failed;
}

gboolean cb_hunt_rule_out_luck(CbHunt *hunt, const GArray *ids, GError **error)
{
    return cb_hunt_count_failed(hunt, ids) || cb_hunt_provoke(hunt, hunt->baseline, error);
}

gboolean cb_hunt_look_harder(CbHunt *hunt, const GArray *ids, GError **error)
{
    const CbOutcome *baseline = cb_hunt_try(hunt, hunt->baseline, 0, error);
    if (!baseline)
        return FALSE;
    if (baseline->verdict != CB_VERDICT_PASS || cb_evidence_is_of_builds(hunt) ||
        cb_hunt_count_failed(hunt, ids))
        return TRUE;

    double round_s = (double)baseline->seconds / baseline->runs * ids->len;
    guint runs = 1 + (guint)MIN(HARDER_LOOK_S / round_s, HARDER_LOOK_RUNS - 1);
    runs = MAX(runs, cb_subject_case(hunt->subject)->repeat);
    g_autoptr(GPtrArray) sets = cb_hunt_new_sets();
    g_autofree CbTrial *trials = g_new(CbTrial, ids->len);
    for (guint i = 0; i < ids->len; i++) {
        g_ptr_array_add(sets, cb_subject_options(hunt->subject, g_array_index(ids, guint, i)));
        trials[i] = (CbTrial){ .options = sets->pdata[i], .runs = runs, .until = CB_ANY_FAILURE };
    }
    if (!cb_subject_try(hunt->subject, trials, ids->len, error))
        return FALSE;
    if (runs < HARDER_LOOK_RUNS && !cb_hunt_count_failed(hunt, ids))
        cb_conclusion_note(hunt->conclusion,
                           "Each set was run %u time%s. For a failure that comes and goes, add "
                           "--repeat %u.",
                           runs, runs == 1 ? "" : "s", HARDER_LOOK_RUNS);
    return TRUE;
}

const CbOutcome *cb_hunt_start(CbHunt *hunt, const CbOptions *baseline, GError **error)
{
    if (!hunt->baseline && !cb_script_check(cb_subject_case(hunt->subject), error))
        return NULL;
    CbOptions *copy = cb_options_copy(baseline);
    g_clear_pointer(&hunt->baseline, g_ptr_array_unref);
    hunt->baseline = copy;
    cb_conclusion_free(hunt->conclusion);
    hunt->conclusion = cb_conclusion_new();

    CbJournal *journal = cb_lab_settings(cb_subject_lab(hunt->subject))->journal;
    const char *name = cb_subject_case(hunt->subject)->name;
    const CbOutcome *outcome = cb_hunt_try(hunt, hunt->baseline, 0, error);
    return outcome && cb_journal_put_baseline(journal, name, outcome, error) ? outcome : NULL;
}

/* The option that a refusal quotes, as in "Unknown option '--bogus'"; or NULL. */
static const CbOption *find_refused(const CbOptions *options, const char *reason)
{
    for (guint i = 0; i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        g_autofree char *value = g_strdup_printf("'%s'", option->value ? option->value : "");
        if ((strlen(option->text) > SHORT_FLAG && strstr(reason, option->text)) ||
            (option->value && strstr(reason, value)))
            return option;
    }
    return NULL;
}

gboolean cb_hunt_refuse(const CbHunt *hunt, const char *what, const CbOptions *options,
                        const char *reason, GError **error)
{
    const CbMatrix *matrix = cb_space_matrix(hunt->space);
    const CbOption *refused = find_refused(options, reason);
    const char *place = NULL;
    for (guint i = 0; !place && i < options->len; i++)
        if (!refused || refused == cb_options_at(options, i))
            place = cb_matrix_place_of(matrix, cb_options_at(options, i));
    const char *meant = refused ? cb_option_suggest(refused) : NULL;

    g_autofree char *flags = cb_hunt_describe(options);
    g_autofree char *hint = meant ? g_strdup_printf("did you mean %s?", meant)
                                  : g_strdup("nvcc refuses these flags whatever the source");
    return cb_fail(error, CB_ERROR_INPUT, "%s%s%s of '%s' (%s) is invalid: %s\nhint: %s",
                   place ? place : "", place ? ": " : "", what,
                   cb_subject_case(hunt->subject)->name, flags, reason, hint);
}

gboolean cb_hunt_try_baseline(CbHunt *hunt, gboolean users_own, GError **error)
{
    CbTrial trial = {
        .options = hunt->baseline,
        .runs = cb_subject_case(hunt->subject)->repeat,
        .users_own = users_own,
    };
    if (!cb_subject_set_reference(hunt->subject, hunt->baseline, error) ||
        !cb_subject_try(hunt->subject, &trial, 1, error))
        return FALSE;
    return trial.outcome->verdict != CB_VERDICT_INVALID ||
           cb_hunt_refuse(hunt, "the baseline", hunt->baseline, trial.outcome->reason, error);
}

void cb_hunt_add_suspects(CbHunt *hunt, const CbChanges *changes, const GArray *ids)
{
    g_autoptr(CbOptions) added = cb_changes_added(changes, ids);
    g_autoptr(CbOptions) removed = cb_changes_removed(changes, ids);
    for (guint i = 0; i < added->len + removed->len; i++) {
        const CbOption *option =
            i < added->len ? cb_options_at(added, i) : cb_options_at(removed, i - added->len);
        GPtrArray *suspects = hunt->conclusion->suspects;
        if (!cb_options_contain(hunt->given, option) &&
            !g_ptr_array_find_with_equal_func(suspects, option->text, g_str_equal, NULL))
            g_ptr_array_add(suspects, g_strdup(option->text));
    }
}
