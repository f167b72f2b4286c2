/* Finds whether floating-point options alone flip the verdict. */
#include "experiments.h"

/* A finding for the same failure that holds nothing but floating-point options, or NULL. */
static const CbFinding *numeric_finding(const CbExplainState *state)
{
    const GPtrArray *findings = state->bisect->conclusion->findings;
    CB_FOR_EACH (const CbFinding, finding, findings) {
        gboolean numeric = *finding->flags && !*finding->without &&
                           finding->kind == state->finding->kind &&
                           (finding->failing == state->finding->failing) &&
                           finding->failure == state->evidence.failure;
        for (char **flag = finding->flags; *flag; flag++)
            numeric &= (cb_option_from_text(*flag)->traits & CB_TRAIT_NUMERIC) != 0;
        if (numeric)
            return finding;
    }
    return NULL;
}

static void say_finding(CbExplainState *state, const CbFinding *finding)
{
    g_autofree char *flags = g_strjoinv(" ", finding->flags);
    g_autofree char *because = g_strjoinv(" or ", finding->because);
    cb_explain_say(state, "%s%s%s %s the failure, and changes floating-point results by design.",
                   flags, *because ? ", through " : "", *because ? because : "",
                   finding->kind == CB_CURE ? "removes" : "brings");
}

static gboolean run(CbExplainState *state, GError **error)
{

    const CbFinding *finding = numeric_finding(state);
    if (finding) {
        say_finding(state, finding);
        state->evidence.numerics = CB_YES;
        return TRUE;
    }
    if (!state->c->gpu ||
        (state->evidence.has_stage && !cb_evidence_blames_device_code(&state->evidence)))
        return TRUE;

    /* A project's own options cannot be taken out, only overridden. */
    static const char strict[] = "-fmad=false -ftz=false -prec-div=true -prec-sqrt=true";
    g_autoptr(CbOptions) rest = cb_options_without(state->options[CB_FAILING], CB_TRAIT_NUMERIC);
    CbReproduced seen;
    if (!cb_explain_test_flags(state, rest, strict, &seen, error))
        return FALSE;
    if (seen == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, "Numerics", "the case cannot be judged with %s", strict);
    state->evidence.numerics = seen == CB_NOT_REPRODUCED ? CB_YES : CB_NO;
    cb_explain_say(state, "With strict floating point (-fmad=false, no fast math) it %s.",
                   seen == CB_NOT_REPRODUCED ? "passes" : "still fails");
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence);
}

const CbExperiment cb_experiment_numerics = {
    .name = "Numerics",
    .applies = applies,
    .run = run,
};
