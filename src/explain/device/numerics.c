/* Finds whether floating-point options alone flip the verdict. */
#include "../experiments.h"
#include "../guilty_code.h"

static gboolean are_numeric(char **flags)
{
    while (*flags && (cb_option_from_text(*flags)->traits & CB_TRAIT_NUMERIC))
        flags++;
    return !*flags;
}

/* A finding for the same failure that only adds floating-point options, or only drops them; or
 * NULL. */
static const CbFinding *numeric_finding(const CbExplainState *state)
{
    const GPtrArray *findings = state->sides->bisect->conclusion->findings;
    CB_FOR_EACH (const CbFinding, finding, findings)
        if (!*finding->flags != !*finding->without && are_numeric(finding->flags) &&
            are_numeric(finding->without) && finding->kind == state->sides->finding->kind &&
            finding->failing == state->sides->finding->failing &&
            finding->failure == state->evidence.failure)
            return finding;
    return NULL;
}

static char **changed_flags(const CbFinding *finding)
{
    return *finding->flags ? finding->flags : finding->without;
}

/* What the option that flips it does, where it does only one thing. */
static CbCause cause_of(const CbFinding *finding)
{
    char **flags = *finding->because ? finding->because : changed_flags(finding);
    if (flags[1])
        return CB_CAUSE_NONE;
    if (g_str_has_prefix(*flags, "-fmad"))
        return CB_CAUSE_FMA;
    if (g_str_has_prefix(*flags, "-ftz"))
        return CB_CAUSE_FTZ;
    return g_str_has_prefix(*flags, "-prec-") ? CB_CAUSE_APPROXIMATION : CB_CAUSE_NONE;
}

static void say_finding(CbExplainState *state, const CbFinding *finding)
{
    g_autofree char *flags = g_strjoinv(" ", changed_flags(finding));
    g_autofree char *because = g_strjoinv(" or ", finding->because);
    cb_explain_say(state, "%s%s%s%s %s the failure, and changes floating-point results by design.",
                   flags, *because ? " (through " : "", because, *because ? ")" : "",
                   (finding->kind == CB_CURE) == !*finding->without ? "removes" : "causes");
}

static gboolean may_depend_on_gpu_floats(const CbExplainState *state)
{
    return state->sides->c->gpu &&
           (!state->evidence.has_stage || cb_evidence_blames_device_code(&state->evidence));
}

/* Whether the failure comes from assembling PTX that is known to have no floating point. That says
 * nothing where cicc is to blame, which may have folded it all into constants. */
static gboolean assembles_only_integers(const CbExplainState *state)
{
    if (!state->evidence.has_kernels || !cb_evidence_blames_device_code(&state->evidence) ||
        cb_evidence_blames(&state->evidence, CB_STAGE_CICC))
        return FALSE;
    g_autoptr(GPtrArray) files = cb_guilty_ptx(state, state->traced_units, NULL);
    g_autoptr(GPtrArray) instructions = files ? cb_guilty_instructions(files) : NULL;
    return instructions && instructions->len > 0 &&
           !cb_ptx_find_opcode(instructions, "\\.([bt]?f\\d|u?e\\dm\\d)");
}

static void start(CbExplainState *state)
{
    if (numeric_finding(state) || !may_depend_on_gpu_floats(state) ||
        assembles_only_integers(state))
        return;
    g_autoptr(CbOptions) strict =
        cb_explain_strict_options(state, state->sides->options[CB_FAILING]);
    if (!cb_space_excludes(state->sides->bisect->space, strict))
        cb_runner_build_early(state->sides->bisect->runner, strict, FALSE);
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_NUMERICS];
    const CbFinding *finding = numeric_finding(state);
    if (finding) {
        say_finding(state, finding);
        clue->answer = CB_YES;
        clue->cause = cause_of(finding);
        return TRUE;
    }
    if (!may_depend_on_gpu_floats(state))
        return TRUE;
    if (assembles_only_integers(state)) {
        clue->answer = CB_NO;
        cb_explain_say(state, "The failing kernel has no floating-point instructions.");
        return TRUE;
    }

    g_autoptr(CbOptions) strict =
        cb_explain_strict_options(state, state->sides->options[CB_FAILING]);
    CbTrial trial = { .options = strict };
    CbReproduced seen = CB_INCONCLUSIVE;
    if (!cb_space_excludes(state->sides->bisect->space, strict) &&
        !cb_explain_test(state, &trial, 1, &seen, error))
        return FALSE;
    if (seen == CB_INCONCLUSIVE)
        return cb_explain_not_done(state, "Numerics",
                                   "the case cannot be judged with strict floating point");
    clue->answer = seen == CB_NOT_REPRODUCED ? CB_YES : CB_NO;
    cb_explain_say(state, "With strict floating point (-fmad=false, no fast math) it %s.",
                   seen == CB_NOT_REPRODUCED ? "passes" : "still fails");
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && !cb_evidence_yes(evidence, CB_CLUE_LAUNCH);
}

const CbExperiment cb_experiment_numerics = {
    .name = "Numerics",
    .applies = applies,
    .run = run,
    .start = start,
};
