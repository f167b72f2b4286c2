/* Joins the pure search to the lab: ids become trials, and outcomes become tallies. */
#include "evidence.h"

#include "cudabisect/intern.h"
#include "cudabisect/odds.h"

/* What a build's result counts for, where building again would tell nothing new. */
enum { SETTLED = 1000000 };

enum { RUNS_IN_A_ROW = 5 };

struct CbTrialData {
    CbHunt *hunt;
    const CbQuestion *question;
    CbFlip flip;
    GArray *kept; /* Kept */
};

typedef struct {
    void *thing;
    GDestroyNotify free_thing;
} Kept;

gboolean cb_evidence_is_certain(const CbFlip *flip)
{
    return !flip->signature || cb_build_owns_signature(flip->signature);
}

gboolean cb_evidence_is_of_builds(const CbHunt *hunt)
{
    const CbCase *c = cb_subject_case(hunt->subject);
    return cb_lab_settings(cb_subject_lab(hunt->subject))->build_only || c->compile_only ||
           (c->project && !c->run);
}

static guint count(const CbOutcome *outcome, const char *signature)
{
    if (signature && !*signature)
        return outcome->built ? outcome->failures : 0;
    return signature ? cb_outcome_count(outcome, signature) : 0;
}

static const char *widen(const CbHunt *hunt, const char *signature)
{
    gboolean of_a_run = signature && !cb_build_owns_signature(signature);
    return cb_intern(of_a_run && cb_subject_fails_variously(hunt->subject) ? CB_ANY_FAILURE
                                                                           : signature);
}

CbFlip cb_evidence_flip(const CbHunt *hunt, CbFlipKind kind, const char *signature,
                        const char *tolerated)
{
    CbFlip flip = { kind, widen(hunt, signature), widen(hunt, tolerated) };
    if (flip.tolerated == flip.signature)
        flip.tolerated = NULL;
    return flip;
}

/* For the question of what a command needs in order to build. */
static CbTally tally_building(const CbFlip *flip, const CbOutcome *outcome)
{
    if (outcome->built || count(outcome, flip->tolerated))
        return (CbTally){ .clean = SETTLED };
    return (CbTally){ .hits = cb_outcome_failed(outcome) };
}

/* A set that builds, and cannot be run here, is free of a failure to build. But it is no cure if it
 * holds only PTX: the driver's compiler has yet to see it. */
static CbTally tally_unrun(const CbFlip *flip, const CbOutcome *outcome)
{
    gboolean clean = outcome->built && cb_evidence_is_certain(flip) &&
                     (flip->kind == CB_TRIGGER || outcome->machine_code);
    return (CbTally){ .clean = clean ? SETTLED : 0 };
}

CbTally cb_evidence_tally(const CbHunt *hunt, const CbFlip *flip, const CbOutcome *outcome)
{
    if (!flip->signature)
        return tally_building(flip, outcome);
    if (!cb_outcome_judged(outcome) || (cb_evidence_is_of_builds(hunt) && outcome->built))
        return tally_unrun(flip, outcome);

    guint hits = count(outcome, flip->signature);
    guint tolerated = count(outcome, flip->tolerated);
    if (tolerated && !outcome->built && !hits)
        return (CbTally){ .clean = SETTLED };
    /* A set that still fails in some other way has cured nothing. */
    if (flip->kind == CB_CURE && !hits && outcome->failures > tolerated)
        return (CbTally){ 0 };
    return (CbTally){ .hits = hits, .clean = outcome->runs - outcome->failures + tolerated };
}

void *cb_trial_data_add(CbTrialData *experiment, void *thing, GDestroyNotify free_thing)
{
    Kept kept = { thing, free_thing };
    g_array_append_val(experiment->kept, kept);
    return thing;
}

static void free_kept(gpointer data)
{
    const Kept *kept = data;
    kept->free_thing(kept->thing);
}

static gboolean sample(CbSample *samples, guint n_samples, void *data, GError **error)
{
    CbTrialData *experiment = data;
    const CbQuestion *question = experiment->question;
    CbHunt *hunt = experiment->hunt;
    CbFlip flip = experiment->flip;
    guint repeat = cb_subject_case(hunt->subject)->repeat;

    g_autofree CbTrial *trials = g_new0(CbTrial, n_samples);
    g_autofree CbSample **asked = g_new(CbSample *, n_samples);
    guint n_trials = 0;
    for (CbSample *next = samples; next < samples + n_samples; next++) {
        CbTrial trial = {
            .runs = next->runs ? MAX(next->runs, repeat) : 0,
            .until = next->until_hit ? flip.signature : NULL,
            .build_only = !flip.signature && next->runs,
        };
        next->tally = (CbTally){ 0 };
        if (question->prepare(experiment, next->set, &trial, question->data)) {
            trials[n_trials] = trial;
            asked[n_trials++] = next;
        }
    }
    gboolean tried = cb_subject_try(hunt->subject, trials, n_trials, error);
    for (guint i = 0; tried && i < n_trials; i++)
        asked[i]->tally = cb_evidence_tally(hunt, &flip, trials[i].outcome);
    g_array_set_size(experiment->kept, 0);
    return tried;
}

/* Asking ahead pays only where the extra sets are worked on meanwhile, and cost little besides. */
static guint useful_width(const CbHunt *hunt, const CbQuestion *question)
{
    const CbCase *c = cb_subject_case(hunt->subject);
    gboolean in_turn = c->kind == CB_CASE_SCRIPT && (!c->parallel || c->gpu);
    gboolean hangs = g_strcmp0(question->signature, CB_SIGNATURE_TIMEOUT) == 0;
    return question->frugal || in_turn || hangs ? 1 : cb_lab_jobs(cb_subject_lab(hunt->subject));
}

CbCauses *cb_hunt_search(CbHunt *hunt, const CbQuestion *question, GError **error)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(Kept));
    g_array_set_clear_func(kept, free_kept);
    CbFlip flip = cb_evidence_flip(hunt, question->kind, question->signature, question->tolerated);
    CbTrialData experiment = { hunt, question, flip, kept };
    CbSearch search = {
        .kind = question->kind,
        .n_ids = question->n_ids,
        .width = useful_width(hunt, question),
        .certain = cb_evidence_is_certain(&flip),
        .first = question->first,
        .sampler = sample,
        .data = &experiment,
    };
    return cb_search_causes(&search, error);
}

static gboolean apply_changes(CbTrialData *experiment, const GArray *set, CbTrial *trial,
                              void *changes)
{
    trial->options = cb_trial_data_add(experiment, cb_changes_apply(changes, set),
                                       (GDestroyNotify)g_ptr_array_unref);
    return !cb_space_excludes(experiment->hunt->space, trial->options);
}

CbCauses *cb_hunt_search_changes(CbHunt *hunt, const CbFlip *flip, const CbChanges *changes,
                                 GError **error)
{
    CbQuestion question = {
        .kind = flip->kind,
        .signature = flip->signature,
        .tolerated = flip->tolerated,
        .n_ids = cb_changes_count(changes),
        .first = !flip->signature,
        .prepare = apply_changes,
        .data = (void *)changes,
    };
    return cb_hunt_search(hunt, &question, error);
}

gboolean cb_evidence_measure(CbHunt *hunt, const CbFlip *flip, CbTrial *trials, guint n_trials,
                             GError **error)
{
    for (gboolean more = TRUE; more;) {
        if (!cb_subject_try(hunt->subject, trials, n_trials, error))
            return FALSE;
        more = FALSE;
        for (CbTrial *trial = trials; trial < trials + n_trials; trial++) {
            CbTally tally = cb_evidence_tally(hunt, flip, trial->outcome);
            guint wanted = cb_evidence_is_certain(flip) ? 1 : cb_odds_failing_runs(tally);
            more |= wanted > trial->runs;
            trial->runs = MAX(trial->runs, wanted);
        }
    }
    return TRUE;
}

gboolean cb_evidence_compare(CbHunt *hunt, const CbFlip *flip, CbTrial *a, CbTrial *b,
                             gboolean *differ, GError **error)
{
    a->until = b->until = NULL;
    for (CbTrial *next = b;;) {
        if (!cb_subject_try(hunt->subject, a, 1, error) ||
            !cb_subject_try(hunt->subject, b, 1, error))
            return FALSE;
        CbTally of_a = cb_evidence_tally(hunt, flip, a->outcome);
        CbTally of_b = cb_evidence_tally(hunt, flip, b->outcome);
        *differ = cb_odds_differ(of_a, of_b);
        gboolean stuck = next->outcome->runs < next->runs;
        next = a->outcome->runs < b->outcome->runs ? a : b;
        if (*differ || stuck || !cb_odds_far_apart(of_a, of_b) ||
            next->outcome->runs >= CB_ODDS_PATIENCE)
            return TRUE;
        /* In strict turns, a failure of every second run would all fall on one of them. */
        next->runs = next->outcome->runs + (next == a ? RUNS_IN_A_ROW : 1);
    }
}

gboolean cb_hunt_test_all(CbHunt *hunt, const CbFinding *finding, CbTrial *trials, guint n_trials,
                          CbSign *signs, GError **error)
{
    const CbOutcome *passing = cb_subject_outcome(hunt->subject, finding->passing);
    const CbOutcome *failing = cb_subject_outcome(hunt->subject, finding->failing);
    CbFlip flip = cb_evidence_flip(hunt, finding->kind, finding->signature, passing->signature);
    guint enough = cb_evidence_is_certain(&flip)
                       ? 1
                       : cb_odds_clean_runs(cb_evidence_tally(hunt, &flip, failing));
    for (guint i = 0; i < n_trials; i++) {
        trials[i].runs = enough;
        trials[i].until = flip.signature;
    }
    if (!cb_subject_try(hunt->subject, trials, n_trials, error))
        return FALSE;
    for (guint i = 0; i < n_trials; i++) {
        CbTally tally = cb_evidence_tally(hunt, &flip, trials[i].outcome);
        if (tally.hits)
            signs[i] = CB_SIGN_SHOWN;
        else
            signs[i] = tally.clean >= enough ? CB_SIGN_ABSENT : CB_SIGN_UNKNOWN;
    }
    return TRUE;
}

gboolean cb_hunt_test(CbHunt *hunt, const CbFinding *finding, CbTrial *trial, CbSign *sign,
                      GError **error)
{
    return cb_hunt_test_all(hunt, finding, trial, 1, sign, error);
}
