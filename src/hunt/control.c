/* The control: a flip says something about an option only if a harmless option does not flip too.
 */
#include "cudabisect/odds.h"
#include "cudabisect/script.h"
#include "evidence.h"

#define UNUSED_NAME "CUDABISECT_CONTROL"

/* As a variant, it stays out of the case's results, and shares no run with the baseline. */
static const CbVariant control_variant = { .label = "control" };

/* A test that takes no flags at all may still be sound for a change of the environment. */
static const CbOption *choose_harmless(const CbHunt *hunt, const CbOptions *changed)
{
    return cb_hunt_changes_flags(hunt, changed) ? cb_option_from_text("-D" UNUSED_NAME)
                                                : cb_option_of_env(UNUSED_NAME, "1");
}

static void blame_test(CbHunt *hunt, const CbFlip *flip, const CbOption *harmless,
                       const CbOutcome *control)
{
    GString *reason = g_string_new("the test is at fault, since it ");
    if (flip->kind == CB_TRIGGER)
        g_string_append_printf(reason, "fails (%s)", control->signature);
    else
        g_string_append(reason, "stops failing");
    g_string_append_printf(reason, " even with %s, which can change nothing", harmless->text);
    if (flip->kind == CB_TRIGGER && control->detail)
        g_string_append_printf(reason, ": %s", control->detail);

    CbConclusion *conclusion = hunt->conclusion;
    conclusion->test_at_fault = TRUE;
    g_ptr_array_set_size(conclusion->findings, 0);
    g_free(conclusion->unjudged);
    conclusion->unjudged = g_string_free(reason, FALSE);

    const char *text = cb_subject_case(hunt->subject)->script;
    g_autoptr(CbScript) script = text ? cb_script_read(text) : NULL;
    if (script && script->several && script->use == CB_SCRIPT_GETS_FLAGS)
        cb_conclusion_note(conclusion,
                           "The flags were added to the script's last command, '%s'. If they "
                           "belong elsewhere, write \"$@\" there.",
                           script->last);
    else
        cb_conclusion_note(conclusion,
                           "Check that the test takes any flag, and that it does not "
                           "depend on an earlier run, or on when or where it is built.");
}

static gboolean shows_flip(const CbFlip *flip, CbTally tally, guint runs)
{
    return flip->kind == CB_TRIGGER ? tally.hits > 0 : tally.hits == 0 && tally.clean >= runs;
}

/* One run is enough against a steady trigger. Against a cure it runs until it fails. */
static guint count_runs(const CbHunt *hunt, const CbFlip *flip, const CbOutcome *baseline,
                        const CbOutcome *changed)
{
    if (cb_evidence_is_certain(flip))
        return 1;
    if (flip->kind == CB_TRIGGER)
        return cb_odds_probe_runs(cb_evidence_tally(hunt, flip, changed));
    return cb_odds_clean_runs(cb_evidence_tally(hunt, flip, baseline));
}

gboolean cb_control_check(CbHunt *hunt, const CbFlip *flip, const CbOptions *changed,
                          gboolean *stands, GError **error)
{
    *stands = FALSE;
    CbTrial baseline = { .options = hunt->baseline }, suspect = { .options = changed };
    if (!cb_subject_try(hunt->subject, &baseline, 1, error) ||
        !cb_subject_try(hunt->subject, &suspect, 1, error))
        return FALSE;

    g_autoptr(CbOptions) options = cb_options_copy(hunt->baseline);
    const CbOption *harmless = choose_harmless(hunt, changed);
    g_ptr_array_add(options, (gpointer)harmless);
    CbTrial control = { .options = options,
                        .variant = &control_variant,
                        .runs = count_runs(hunt, flip, baseline.outcome, suspect.outcome),
                        .until = flip->signature };
    if (!cb_subject_try(hunt->subject, &control, 1, error))
        return FALSE;
    if (!shows_flip(flip, cb_evidence_tally(hunt, flip, control.outcome), control.runs)) {
        *stands = TRUE;
        return TRUE;
    }

    /* It may only have met a rare failure that the baseline has too. */
    gboolean flips = cb_evidence_is_certain(flip);
    if (!flips && !cb_evidence_compare(hunt, flip, &baseline, &control, &flips, error))
        return FALSE;
    if (!flips)
        return cb_evidence_compare(hunt, flip, &suspect, &control, stands, error);
    blame_test(hunt, flip, harmless, control.outcome);
    return TRUE;
}
