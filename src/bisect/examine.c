/* From outcomes that differ from the baseline's to the minimal changes behind them. */
#include "internal.h"

typedef struct {
    CbBisect *bisect;
    const CbOutcome *baseline;
    const CbFailure *failure; /* the baseline's when the examination began, or NULL */
    gboolean various;         /* whether the case failed in various ways then */
    CbReplayFunc replay;      /* as it was then */
    GPtrArray *explained; /* CbCandidate: sets, minimal or not, whose causes have been looked for */
    GPtrArray *candidates; /* CbCandidate */
} Examination;

/* An outcome that differs from the baseline's. */
typedef struct {
    guint outcome, n_changes;
} Differing;

/* Takes `options`. */
static CbCandidate *new_candidate(const CbBisect *bisect, const CbFlip *flip, CbOptions *options)
{
    return CB_NEW(CbCandidate, *flip, options, cb_changes_new(bisect->baseline, options));
}

static void free_candidate(CbCandidate *candidate)
{
    g_ptr_array_unref(candidate->options);
    cb_changes_free(candidate->changes);
    g_free(candidate);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbCandidate, free_candidate)

static gboolean same_flip(const CbCandidate *a, const CbCandidate *b)
{
    return a->flip.kind == b->flip.kind && a->flip.failure == b->flip.failure;
}

/* A baseline that passed by luck means that what looked like triggers are not. And once
 * one set has failed in two ways, what looked like two bugs may be one. Nothing holds once the
 * test is found to be at fault, nor do single runs once replays have been given up. */
static gboolean is_outdated(const Examination *exam)
{
    return exam->bisect->conclusion->test_at_fault || exam->baseline->failure != exam->failure ||
           cb_runner_fails_variously(exam->bisect->runner) != exam->various ||
           exam->bisect->replay != exam->replay;
}

static gboolean shows_flip(const CbBisect *bisect, const CbFlip *flip, const CbOutcome *outcome)
{
    CbTally tally = cb_flip_tally(bisect, flip, outcome);
    return flip->kind == CB_TRIGGER ? tally.hits > 0 : !tally.hits && tally.clean;
}

/* A part of an explained set is one of the sets that its search tried. */
static gboolean is_explained(const Examination *exam, const CbCandidate *set)
{
    CB_FOR_EACH (const CbCandidate, known, exam->explained)
        if (same_flip(known, set) && cb_changes_within(set->changes, known->changes))
            return TRUE;
    return FALSE;
}

/* Removes from `ids` the changes of each of `known` (CbCandidate) that lies within `set`. */
static void set_aside(GArray *ids, const CbCandidate *set, const GPtrArray *known)
{
    CB_FOR_EACH (const CbCandidate, part, known) {
        if (!same_flip(part, set) || !cb_changes_within(part->changes, set->changes))
            continue;
        for (guint k = ids->len; k-- > 0;)
            if (cb_changes_shared(set->changes, g_array_index(ids, guint, k), part->changes))
                g_array_remove_index(ids, k);
    }
}

/* Whether each set with one of these changes left out is known to fail in some other way. */
static gboolean parts_fail_otherwise(CbBisect *bisect, const CbChanges *changes, const GArray *ids)
{
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(GArray) fewer = cb_set_less(ids, i);
        g_autoptr(CbOptions) options = cb_changes_apply(changes, fewer);
        const CbOutcome *outcome = cb_bisect_try(bisect, options, 0, NULL);
        if (!outcome || !cb_outcome_failed(outcome))
            return FALSE;
    }
    return TRUE;
}

/* A flip of which no part could be judged is minimal all the same if it is one option in place of
 * another, which is a single change to the user, or if its parts fail in other ways. */
static gboolean is_minimal_unsplit(CbBisect *bisect, const CbChanges *changes, const GArray *ids)
{
    g_autoptr(CbOptions) added = cb_changes_added(changes, ids);
    g_autoptr(CbOptions) removed = cb_changes_removed(changes, ids);
    return (added->len == 1 && removed->len == 1) || parts_fail_otherwise(bisect, changes, ids);
}

/* A partial build waits for the replays, which tell it the one file to compile. */
static void build_early(CbBisect *bisect, const CbOptions *changed)
{
    if (!bisect->replay || !cb_bisect_is_partial(bisect, changed))
        cb_confirm_build_early(bisect, changed);
}

/* Searches with one run of each set. If replays then rule out luck for all that this has found,
 * sets `found`, and `by_replays` of `flip`. */
static gboolean search_by_replays(CbBisect *bisect, CbFlip *flip, const CbChanges *changes,
                                  CbCauses **found, GError **error)
{
    flip->by_replays = TRUE;
    g_autoptr(CbCauses) causes = cb_bisect_search_changes(bisect, flip, changes, error);
    if (!causes)
        return FALSE;
    gboolean is_steady = causes->causes->len > 0 && causes->suspects->len == 0;
    for (guint i = 0; is_steady && i < causes->causes->len; i++) {
        g_autoptr(CbOptions) options = cb_changes_apply(changes, causes->causes->pdata[i]);
        build_early(bisect, options);
        if (!cb_confirm_by_replays(bisect, flip, options, &is_steady, error))
            return FALSE;
    }
    flip->by_replays = is_steady;
    *found = is_steady ? g_steal_pointer(&causes) : NULL;
    return TRUE;
}

/* A cure that is one change needs no search. If the baseline always fails, the confirmation alone
 * rules out luck, so this sets `found`. */
static gboolean take_single_cure(CbBisect *bisect, const CbFlip *flip, CbCauses **found,
                                 GError **error)
{
    CbTrial baseline = { .options = bisect->baseline, .runs = bisect->c->repeat };
    if (!cb_flip_measure(bisect, flip, &baseline, error))
        return FALSE;
    if (cb_odds_probe_runs(cb_flip_tally(bisect, flip, baseline.outcome)) > 1)
        return TRUE;
    *found = cb_causes_new();
    g_ptr_array_add((*found)->causes, cb_set_new(1));
    return TRUE;
}

/* Sets `settled` unless the flip was luck. */
static gboolean search(Examination *exam, const CbCandidate *set, gboolean *settled, GError **error)
{
    CbBisect *bisect = exam->bisect;
    gboolean real = TRUE;
    if (set->flip.kind == CB_TRIGGER && !exam->various &&
        !cb_confirm_hang(bisect, &set->flip, set->options, &real, error))
        return FALSE;
    *settled = !real;
    if (!real && exam->failure) /* Given time it passes, so it may be a cure. */
        cb_bisect_add_suspects(bisect, set->changes, NULL);
    if (!real)
        return TRUE;

    gboolean is_single = cb_changes_count(set->changes) == 1;
    if (is_single) /* It is its own cause, unless it flipped by luck. */
        build_early(bisect, set->options);

    CbFlip flip = set->flip;
    g_autoptr(CbCauses) causes = NULL;
    if (cb_flip_may_replay(bisect, &flip) &&
        !search_by_replays(bisect, &flip, set->changes, &causes, error))
        return FALSE;

    if (!causes && is_single && flip.kind == CB_CURE && !cb_flip_is_certain(&flip) &&
        !take_single_cure(bisect, &flip, &causes, error))
        return FALSE;

    /* These runs are due anyway, and may spare measuring a failure that the baseline has too. */
    CbTrial baseline = { .options = bisect->baseline, .until = flip.failure };
    if (flip.kind == CB_TRIGGER && !cb_flip_takes_one_run(&flip))
        baseline.runs = cb_odds_clean_runs((CbTally){ .hits = CB_ODDS_STREAK });
    if (!cb_runner_try(bisect->runner, &baseline, 1, error))
        return FALSE;
    if (is_outdated(exam))
        return TRUE;

    if (!causes && !(causes = cb_bisect_search_changes(bisect, &flip, set->changes, error)))
        return FALSE;
    CB_FOR_EACH (GArray, ids, causes->unsplittable)
        if (is_minimal_unsplit(bisect, set->changes, ids))
            g_ptr_array_add(causes->causes, g_array_ref(ids));
    CB_FOR_EACH (const GArray, cause, causes->causes) {
        g_autoptr(CbOptions) options = cb_changes_apply(set->changes, cause);
        cb_confirm_build_early(bisect, options);
        gboolean stands;
        if (!cb_control_check(bisect, &flip, options, &stands, error))
            return FALSE;
        if (stands)
            g_ptr_array_add(exam->candidates,
                            new_candidate(bisect, &flip, g_steal_pointer(&options)));
        else
            cb_bisect_add_suspects(bisect, set->changes, cause);
    }
    cb_bisect_add_suspects(bisect, set->changes, causes->suspects);
    *settled = causes->causes->len || causes->suspects->len;
    return TRUE;
}

/* Takes `options`, which show `flip`. Where they hold what is already known to show it, only the
 * rest is searched: in a full sweep that is another cell, and costs nothing. */
static gboolean find_causes(Examination *exam, const CbFlip *flip, CbOptions *options,
                            GError **error)
{
    CbBisect *bisect = exam->bisect;
    g_autoptr(CbCandidate) set = new_candidate(bisect, flip, options);
    guint n_changes = cb_changes_count(set->changes);
    if (!n_changes || is_explained(exam, set))
        return TRUE;

    g_autoptr(GArray) ids = cb_set_new(n_changes);
    set_aside(ids, set, exam->explained);
    gboolean worth_keeping = ids->len == n_changes;
    set_aside(ids, set, exam->candidates);

    if (ids->len == n_changes) {
        if (!search(exam, set, &worth_keeping, error))
            return FALSE;
    } else if (ids->len) {
        g_autoptr(CbOptions) rest = cb_changes_apply(set->changes, ids);
        CbTrial trial = { .options = rest,
                          .runs = cb_space_excludes(bisect->space, rest) ? 0 : 1,
                          .may_put_aside = bisect->puts_aside };
        if (!cb_runner_try(bisect->runner, &trial, 1, error) ||
            (shows_flip(bisect, flip, trial.outcome) &&
             !find_causes(exam, flip, g_steal_pointer(&rest), error)))
            return FALSE;
    }
    if (worth_keeping)
        g_ptr_array_add(exam->explained, g_steal_pointer(&set));
    return TRUE;
}

/* Whether a way of failing is one that the baseline is known not to have. */
static gboolean is_new_failure(const Examination *exam, const CbFlip *trigger)
{
    CbTally baseline = cb_flip_tally(exam->bisect, trigger, exam->baseline);
    return !baseline.hits && baseline.clean;
}

/* The flips (CbFlip) that `outcome` shows. */
static GArray *list_flips(const Examination *exam, const CbOutcome *outcome)
{
    GArray *flips = g_array_new(FALSE, FALSE, sizeof(CbFlip));
    CbFlip cure = cb_flip_of(exam->bisect, CB_CURE, exam->failure, NULL);
    if (exam->failure && shows_flip(exam->bisect, &cure, outcome))
        g_array_append_val(flips, cure);

    CbFlip trigger = cb_flip_of(exam->bisect, CB_TRIGGER, outcome->failure, exam->failure);
    if (outcome->failure && is_new_failure(exam, &trigger))
        g_array_append_val(flips, trigger);
    return flips;
}

static int fewest_changes_first(gconstpointer a, gconstpointer b)
{
    return (int)((const Differing *)a)->n_changes - (int)((const Differing *)b)->n_changes;
}

static GArray *list_differing(const Examination *exam, const GArray *outcomes)
{
    const CbCaseRunner *runner = exam->bisect->runner;
    GArray *differing = g_array_new(FALSE, FALSE, sizeof(Differing));
    CB_FOR_EACH_STRUCT (const guint, id, outcomes) {
        g_autoptr(GArray) flips = list_flips(exam, cb_runner_outcome(runner, *id));
        if (!flips->len)
            continue;
        g_autoptr(CbChanges) changes = cb_bisect_changes_to(exam->bisect, *id);
        CB_APPEND(differing, Differing, *id, cb_changes_count(changes));
    }
    g_array_sort(differing, fewest_changes_first);
    return differing;
}

static gboolean find_all_causes(Examination *exam, const GArray *outcomes, GError **error)
{
    CbCaseRunner *runner = exam->bisect->runner;
    g_autoptr(GArray) differing = list_differing(exam, outcomes);
    /* Where replays spare the runs, these builds are most of the wait. */
    CB_FOR_EACH_STRUCT (const Differing, next, differing) {
        g_autoptr(CbOptions) options = cb_runner_options(runner, next->outcome);
        if (exam->replay && next->n_changes == 1)
            build_early(exam->bisect, options);
    }
    for (guint i = 0; i < differing->len && !is_outdated(exam); i++) {
        guint id = g_array_index(differing, Differing, i).outcome;
        g_autoptr(GArray) flips = list_flips(exam, cb_runner_outcome(runner, id));
        CB_FOR_EACH_STRUCT (const CbFlip, flip, flips)
            if (!find_causes(exam, flip, cb_runner_options(runner, id), error))
                return FALSE;
    }
    return TRUE;
}

/* Returns the ids of the outcomes that have been tried since the last call, which `tried`
 * (gboolean, by id) remembers. */
static GArray *newly_tried(const CbCaseRunner *runner, GArray *tried)
{
    GArray *ids = cb_set_new(0);
    g_array_set_size(tried, cb_runner_count(runner));
    for (guint id = 0; id < tried->len; id++) {
        gboolean now = cb_runner_outcome(runner, id)->verdict != CB_VERDICT_PENDING;
        if (now && !g_array_index(tried, gboolean, id))
            g_array_append_val(ids, id);
        g_array_index(tried, gboolean, id) = now;
    }
    return ids;
}

/* The sets that the searches try may have failed in ways that none of `outcomes` did. */
static gboolean find_candidates(Examination *exam, const GArray *outcomes, GError **error)
{
    g_autoptr(GArray) tried = g_array_new(FALSE, TRUE, sizeof(gboolean));
    g_array_unref(newly_tried(exam->bisect->runner, tried));
    for (gboolean ok = find_all_causes(exam, outcomes, error); ok;) {
        g_autoptr(GArray) probes = newly_tried(exam->bisect->runner, tried);
        if (!probes->len)
            return TRUE;
        ok = find_all_causes(exam, probes, error);
    }
    return FALSE;
}

/* Sets `unjudged`, and returns TRUE, if no comparison with the baseline can be trusted. */
static gboolean rule_out_comparison(CbBisect *bisect)
{
    const char *instability = cb_runner_instability(bisect->runner);
    if (!instability)
        return FALSE;
    g_ptr_array_set_size(bisect->conclusion->findings, 0);
    g_ptr_array_set_size(bisect->conclusion->suspects, 0);
    bisect->conclusion->unjudged =
        g_strdup_printf("the baseline's output differs from itself: %s; drop "
                        "such parts with --mask or whole lines with --ignore, or allow for them "
                        "with --rel or --abs (in a matrix, under 'compare')",
                        instability);
    return TRUE;
}

/* An earlier finding stays if it is still a candidate and its confirmation still holds. */
static gboolean keep_standing_findings(Examination *exam, GError **error)
{
    GPtrArray *findings = exam->bisect->conclusion->findings;
    for (guint i = findings->len; i-- > 0;) {
        const CbFinding *finding = findings->pdata[i];
        guint changed = finding->kind == CB_TRIGGER ? finding->failing : finding->passing;
        guint n_candidates = exam->candidates->len;
        for (guint k = n_candidates; k-- > 0;) {
            const CbCandidate *candidate = exam->candidates->pdata[k];
            const CbOutcome *outcome = cb_bisect_try(exam->bisect, candidate->options, 0, error);
            if (!outcome)
                return FALSE;
            if (outcome->id == changed && candidate->flip.kind == finding->kind &&
                cb_confirm_still_holds(exam->bisect, &candidate->flip, finding))
                g_ptr_array_remove_index(exam->candidates, k);
        }
        if (exam->candidates->len == n_candidates)
            g_ptr_array_remove_index(findings, i);
    }
    return TRUE;
}

static gboolean examine_once(Examination *exam, const GArray *outcomes, GError **error)
{
    CbBisect *bisect = exam->bisect;
    CbFlip cure = cb_flip_of(exam->bisect, CB_CURE, exam->failure, NULL);
    gboolean real = TRUE;
    if (exam->failure && !cb_confirm_hang(bisect, &cure, bisect->baseline, &real, error))
        return FALSE;
    if (!real) {
        bisect->conclusion->unjudged =
            g_strdup("the baseline is slow, and needs a longer time limit");
        return TRUE;
    }
    if (!find_candidates(exam, outcomes, error))
        return FALSE;
    if (!is_outdated(exam) && !(keep_standing_findings(exam, error) &&
                                cb_confirm_candidates(bisect, exam->candidates, error)))
        return FALSE;
    return is_outdated(exam) || cb_rates_examine(bisect, outcomes, error);
}

static gboolean examine_until_stable(CbBisect *bisect, const GArray *outcomes, GError **error)
{
    CbConclusion *conclusion = bisect->conclusion;
    const CbOutcome *baseline = cb_bisect_try(bisect, bisect->baseline, 0, error);
    if (!baseline)
        return FALSE;

    for (gboolean again = TRUE; again && !conclusion->test_at_fault;) {
        g_ptr_array_set_size(conclusion->suspects, 0);
        g_clear_pointer(&conclusion->unjudged, g_free);
        if (rule_out_comparison(bisect))
            return TRUE;

        g_autoptr(GPtrArray) explained =
            g_ptr_array_new_with_free_func((GDestroyNotify)free_candidate);
        g_autoptr(GPtrArray) candidates =
            g_ptr_array_new_with_free_func((GDestroyNotify)free_candidate);
        Examination exam = {
            bisect,         baseline,  baseline->failure, cb_runner_fails_variously(bisect->runner),
            bisect->replay, explained, candidates
        };
        if (!examine_once(&exam, outcomes, error))
            return FALSE;
        again = is_outdated(&exam) || cb_runner_instability(bisect->runner);
    }
    if (conclusion->test_at_fault)
        g_ptr_array_set_size(conclusion->suspects, 0);
    cb_conclusion_tidy(conclusion);
    cb_project_note_findings(bisect);
    cb_cure_note_findings(bisect);
    if (!conclusion->unjudged && !conclusion->findings->len && !cb_outcome_judged(baseline))
        conclusion->unjudged = g_strdup(baseline->reason);
    return TRUE;
}

gboolean cb_bisect_examine(CbBisect *bisect, const GArray *outcomes, GError **error)
{
    g_autoptr(GArray) ids = cb_set_slice(outcomes, 0, outcomes->len);
    for (guint next = cb_runner_count(bisect->runner);;) {
        guint before = ids->len;
        if (!examine_until_stable(bisect, ids, error) || !cb_put_aside_revisit(bisect, ids, error))
            return FALSE;
        if (ids->len == before)
            return TRUE;
        /* The next round must not lose what the searches of this one came across. */
        for (; next < cb_runner_count(bisect->runner); next++)
            g_array_append_val(ids, next);
    }
}
