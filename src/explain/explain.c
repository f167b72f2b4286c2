#include "cudabisect/explain/explain.h"

#include "answer.h"
#include "cudabisect/repro/repro.h"
#include "experiments.h"
#include "guilty_code.h"
#include "locate/toolkits.h"

/* Each may use what the earlier ones found. */
/* clang-format off */
static const CbExperiment *const where[] = {
    &cb_experiment_failed_stage,
    &cb_experiment_intermediates,
    &cb_experiment_crossing,
    &cb_experiment_sole_stage,
    &cb_experiment_cicc_or_ptxas,
    &cb_experiment_ptxas_or_jit,
    &cb_experiment_files,
    &cb_experiment_kernels,
    &cb_experiment_source_lines,
    NULL,
};
static const CbExperiment *const why[] = {
    &cb_experiment_listing,
    &cb_experiment_launch,
    &cb_experiment_assertion,
    &cb_experiment_macros,
    &cb_experiment_host_sanitizers,
    &cb_experiment_aliasing,
    &cb_experiment_sanitizers,
    &cb_experiment_warnings,
    &cb_experiment_numerics,
    &cb_experiment_unset_variables,
    &cb_experiment_numeric_instruction,
    &cb_experiment_device_ubsan,
    &cb_experiment_repairs,
    &cb_experiment_volatile,
    &cb_experiment_opaque,
    &cb_experiment_unspecified,
    &cb_experiment_second_compiler,
    &cb_experiment_pass,
    &cb_experiment_known_errors,
    &cb_experiment_toolkits,
    NULL,
};
/* clang-format on */

/* The later in the toolchain an option acts, the less it changes, and so the more it tells. One
 * that goes to a single tool counts as later than one that also reaches others: -Xcicc than -G. But
 * the environment tells least, since it leads to no line of code. */
static guint lateness_of_option(const CbOption *option)
{
    if (option->stage == CB_STAGE_RUNTIME)
        return 0;
    return 1 + 2 * option->stage + g_str_has_prefix(option->name, "-X");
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
static int choose_finding(const CbBisect *bisect, const CbOutcome *baseline)
{
    const GPtrArray *findings = bisect->conclusion->findings;
    CbFlipKind kind = cb_outcome_failed(baseline) ? CB_CURE : CB_TRIGGER;
    int best = -1;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        if (finding->kind == kind && (best < 0 || is_better(finding, findings->pdata[best])))
            best = (int)i;
    }
    return best;
}

static gboolean run_experiment(CbExplainState *state, const CbExperiment *experiment,
                               GError **error)
{
    if (!experiment->applies(&state->evidence))
        return TRUE;
    if ((experiment->needs & CB_NEEDS_INTERMEDIATES) && !state->units[CB_FAILING])
        return cb_explain_not_done(state, experiment->name, "%s", state->why_no_units);
    if ((experiment->needs & CB_NEEDS_GPU) &&
        !(state->sides->c->gpu && cb_runner_gpu(state->sides->bisect->runner)))
        return cb_explain_not_done(state, experiment->name, "the case runs with no GPU");
    return experiment->run(state, error);
}

/* Work that is started early may turn out not to be needed. So it is done only where it is cheap
 * and the cache keeps it: not for a project, whose every build copies its tree. */
static gboolean may_start_early(const CbExplainState *state)
{
    const CbExecutorSettings *settings = state->sides->bisect->execution;
    return cb_case_traits(state->sides->c)->has_loose_sources && settings->cache_dir &&
           settings->jobs > 1;
}

static gboolean run_experiments(CbExplainState *state, const CbExperiment *const *list,
                                GError **error)
{
    for (const CbExperiment *const *next = list; *next && may_start_early(state); next++)
        if ((*next)->start && (*next)->applies(&state->evidence))
            (*next)->start(state);
    for (; *list; list++)
        if (!run_experiment(state, *list, error))
            return FALSE;
    return TRUE;
}

/* `folder`, or where there are several cases, a folder in it for this one. */
static char *folder_of_case(const CbBisect *bisect, const char *folder)
{
    if (cb_space_matrix(bisect->space)->cases->len == 1)
        return g_strdup(folder);
    g_autofree char *name = g_uri_escape_string(cb_runner_case(bisect->runner)->name, " ", TRUE);
    return g_strconcat(folder, *name == '.' ? "/_" : "/", name, NULL);
}

/* The later sentences speak of two sides, so this comes first. */
static void say_sides(CbExplainState *state)
{
    const CbFinding *finding = state->sides->finding;
    g_autofree char *added = g_strjoinv(" ", finding->flags);
    g_autofree char *removed = g_strjoinv(" ", finding->without);
    CbSide changed = finding->kind == CB_CURE ? CB_PASSING : CB_FAILING;
    cb_explain_say(state,
                   "Two builds are compared: the \"%s side\" is the one %s%s%s%s%s, and the \"%s "
                   "side\" is the other.",
                   cb_side_name(changed), *added ? "with " : "", added,
                   *added && *removed ? " and " : "", *removed ? "without " : "", removed,
                   cb_side_name(!changed));
}

static gboolean find_ptxas_case(const CbExplainState *state, CbPtxasCase *found, GError **error)
{
    found->kernels = state->kernels;
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_autoptr(GPtrArray) files = cb_guilty_ptx(state, state->units[side], error);
        if (!files)
            return FALSE;
        const CbGuiltyPtx *file = files->len == 1 ? files->pdata[0] : NULL;
        found->units[side] = file ? file->unit : NULL;
        found->ptx[side] = file ? file->name : NULL;
    }
    return TRUE;
}

static gboolean write_reproducers(const CbExplainState *state, const CbExplainSettings *settings,
                                  GError **error)
{
    const CbBisect *bisect = state->sides->bisect;
    CbRepro repro = { state->sides, state->explanation, state->files, NULL };
    g_autofree char *all_reduced =
        g_build_filename(cb_journal_folder(bisect->execution->journal), "reduced", NULL);
    g_autofree char *reduced = folder_of_case(bisect, all_reduced);
    if (settings->reduce && !cb_repro_reduce(&repro, reduced, settings->reduce_timeout_s, error))
        return FALSE;
    if (!settings->bundle_dir)
        return TRUE;
    CbPtxasCase ptxas;
    if (cb_evidence_blames(&state->evidence, CB_STAGE_PTXAS) && state->evidence.has_kernels) {
        if (!find_ptxas_case(state, &ptxas, error))
            return FALSE;
        repro.ptxas = &ptxas;
    }
    g_autofree char *bundle = folder_of_case(bisect, settings->bundle_dir);
    return cb_repro_bundle(&repro, bundle, reduced, error);
}

static gboolean explain_failure(CbExplainState *state, const CbExplainSettings *settings,
                                GError **error)
{
    /* The findings must outlast an interrupt during the experiments. */
    CbJournal *journal = state->sides->bisect->execution->journal;
    if (!cb_journal_put_conclusion(journal, state->sides->bisect->c->name,
                                   state->sides->bisect->conclusion, error))
        return FALSE;

    if (cb_evidence_run_flips(&state->evidence))
        say_sides(state);
    if (!run_experiments(state, where, error) || !run_experiments(state, why, error))
        return FALSE;
    cb_explain_answer(state);
    cb_explain_answer_versions(state);
    return write_reproducers(state, settings, error);
}

/* Stands for the baseline's failure where no option flips it. */
static CbFinding *finding_without_flip(const CbBisect *bisect, const CbOutcome *baseline)
{
    CbFinding *finding = cb_finding_new(CB_CURE, baseline->failure);
    finding->passing = finding->failing = baseline->id;
    finding->ran = !cb_runner_case(bisect->runner)->gpu || cb_runner_gpu(bisect->runner);
    return finding;
}

gboolean cb_explain(CbBisect *bisect, const CbExplainSettings *settings, GError **error)
{
    if (!bisect->baseline || bisect->conclusion->unjudged)
        return TRUE;
    CbTrial baseline = { .options = bisect->baseline };
    if (!cb_runner_try(bisect->runner, &baseline, 1, error))
        return FALSE;
    int index = choose_finding(bisect, baseline.outcome);
    if (index < 0 && !cb_outcome_failed(baseline.outcome)) {
        if (settings->bundle_dir || settings->reduce)
            cb_conclusion_note(bisect->conclusion, "There is no failure to bundle or reduce.");
        return TRUE;
    }

    const CbFinding *chosen = index < 0 ? NULL : bisect->conclusion->findings->pdata[index];
    if (cb_failure_is(chosen ? chosen->failure : baseline.outcome->failure, CB_FAILURE_LIMIT)) {
        cb_conclusion_note(bisect->conclusion, "A broken limit is not a wrong result, so there is "
                                               "no bug to classify, bundle or reduce.");
        return TRUE;
    }
    g_autoptr(CbFinding) stand_in =
        index < 0 ? finding_without_flip(bisect, baseline.outcome) : NULL;
    g_autoptr(CbSides) sides =
        cb_sides_new(bisect, stand_in ? stand_in : bisect->conclusion->findings->pdata[index],
                     index >= 0, error);
    if (!sides)
        return FALSE;
    g_autoptr(CbExplainState) state = cb_explain_state_new(sides);
    state->explanation->finding = index;
    state->wanted_toolkits = settings->toolkits;
    if (!explain_failure(state, settings, error))
        return FALSE;
    bisect->conclusion->explanation = g_steal_pointer(&state->explanation);
    return TRUE;
}
