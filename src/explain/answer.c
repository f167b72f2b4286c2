#include "answer.h"

#include "lines.h"
#include "verdict/classify.h"

static const char *culprit(const CbEvidence *evidence)
{
    if (!evidence->has_stage)
        return "the compiler";
    if (evidence->stage == CB_STAGE_JIT)
        return "the driver's JIT";
    return evidence->stage == CB_STAGE_HOST ? "the host compiler" : cb_stage_name(evidence->stage);
}

static char *summarise(const CbExplainState *state, const CbClassification *verdict)
{
    const char *phrase = cb_cause_text(verdict->cause).phrase;
    GString *sentence = g_string_new(NULL);
    switch (verdict->class) {
    case CB_CLASS_PROGRAM:
        g_string_printf(sentence, "%s program's bug: %s", verdict->likely ? "Likely your" : "Your",
                        phrase ? phrase : "undefined behaviour");
        break;
    case CB_CLASS_NUMERICS:
        g_string_printf(sentence, "Floating point, not a bug: %s",
                        phrase ? phrase : "a difference in rounding");
        break;
    case CB_CLASS_COMPILER_SUSPECTED:
        g_string_printf(sentence, "Likely a bug in %s: %s", culprit(&state->evidence), phrase);
        break;
    case CB_CLASS_COMPILER_CRASH:
        g_string_printf(sentence, "A bug in %s: it crashes", state->evidence.failure->name);
        break;
    case CB_CLASS_BUILD:
        return g_string_free(g_string_assign(sentence, verdict->reason), FALSE);
    case CB_CLASS_UNKNOWN:
        g_string_printf(sentence, "Cannot tell whose bug it is. %s", verdict->reason);
        return g_string_free(sentence, FALSE);
    }

    g_autofree char *place = cb_lines_place(verdict->clue);
    g_string_append(sentence, place);
    char **kernels = state->explanation->kernels;
    if (kernels && kernels[0] && !kernels[1])
        g_string_append_printf(sentence, ", in %s", kernels[0]);
    if (verdict->cause == CB_CAUSE_LAUNCH)
        g_string_append_printf(sentence, ": %s", verdict->clue->subject);
    return g_string_free(g_string_append_c(sentence, '.'), FALSE);
}

void cb_explain_answer(CbExplainState *state)
{
    const CbEvidence *evidence = &state->evidence;
    CbExplanation *explanation = state->explanation;
    if (evidence->has_stage)
        explanation->stage = g_strdup(cb_stage_name(evidence->stage));
    else if (cb_evidence_run_flips(evidence))
        cb_explain_not_done(state, "Stage",
                            "no experiment shows which step of the build brings the failure");

    CbClassification verdict = cb_classify(evidence);
    CbCauseText cause = cb_cause_text(verdict.cause);
    explanation->class = g_strdup(cb_class_name(verdict.class));
    explanation->cause = g_strdup(cause.name);
    explanation->summary = summarise(state, &verdict);
    if (verdict.clue && verdict.clue->lines->len > 0) {
        explanation->lines = g_ptr_array_ref(verdict.clue->lines);
        explanation->excerpt = cb_lines_excerpt(state, explanation->lines->pdata[0]);
    }
    cb_explain_say(state, "%s", verdict.reason);
    cb_explain_advise(state, "%s", verdict.advice ? verdict.advice : cause.fix);
    const CbCaseTraits *traits = cb_case_traits(state->sides->c);
    if ((verdict.class == CB_CLASS_COMPILER_SUSPECTED ||
         verdict.class == CB_CLASS_COMPILER_CRASH) &&
        (traits->has_loose_sources || traits->copies_tree))
        cb_explain_advise(state, "--reduce shrinks the source for the report.");
}
