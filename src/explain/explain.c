#include "cudabisect/explain.h"

#include "cudabisect/files.h"
#include "steps.h"

/* An option for one tool alone says more than one that reaches it among others: -Xcicc than -G. */
static guint lateness_of_option(const CbOption *option)
{
    return 2 * option->stage + g_str_has_prefix(option->name, "-X");
}

/* A finding acts from the first stage that any of its options reaches. */
static guint lateness(const CbFinding *finding)
{
    guint earliest = G_MAXUINT;
    for (char **text = finding->flags; *text; text++)
        earliest = MIN(earliest, lateness_of_option(cb_option_from_text(*text)));
    for (char **text = finding->without; *text; text++)
        earliest = MIN(earliest, lateness_of_option(cb_option_from_text(*text)));
    return earliest;
}

static gboolean is_better(const CbFinding *finding, const CbFinding *best)
{
    if (finding->confirmed != best->confirmed)
        return finding->confirmed;
    return lateness(finding) > lateness(best);
}

/* The index of the finding to narrow, or -1. Where the baseline fails, the failure to explain is
 * its own, not one that a trigger turns it into. */
static int choose_finding(const CbHunt *hunt, const CbOutcome *baseline)
{
    const GPtrArray *findings = hunt->conclusion->findings;
    CbFlipKind kind = cb_outcome_failed(baseline) ? CB_CURE : CB_TRIGGER;
    int best = -1;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        if (finding->kind == kind && (best < 0 || is_better(finding, findings->pdata[best])))
            best = (int)i;
    }
    return best;
}

static gboolean narrow_files(CbInquiry *inquiry, GError **error)
{
    if (!inquiry->facts.flips)
        return TRUE;
    g_autofree char *why_not = NULL;
    if (!inquiry->finding->files &&
        !cb_files_narrow(inquiry->hunt, inquiry->finding, &why_not, error))
        return FALSE;
    inquiry->explanation->files = g_strdupv(inquiry->finding->files);
    return !why_not || cb_inquiry_skip(inquiry, "File", "%s", why_not);
}

static gboolean state_failure(CbInquiry *inquiry, GError **error)
{
    (void)error;
    if (inquiry->facts.build_fails && inquiry->failure->detail)
        cb_inquiry_say(inquiry, "The build fails with: %s", inquiry->failure->detail);
    return TRUE;
}

static gboolean classify(CbInquiry *inquiry, GError **error)
{
    (void)error;
    CbClass class = cb_class_choose(&inquiry->facts);
    inquiry->explanation->class = g_strdup(class.name);
    cb_inquiry_say(inquiry, "%s", class.reason);
    cb_inquiry_advise(inquiry, "%s", class.advice);
    return TRUE;
}

/* `folder`, or where there are several cases, a folder in it for this one. */
static char *folder_of_case(const CbHunt *hunt, const char *folder)
{
    if (cb_space_matrix(hunt->space)->cases->len == 1)
        return g_strdup(folder);
    g_autofree char *name = g_uri_escape_string(cb_subject_case(hunt->subject)->name, " ", TRUE);
    return g_strconcat(folder, *name == '.' ? "/_" : "/", name, NULL);
}

static gboolean inquire(CbInquiry *inquiry, const CbExplainSettings *settings, GError **error)
{
    static CbStepFunc *const steps[] = {
        state_failure,         cb_explain_stage,
        narrow_files,          cb_explain_kernels,
        cb_explain_pass,       cb_explain_difference,
        cb_explain_sanitizers, cb_explain_numerics,
        cb_explain_causes,     classify,
    };
    for (guint i = 0; i < G_N_ELEMENTS(steps); i++)
        if (!steps[i](inquiry, error))
            return FALSE;

    const CbJournal *journal = cb_lab_settings(cb_subject_lab(inquiry->hunt->subject))->journal;
    g_autofree char *all_reduced = g_build_filename(cb_journal_folder(journal), "reduced", NULL);
    g_autofree char *reduced = folder_of_case(inquiry->hunt, all_reduced);
    if (settings->reduce && !cb_explain_reduce(inquiry, reduced, settings->reduce_timeout_s, error))
        return FALSE;
    if (!settings->bundle_dir)
        return TRUE;
    g_autofree char *bundle = folder_of_case(inquiry->hunt, settings->bundle_dir);
    return cb_explain_bundle(inquiry, bundle, reduced, error);
}

/* Stands for the baseline's failure where no option flips it. */
static CbFinding *finding_without_flip(const CbHunt *hunt, const CbOutcome *baseline)
{
    CbFinding *finding = cb_finding_new(CB_CURE, baseline->signature);
    finding->passing = finding->failing = baseline->id;
    finding->ran = !cb_subject_case(hunt->subject)->gpu || cb_subject_gpu(hunt->subject);
    return finding;
}

gboolean cb_explain(CbHunt *hunt, const CbExplainSettings *settings, GError **error)
{
    if (!hunt->baseline || hunt->conclusion->unjudged)
        return TRUE;
    CbTrial baseline = { .options = hunt->baseline };
    if (!cb_subject_try(hunt->subject, &baseline, 1, error))
        return FALSE;
    int index = choose_finding(hunt, baseline.outcome);
    if (index < 0 && !cb_outcome_failed(baseline.outcome)) {
        if (settings->bundle_dir || settings->reduce)
            cb_conclusion_note(hunt->conclusion, "There is no failure to bundle or reduce.");
        return TRUE;
    }

    g_autoptr(CbFinding) stand_in = index < 0 ? finding_without_flip(hunt, baseline.outcome) : NULL;
    g_autoptr(CbInquiry) inquiry = cb_inquiry_new(
        hunt, stand_in ? stand_in : hunt->conclusion->findings->pdata[index], index >= 0, error);
    if (!inquiry)
        return FALSE;
    inquiry->explanation->finding = index;
    if (!inquire(inquiry, settings, error))
        return FALSE;
    hunt->conclusion->explanation = g_steal_pointer(&inquiry->explanation);
    return TRUE;
}
