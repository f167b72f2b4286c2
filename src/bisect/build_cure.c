/* Looks for a cure of a compile or link error, in the order of the table `steps`. The diagnostics
 * only choose what is tried first: a cure is a set that has been built. */
#include "internal.h"

#include <stdlib.h>

enum { DEFAULT_STANDARD = 17 };

void cb_attempt_move(CbAttempt *attempt, const CbOptions *options, const CbOutcome *outcome)
{
    CbOptions *copy = cb_options_copy(options);
    g_clear_pointer(&attempt->options, g_ptr_array_unref);
    g_clear_pointer(&attempt->suggestions, cb_suggestions_free);
    attempt->options = copy;
    attempt->outcome = outcome;
    attempt->suggestions = cb_build_error_suggestions(attempt->bisect, outcome);
}

static void clear_attempt(CbAttempt *attempt)
{
    g_clear_pointer(&attempt->options, g_ptr_array_unref);
    g_clear_pointer(&attempt->suggestions, cb_suggestions_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbAttempt, clear_attempt)

/* That the program then fails when it is run takes nothing from a cure of its build. */
static CbFlip cure_by(const CbBisect *bisect, const CbOutcome *outcome)
{
    return cb_flip_of(bisect, CB_CURE, bisect->baseline_outcome->failure,
                      outcome->built ? outcome->failure : NULL);
}

gboolean cb_attempt_is_passed(const CbAttempt *attempt, const CbOutcome *outcome)
{
    return outcome->built ||
           (cb_failure_is(attempt->outcome->failure, CB_FAILURE_COMPILE) &&
            cb_failure_is(outcome->failure, CB_FAILURE_LINK) && cb_build_error_stops(outcome));
}

const CbOutcome *cb_attempt_try(CbAttempt *attempt, const CbOptions *options, GError **error)
{
    CbBisect *bisect = attempt->bisect;
    const CbOutcome *outcome = cb_bisect_try(bisect, options, bisect->c->repeat, error);
    if (!outcome)
        return NULL;
    CbFlip cure = cure_by(bisect, outcome);
    if (outcome->built && cb_flip_tally(bisect, &cure, outcome).clean)
        cb_attempt_move(attempt, options, outcome);
    return outcome;
}

const CbOutcome *cb_attempt_add(CbAttempt *attempt, const CbOptions *more, GError **error)
{
    const CbBisect *bisect = attempt->bisect;
    const CbRecordedFlags *recorded =
        cb_builder_recorded_flags(bisect->builder, bisect->c, attempt->options);
    g_autoptr(CbOptions) added = cb_options_copy(NULL);
    CB_FOR_EACH (CbOption, option, more)
        if ((option->traits & CB_TRAIT_TARGET) || !cb_options_contain(attempt->options, option))
            g_ptr_array_add(added, option);
    if ((recorded && !recorded->has_nvcc_call) ||
        !cb_builder_takes(bisect->builder, bisect->c, added))
        return attempt->outcome;
    g_autoptr(CbOptions) options = cb_options_layer(attempt->options, added);
    return cb_attempt_try(attempt, options, error);
}

static const CbOutcome *add_option(CbAttempt *attempt, const CbOption *option, GError **error)
{
    g_autoptr(CbOptions) more = cb_options_copy(NULL);
    g_ptr_array_add(more, (void *)option);
    return cb_attempt_add(attempt, more, error);
}

/* One error may hide the next, so it goes on for as long as new flags are suggested. */
static gboolean add_suggested(CbAttempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    while (!attempt->outcome->built && !g_ptr_array_find(seen, attempt->outcome, NULL)) {
        g_ptr_array_add(seen, (void *)attempt->outcome);
        const CbOutcome *next = cb_attempt_add(attempt, attempt->suggestions->flags, error);
        if (!next)
            return FALSE;
        if (!cb_build_error_stops(next) ||
            cb_build_error_recurs(attempt->bisect, attempt->outcome, next))
            continue;
        g_autoptr(CbOptions) options = cb_runner_options(attempt->bisect->runner, next->id);
        cb_attempt_move(attempt, options, next);
    }
    return TRUE;
}

static gboolean search_blamed_targets(CbAttempt *attempt, GError **error)
{
    CbProblem problem = attempt->suggestions->problem;
    return (problem != CB_PROBLEM_TARGET && problem != CB_PROBLEM_TOOLKIT) ||
           cb_build_targets_search(attempt, error);
}

/* Code may use what only some targets have, with an error that does not say so. */
static gboolean search_unblamed_targets(CbAttempt *attempt, GError **error)
{
    CbProblem problem = attempt->suggestions->problem;
    return (problem != CB_PROBLEM_OTHER && problem != CB_PROBLEM_LIMIT) ||
           cb_build_targets_search(attempt, error);
}

/* The same goes for standards of C++. */
static gboolean try_standards(CbAttempt *attempt, GError **error)
{
    const CbBisect *bisect = attempt->bisect;
    if (attempt->suggestions->problem != CB_PROBLEM_OTHER ||
        attempt->outcome->failure->kind != CB_FAILURE_COMPILE ||
        g_str_has_prefix(attempt->outcome->detail, "ptxas"))
        return TRUE;
    const CbRecordedFlags *recorded =
        cb_builder_recorded_flags(bisect->builder, bisect->c, attempt->options);
    const CbOption *own = cb_options_find(recorded ? recorded->given : attempt->options, "-std");
    gulong year =
        own ? strtoul(own->value + strcspn(own->value, G_CSET_DIGITS), NULL, 10) : DEFAULT_STANDARD;
    return (year == DEFAULT_STANDARD ||
            add_option(attempt, cb_option_from_text("-std=c++17"), error)) &&
           (attempt->outcome->built || year > DEFAULT_STANDARD ||
            add_option(attempt, cb_option_from_text("-std=c++20"), error));
}

/* The newest first. */
static gboolean try_toolkits(CbAttempt *attempt, GError **error)
{
    const char *own = attempt->outcome->nvcc;
    g_autoptr(CbWords) versions = cb_installed_versions(CB_TOOLKIT_NVCC);
    for (guint i = versions->len; i-- > 0 && !attempt->outcome->built;)
        if (g_strcmp0(versions->pdata[i], own) != 0 &&
            !add_option(attempt, cb_option_of_cuda(versions->pdata[i]), error))
            return FALSE;
    return TRUE;
}

/* One that has all the targets is a better cure than giving some up. */
static gboolean try_blamed_toolkits(CbAttempt *attempt, GError **error)
{
    return attempt->suggestions->problem != CB_PROBLEM_TOOLKIT || try_toolkits(attempt, error);
}

/* It is the one option of the catalogue that changes the source. */
static gboolean try_ndebug(CbAttempt *attempt, GError **error)
{
    return add_option(attempt, cb_option_from_text("-DNDEBUG"), error) != NULL;
}

static gboolean (*const steps[])(CbAttempt *, GError **) = {
    add_suggested,
    try_blamed_toolkits,
    search_blamed_targets,
    cb_build_flags_drop_suspects,
    cb_build_flags_drop_all,
    try_standards,
    search_unblamed_targets,
    try_ndebug,
    try_toolkits,
    cb_build_flags_drop_each,
};

/* ---- From a set that builds to findings */

/* Whether the set is the user's command less some flags, and needs none of the others put back. */
static gboolean is_lean_command(const CbAttempt *attempt, guint step)
{
    const CbBisect *bisect = attempt->bisect;
    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, attempt->options);
    g_autoptr(CbOptions) added = cb_changes_added(changes, NULL);
    return added->len == 0 && !attempt->outcome->failure && !attempt->has_put_back &&
           (steps[step] == cb_build_flags_drop_suspects || steps[step] == cb_build_flags_drop_all);
}

/* Starts again from the command without those flags, and finds the triggers among them. */
static gboolean find_triggers(const CbAttempt *attempt, GError **error)
{
    CbBisect *bisect = attempt->bisect;
    g_autoptr(GArray) ids = cb_set_new(0);
    g_array_append_vals(ids, &bisect->baseline_outcome->id, 1);
    if (!cb_bisect_start(bisect, attempt->options, error))
        return FALSE;
    bisect->conclusion->baseline_label = g_strdup("without the command's optional flags");
    g_autofree char *kept = cb_options_join(bisect->baseline);
    if (bisect->baseline->len > 0)
        cb_conclusion_note(bisect->conclusion, "These options were kept in every build: %s.", kept);
    return cb_bisect_examine(bisect, ids, error);
}

/* The minimal cures (CbOptions) within the attempt. Its targets stay as they are, since a part of
 * them would give up more. */
static GPtrArray *minimise(const CbAttempt *attempt, const CbFlip *flip, GError **error)
{
    g_autoptr(CbOptions) targets = cb_options_with(attempt->options, CB_TRAIT_TARGET);
    g_autoptr(CbOptions) start = cb_options_layer(attempt->bisect->baseline, targets);
    g_autoptr(CbChanges) changes = cb_changes_new(start, attempt->options);
    g_autoptr(GPtrArray) cures = cb_bisect_new_sets();
    if (cb_changes_count(changes) > 1) {
        g_autoptr(CbCauses) found = cb_bisect_search_changes(attempt->bisect, flip, changes, error);
        if (!found)
            return NULL;
        CB_FOR_EACH (const GArray, ids, found->causes)
            g_ptr_array_add(cures, cb_changes_apply(changes, ids));
    }
    if (cures->len == 0)
        g_ptr_array_add(cures, cb_options_copy(attempt->options));
    return g_steal_pointer(&cures);
}

static gboolean confirm(CbBisect *bisect, const CbFlip *flip, CbOptions *cure, GError **error)
{
    gboolean stands;
    if (!cb_control_check(bisect, flip, cure, &stands, error))
        return FALSE;
    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, cure);
    CbCandidate candidate = { *flip, cure, changes };
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    g_ptr_array_add(candidates, &candidate);
    return !stands || cb_confirm_candidates(bisect, candidates, error);
}

static gboolean find_cures(const CbAttempt *attempt, GError **error)
{
    CbBisect *bisect = attempt->bisect;
    CbFlip flip = cure_by(bisect, attempt->outcome);
    g_autoptr(GPtrArray) cures = minimise(attempt, &flip, error);
    CB_FOR_EACH (CbOptions, cure, cures)
        if (!confirm(bisect, &flip, cure, error))
            return FALSE;
    if (attempt->outcome->failure && bisect->conclusion->findings->len > 0)
        cb_conclusion_note(bisect->conclusion, "Once it builds, it fails when it is run (%s).",
                           attempt->outcome->failure->signature);
    cb_conclusion_tidy(bisect->conclusion);
    cb_project_note_findings(bisect);
    return cures != NULL;
}

/* Triggers need a command to start from that has all the kernels. */
static gboolean conclude(const CbAttempt *attempt, guint step, GError **error)
{
    if (!is_lean_command(attempt, step))
        return find_cures(attempt, error);
    const char *lost;
    return cb_cure_find_lost_kernel(attempt->bisect, attempt->options, &lost, error) &&
           (lost ? find_cures : find_triggers)(attempt, error);
}

/* ---- With no cure */

static void note_progress(const CbAttempt *attempt)
{
    CbBisect *bisect = attempt->bisect;
    g_autoptr(CbChanges) changes = cb_changes_new(bisect->baseline, attempt->options);
    if (cb_changes_count(changes) == 0)
        return;
    g_autoptr(CbFinding) finding = cb_finding_new(CB_CURE, NULL);
    cb_confirm_name_options(bisect, changes, finding);
    g_autofree char *change = cb_finding_describe_change(finding);
    cb_conclusion_note(bisect->conclusion,
                       "That error is cured by %s, but the build then stops at another: %s", change,
                       attempt->outcome->detail);
}

static void require_nvcc(CbBisect *bisect)
{
    const CbRecordedFlags *recorded =
        cb_builder_recorded_flags(bisect->builder, bisect->c, bisect->baseline);
    if (!recorded || recorded->has_nvcc_call ||
        cb_options_value_of(bisect->baseline, CB_OPTION_HOST_FLAGS))
        return;
    bisect->conclusion->unjudged =
        g_strdup("the build fails before it calls nvcc, so no flag of nvcc's can reach it");
    cb_conclusion_note(bisect->conclusion,
                       "--host-flags gives the options to the host compiler too. If clang is the "
                       "CUDA compiler: " CB_CLANG_NOT_SEARCHED ".");
}

gboolean cb_build_cure_search(CbBisect *bisect, gboolean *done, GError **error)
{
    *done = FALSE;
    const CbOutcome *baseline = bisect->baseline_outcome;
    if (!cb_build_error_stops(baseline))
        return TRUE;
    g_auto(CbAttempt) attempt = { .bisect = bisect };
    cb_attempt_move(&attempt, bisect->baseline, baseline);

    for (guint step = 0; step < G_N_ELEMENTS(steps) && !*done; step++) {
        if (!steps[step](&attempt, error))
            return FALSE;
        if (!attempt.outcome->built)
            continue;
        if (!conclude(&attempt, step, error))
            return FALSE;
        *done = bisect->conclusion->findings->len > 0 || bisect->conclusion->unjudged ||
                bisect->baseline_outcome != baseline;
        cb_attempt_move(&attempt, bisect->baseline, bisect->baseline_outcome);
    }
    cb_cure_note_findings(bisect);
    if (*done)
        return TRUE;
    note_progress(&attempt);
    require_nvcc(bisect);
    *done = bisect->conclusion->unjudged || attempt.outcome != baseline;
    return TRUE;
}
