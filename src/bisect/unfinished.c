#include "internal.h"

#include <math.h>

gboolean cb_unfinished_store(CbBisect *bisect, GError **error)
{
    CbConclusion so_far = *bisect->conclusion;
    so_far.is_unfinished = TRUE;
    return cb_journal_put_conclusion(bisect->execution->journal, bisect->c->name, &so_far, error);
}

void cb_unfinished_resume(CbBisect *bisect, CbConclusion *earlier)
{
    bisect->resumes_confirmation = TRUE;
    CB_FOR_EACH (CbFinding, finding, earlier->findings)
        g_ptr_array_add(bisect->resumed, finding);
    g_ptr_array_set_free_func(earlier->findings, NULL);
    g_ptr_array_set_size(earlier->findings, 0);
}

/* Those that the search has not come to again are still confirmed. */
static void restore_resumed(CbBisect *bisect)
{
    for (guint i = bisect->resumed->len; i-- > 0;) {
        const CbFinding *finding = bisect->resumed->pdata[i];
        guint from = finding->kind == CB_TRIGGER ? finding->passing : finding->failing;
        if (from == bisect->baseline_outcome->id)
            g_ptr_array_add(bisect->conclusion->findings,
                            g_ptr_array_remove_index(bisect->resumed, i));
    }
}

/* Of the sets that fail where the baseline passes, or the reverse, the one with the fewest changes;
 * or NULL. */
static const CbOutcome *find_nearest_flip(const CbBisect *bisect)
{
    const CbOutcome *baseline = bisect->baseline_outcome, *nearest = NULL;
    guint fewest = G_MAXUINT;
    for (guint id = 0; cb_outcome_judged(baseline) && id < cb_runner_count(bisect->runner); id++) {
        const CbOutcome *outcome = cb_runner_outcome(bisect->runner, id);
        if (!cb_outcome_judged(outcome) ||
            cb_outcome_failed(outcome) == cb_outcome_failed(baseline))
            continue;
        g_autoptr(CbChanges) changes = cb_bisect_changes_to(bisect, id);
        if (cb_changes_count(changes) < fewest) {
            fewest = cb_changes_count(changes);
            nearest = outcome;
        }
    }
    return nearest;
}

static void note_flip(CbBisect *bisect, const CbOutcome *changed)
{
    const CbOutcome *baseline = bisect->baseline_outcome;
    const CbOutcome *failing = cb_outcome_failed(changed) ? changed : baseline;
    const CbOutcome *passing = failing == changed ? baseline : changed;
    g_autoptr(CbChanges) changes = cb_bisect_changes_to(bisect, changed->id);
    g_autoptr(CbFinding) flip =
        cb_finding_new(failing == changed ? CB_TRIGGER : CB_CURE, failing->failure);
    cb_confirm_name_options(bisect, changes, flip);
    cb_bisect_add_suspects(bisect, changes, NULL);
    g_autofree char *change = cb_finding_describe_change(flip);
    double confidence = cb_odds_confidence(
        (CbTally){ failing->failures, failing->runs - failing->failures }, passing->runs);
    cb_conclusion_note(bisect->conclusion,
                       "So far it has failed (%s) in %u of %u runs with %s, and in %u of %u "
                       "without. The confidence that this is not luck is %.1f%%.",
                       failing->failure->signature, changed->failures, changed->runs, change,
                       baseline->failures, baseline->runs, floor(confidence * 1000) / 10);
}

gboolean cb_unfinished_conclude(CbBisect *bisect, GError **error)
{
    CbConclusion *conclusion = bisect->conclusion;
    if (!bisect->baseline_outcome)
        return TRUE;
    restore_resumed(bisect);
    gboolean is_answered = cb_bisect_is_answered(bisect);
    const CbOutcome *changed =
        is_answered || conclusion->unjudged ? NULL : find_nearest_flip(bisect);
    if (changed)
        note_flip(bisect, changed);
    cb_spending_note(bisect);

    const char *left = "find a set that ends otherwise than the baseline, narrow that to the "
                       "fewest flags, and confirm them";
    if (changed)
        left = "narrow that to the fewest flags, and confirm them";
    else if (is_answered)
        left = "any sets, files and repeats that the search has not come to";
    if (conclusion->explanation)
        cb_conclusion_note(conclusion, "Left to do: the experiments beyond the budget, and any "
                                       "other toolkits, bundle or reduction that you asked for.");
    else
        cb_conclusion_note(conclusion, "Left to do: %s%s.", left,
                           bisect->explains ? "; then the explanation" : "");
    cb_conclusion_tidy(conclusion);
    return cb_unfinished_store(bisect, error);
}
