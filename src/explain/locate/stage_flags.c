/* Finds or corrects the stage by what flags reach which tool, which needs no intermediate files. */
#include "../experiments.h"
#include "../intermediates.h"

static gboolean sole_stage_applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && evidence->has_sole_stage && !evidence->has_stage;
}

static gboolean take_sole_stage(CbExplainState *state, G_GNUC_UNUSED GError **error)
{
    cb_explain_say(state, "The flags that differ affect only one stage: %s.",
                   cb_stage_name(state->evidence.sole_stage));
    cb_explain_set_stage(state, state->evidence.sole_stage);
    return TRUE;
}

const CbExperiment cb_experiment_sole_stage = {
    .name = "Stage",
    .applies = sole_stage_applies,
    .run = take_sole_stage,
};

static gboolean cicc_or_ptxas_applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && evidence->has_gpu_code &&
           (!evidence->has_stage || evidence->stage == CB_STAGE_CICC);
}

/* Whatever cicc is told changes what ptxas is given, so it can hide a bug that is ptxas's own. */
static gboolean tell_cicc_from_ptxas(CbExplainState *state, GError **error)
{
    const CbOptions *failing = state->sides->options[CB_FAILING];
    CbReproduced seen;
    if (!cb_explain_test_flags(state, failing, "-Xptxas -O0", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        cb_explain_say(state, "The failing side's PTX passes with -Xptxas -O0, so the failure "
                              "needs ptxas to optimise it.");
        cb_explain_set_stage(state, CB_STAGE_PTXAS);
    }
    if (seen != CB_REPRODUCED)
        return TRUE;
    cb_explain_say(state, "It fails with -Xptxas -O0 too.");
    if (state->evidence.has_stage)
        return TRUE;

    if (!cb_explain_test_flags(state, failing, "-Xcicc -O0", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        cb_explain_say(state, "It passes with -Xcicc -O0.");
        cb_explain_set_stage(state, CB_STAGE_CICC);
    }
    return TRUE;
}

const CbExperiment cb_experiment_cicc_or_ptxas = {
    .name = "Stage",
    .applies = cicc_or_ptxas_applies,
    .run = tell_cicc_from_ptxas,
};

static gboolean ptxas_or_jit_applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && evidence->has_gpu_code &&
           (cb_evidence_blames(evidence, CB_STAGE_PTXAS) ||
            cb_evidence_blames(evidence, CB_STAGE_JIT));
}

/* Gives the failing side's PTX to whichever of ptxas and the driver did not assemble it. */
static gboolean tell_ptxas_from_jit(CbExplainState *state, GError **error)
{
    const CbOptions *failing = state->sides->options[CB_FAILING];
    const GPtrArray *units = state->units[CB_FAILING];
    guint sm = cb_explain_sm(state);
    gboolean jit = state->sides->failure->jit ||
                   (!units && cb_options_need_jit(failing, sm,
                                                  state->sides->toolkits[CB_FAILING]->default_sm));
    if (!units && state->evidence.stage == CB_STAGE_JIT) {
        cb_explain_set_stage(state, jit ? CB_STAGE_JIT : CB_STAGE_PTXAS);
        return TRUE;
    }
    if (!units)
        return cb_explain_not_done(state, "The driver's JIT", "%s", state->why_no_units);

    guint target = 0;
    for (guint i = 0; i < units->len; i++) {
        g_autoptr(GPtrArray) names =
            cb_intermediates_ptx_files(units->pdata[i], sm, &target, error);
        if (!names)
            return FALSE;
    }
    g_autofree char *flags =
        jit ? g_strdup_printf(
                  "-gencode arch=compute_%u,code=sm_%u CUDA_FORCE_PTX_JIT=0 CUDA_FORCE_JIT=0",
                  target, sm)
            : g_strdup_printf("-arch=compute_%u", target);
    CbReproduced seen;
    if (!cb_explain_test_flags(state, failing, flags, &seen, error))
        return FALSE;
    cb_explain_set_stage(state, jit && seen != CB_REPRODUCED ? CB_STAGE_JIT : CB_STAGE_PTXAS);
    if (seen == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, "The driver's JIT", "the case cannot be judged with %s",
                                   flags);
    cb_explain_say(state, "Assembled by %s, the same PTX %s.",
                   jit ? "ptxas instead of the driver's JIT" : "the driver's JIT instead of ptxas",
                   seen == CB_REPRODUCED ? "fails too" : "passes");
    return TRUE;
}

const CbExperiment cb_experiment_ptxas_or_jit = {
    .name = "The driver's JIT",
    .applies = ptxas_or_jit_applies,
    .run = tell_ptxas_from_jit,
};
