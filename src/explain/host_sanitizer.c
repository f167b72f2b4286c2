/* Runs the host code under the host compiler's UndefinedBehaviorSanitizer and AddressSanitizer. */
#include "experiments.h"
#include "lines.h"

#include <string.h>

#define NAME "Host sanitizers"

/* UBSan's line; or ASan's, with the first few frames of its stack. */
#define REPORT "^.*: runtime error: (.*)|ERROR: AddressSanitizer: (\\S+).*(?:\n.*){0,12}"

/* The CUDA driver maps memory where ASan would keep a gap. A leak makes no program fail. With
 * verbosity, ASan prints STARTED, which shows that a report would have been seen. */
#define ASAN_OPTIONS                                                                               \
    "ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0:detect_stack_use_after_return=1:verbosity=1"
#define STARTED "AddressSanitizer Init done"

static gboolean check_side(CbExplainState *state, CbSide side, CbClue *clue, GError **error)
{
    g_autoptr(CbOptions) options =
        cb_explain_add_flags(state, state->options[side],
                             "-g -Xcompiler -fsanitize=undefined -Xcompiler -fsanitize=address "
                             "-Xcompiler -fsanitize=float-cast-overflow");
    CbTrial trial = { .options = options };
    g_auto(CbRunOutput) output = { 0 };
    if (!cb_explain_run(state, &trial, CB_WORDS(ASAN_OPTIONS), &output, error))
        return FALSE;
    g_autoptr(GRegex) pattern =
        g_regex_new(REPORT, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, output.text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *report = g_match_info_fetch(match, 0);
        g_autofree char *fault = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        cb_lines_add_report(state, clue, report);
        /* A crash by itself is the failure again, and no fault of the source. */
        if (clue->lines->len == 0 || g_str_equal(fault, "SEGV")) {
            g_ptr_array_set_size(clue->lines, 0);
            continue;
        }
        clue->answer = CB_YES;
        clue->cause = cb_cause_of_report(fault);
        g_autofree char *place = cb_lines_place(clue);
        cb_explain_say(state, "The host compiler's sanitizers report%s: %s.", place, fault);
        cb_explain_attach(state, "The first report of the host's sanitizers", "host.txt", report);
        return TRUE;
    }
    const CbOutcome *outcome = trial.outcome;
    clue->answer = CB_UNTESTED;
    if (!outcome->built || !cb_outcome_judged(outcome))
        return cb_explain_not_done(state, NAME, "the case cannot be built and run with them: %s",
                                   outcome->detail ? outcome->detail : cb_outcome_reason(outcome));
    if (!strstr(output.text, STARTED))
        return cb_explain_not_done(state, NAME,
                                   "their output was not seen. Either the run command "
                                   "hides standard error (give CTest -V), or the program was built "
                                   "without them");
    clue->answer = CB_NO;
    return TRUE;
}

/* An optimiser may remove the bad access along with its check, so the passing side is run too. */
static gboolean run(CbExplainState *state, GError **error)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_HOST_SANITIZER];
    if (!check_side(state, CB_FAILING, clue, error) ||
        (clue->answer == CB_NO && state->evidence.flips &&
         !check_side(state, CB_PASSING, clue, error)))
        return FALSE;
    if (clue->answer == CB_NO)
        cb_explain_say(state, "The host compiler's UBSan and ASan report nothing.");
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return !evidence->build_fails &&
           (evidence->flips ? cb_evidence_blames(evidence, CB_STAGE_HOST) : evidence->is_host_only);
}

const CbExperiment cb_experiment_host_sanitizers = { .name = NAME, .applies = applies, .run = run };
