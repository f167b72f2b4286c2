/* Has clang optimise the guilty kernels. Two compilers rarely have the same bug. */
#include "../experiments.h"
#include "clang_code.h"

#define NAME "Second compiler"

static gboolean test_level(CbExplainState *state, const char *level, CbReproduced *seen,
                           GError **error)
{
    g_autoptr(CbBuildPlan) plan = NULL;
    *seen = CB_INCONCLUSIVE;
    if (!cb_clang_code_plan(state, NAME, CB_WORDS(level), &plan, NULL, error))
        return FALSE;
    if (!plan)
        return TRUE;
    CbTrial trial = { .options = state->traced_options, .plan = plan };
    if (!cb_explain_test(state, &trial, 1, seen, error))
        return FALSE;
    const char *reason = cb_outcome_reason(trial.outcome);
    return *seen != CB_INCONCLUSIVE ||
           cb_explain_not_done(state, NAME, "clang's code at %s %s%s", level,
                               reason ? "cannot be judged: " : "fails in another way",
                               reason ? reason : "");
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_CLANG];
    CbReproduced seen;
    if (!test_level(state, "-O3", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        clue->answer = CB_NO;
        cb_explain_say(state, "Fully optimised by clang, the kernel passes.");
    }
    if (seen != CB_REPRODUCED)
        return TRUE;

    /* If it fails unoptimised too, the reason may be that it was written for nvcc. */
    if (!test_level(state, "-O0", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        clue->answer = CB_YES;
        cb_explain_say(
            state, "Compiled by clang, the kernel passes at -O0 and fails in the same way at -O3.");
    } else if (seen == CB_REPRODUCED) {
        cb_explain_say(state,
                       "Compiled by clang, the kernel fails whether it is optimised or not.");
    }
    return TRUE;
}

static void start(CbExplainState *state)
{
    cb_clang_code_start(state, CB_WORDS("-O3"));
}

/* clang's PTX goes through the same ptxas, so it says nothing about that stage. */
static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_needs_cause(evidence) && cb_evidence_blames(evidence, CB_STAGE_CICC);
}

const CbExperiment cb_experiment_second_compiler = {
    .name = NAME,
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = applies,
    .run = run,
    .start = start,
};
