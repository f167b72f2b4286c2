/* Compares the errors of builds, and tells in a few builds that no option of the catalogue touches
 * one, as none does a missing header. */
#include "cudabisect/base/path.h"
#include "internal.h"

#include <string.h>

gboolean cb_build_error_stops(const CbOutcome *outcome)
{
    return cb_outcome_failed(outcome) && outcome->detail &&
           (cb_failure_is(outcome->failure, CB_FAILURE_COMPILE) ||
            cb_failure_is(outcome->failure, CB_FAILURE_LINK));
}

char *cb_build_error_log(const CbBisect *bisect, const CbOutcome *outcome)
{
    const char *folder = cb_journal_folder(bisect->execution->journal);
    char *log = outcome->log ? cb_folder_read(folder, outcome->log, NULL) : NULL;
    return log ? log : g_strdup(outcome->detail ? outcome->detail : "");
}

CbSuggestions *cb_build_error_suggestions(const CbBisect *bisect, const CbOutcome *outcome)
{
    g_autofree char *log = cb_build_error_log(bisect, outcome);
    return cb_suggestions_read(log);
}

/* A diagnostic without the names of temporary files, which are new in each build. */
static char *lasting_part(const char *diagnostic)
{
    return cb_word_substitute(cb_diagnosis_message(diagnostic), "\\S*(?:tmpxft_|/cell-).*", "");
}

gboolean cb_build_error_recurs(const CbBisect *bisect, const CbOutcome *failed,
                               const CbOutcome *other)
{
    g_autofree char *log = cb_build_error_log(bisect, other);
    g_autofree char *message = failed->detail ? lasting_part(failed->detail) : NULL;
    return !other->built && message && strstr(log, message);
}

gboolean cb_build_error_is_known(const CbBisect *bisect, const CbOutcome *outcome)
{
    if (!cb_build_error_stops(outcome))
        return FALSE;
    g_autoptr(CbSuggestions) suggestions = cb_build_error_suggestions(bisect, outcome);
    return suggestions->problem != CB_PROBLEM_OTHER;
}

/* Whether ptxas gives up may depend on all the options together, so that one of them hides the cure
 * that another is. That is not so where it finds fault with the source. */
static gboolean is_source_error(const CbBisect *bisect, const CbOutcome *outcome)
{
    return cb_build_error_stops(outcome) && (!g_str_has_prefix(outcome->detail, "ptxas") ||
                                             cb_build_error_is_known(bisect, outcome));
}

static gboolean conflicts(const CbSpace *space, const guint *row)
{
    g_autoptr(CbOptions) options = cb_space_options(space, row);
    return cb_options_conflict(options);
}

/* Puts the value in the first of `rows` that can take it, or in a new one. */
static void place_value(const CbSpace *space, GPtrArray *rows, guint axis, guint value)
{
    CB_FOR_EACH (guint, row, rows) {
        if (row[axis] != 0)
            continue;
        row[axis] = value;
        if (!conflicts(space, row))
            return;
        row[axis] = 0;
    }
    g_autofree guint *row = g_new0(guint, cb_space_matrix(space)->axes->len);
    row[axis] = value;
    if (!conflicts(space, row))
        g_ptr_array_add(rows, g_steal_pointer(&row));
}

static void add_alone(const CbSpace *space, GPtrArray *rows, guint axis, guint value)
{
    guint *row = g_new0(guint, cb_space_matrix(space)->axes->len);
    row[axis] = value;
    g_ptr_array_add(rows, row);
}

/* A few rows that hold every value between them. */
static GPtrArray *pack_values(const CbSpace *space)
{
    const GPtrArray *axes = cb_space_matrix(space)->axes;
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    for (guint axis = 0; axis < axes->len; axis++)
        for (guint value = 1; value < ((const CbAxis *)axes->pdata[axis])->values->len; value++)
            place_value(space, rows, axis, value);
    return rows;
}

/* Builds `rows`, and clears `unaffected` if one that is valid does not print `message`. The values
 * of those that are invalid and do not print it are added to `untried`, each alone. */
static gboolean build_rows(CbBisect *bisect, const CbSpace *space, const GPtrArray *rows,
                           const char *message, GPtrArray *untried, gboolean *unaffected,
                           GError **error)
{
    g_autoptr(GPtrArray) sets = cb_bisect_new_sets();
    const CbAlteration logged = { .keeps_output = TRUE };
    g_autofree CbTrial *trials = g_new(CbTrial, rows->len);
    for (guint i = 0; i < rows->len; i++) {
        g_ptr_array_add(sets, cb_space_options(space, rows->pdata[i]));
        trials[i] =
            (CbTrial){ .options = sets->pdata[i], .alteration = &logged, .build_only = TRUE };
    }
    if (!cb_runner_try(bisect->runner, trials, rows->len, error))
        return FALSE;

    for (guint i = 0; i < rows->len; i++) {
        /* The log tells even where the outcome does not, since an option is invalid here. */
        const char *log = trials[i].output->log;
        if (!trials[i].outcome->built && log && strstr(log, message))
            continue;
        *unaffected &= trials[i].outcome->verdict == CB_VERDICT_INVALID;
        const guint *row = rows->pdata[i];
        for (guint axis = 0; untried && axis < cb_space_matrix(space)->axes->len; axis++)
            if (row[axis] != 0)
                add_alone(space, untried, axis, row[axis]);
    }
    return TRUE;
}

gboolean cb_build_error_check(CbBisect *bisect, const CbSpace *space, gboolean *unaffected,
                              GError **error)
{
    const CbOutcome *baseline = cb_bisect_try(bisect, bisect->baseline, 0, error);
    *unaffected =
        baseline && is_source_error(bisect, baseline) && !cb_options_conflict(bisect->baseline);
    if (!*unaffected)
        return baseline != NULL;

    g_autofree char *message = lasting_part(baseline->detail);
    g_autoptr(GPtrArray) rows = pack_values(space);
    g_autoptr(GPtrArray) untried = g_ptr_array_new_with_free_func(g_free);
    if (!build_rows(bisect, space, rows, message, untried, unaffected, error) ||
        (*unaffected && !build_rows(bisect, space, untried, message, NULL, unaffected, error)))
        return FALSE;
    if (*unaffected)
        cb_conclusion_note(bisect->conclusion,
                           "No option of the catalogue touches this error: it is the same in a few "
                           "more builds that hold all of them. Not tried: each of them alone, and "
                           "options such as -I and -l.");
    return TRUE;
}
