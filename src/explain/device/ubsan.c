/* Runs the guilty kernels under clang's UndefinedBehaviorSanitizer, with the handlers in
 * assets/ubsan.cu. No other kernel is checked, so every report is about the guilty code. */
#include "../experiments.h"
#include "../guilty_code.h"
#include "../lines.h"
#include "clang_code.h"
#include "cudabisect/base/embed.h"

#include <stdlib.h>
#include <string.h>

CB_EMBED(handlers_source, CB_FILE("explain/assets/ubsan.cu"));

#define NAME "UBSan"
#define STARTED "cudabisect-ubsan: started"
#define CHECKS                                                                                     \
    "signed-integer-overflow,shift-base,shift-exponent,array-bounds,integer-divide-by-zero,"       \
    "float-cast-overflow,bool,enum,alignment"

/* Whether a report of `cause` takes the place of those that `clue` has. */
static gboolean tells_more(const CbEvidence *evidence, const CbClue *clue, CbCause cause)
{
    return !clue->subject || (cb_evidence_may_stem_from(evidence, cause) &&
                              !cb_evidence_may_stem_from(evidence, clue->cause));
}

/* Takes in the reports among what the program printed. The clue gets the first cause that could be
 * why the verdict flips; the rest are only shown. Returns whether any report names a file that
 * cannot be found. */
static gboolean read_reports(CbExplainState *state, const CbUnit *unit, const char *output)
{
    gboolean unplaced = FALSE;
    CbClue *clue = &state->evidence.clues[CB_CLUE_UBSAN];
    g_autoptr(GRegex) report =
        g_regex_new("cudabisect-ubsan: (.*):(\\d+): (.*)$",
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(CbWords) all = cb_words_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(report, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *file = g_match_info_fetch(match, 1);
        g_autofree char *digits = g_match_info_fetch(match, 2);
        g_autofree char *fault = g_match_info_fetch(match, 3);
        const char *path = cb_lines_find_file(state, unit, file);
        unplaced = unplaced || (!path && !g_file_test(file, G_FILE_TEST_EXISTS));
        if (!path)
            continue;
        CbFileLine place = { path, (guint)strtoul(digits, NULL, 10) };
        cb_lines_list_fault(state, all, place, fault);
        if (tells_more(&state->evidence, clue, cb_cause_of_report(fault))) {
            g_free(clue->subject);
            g_ptr_array_set_size(clue->lines, 0);
            clue->answer = CB_YES;
            clue->cause = cb_cause_of_report(fault);
            clue->subject = g_strdup(fault);
        }
        if (cb_cause_of_report(fault) == clue->cause)
            cb_lines_add(state, clue, NULL, place, NULL);
    }
    g_autofree char *text = cb_lines_join(all);
    if (all->len > 0)
        cb_explain_attach(state, "What UBSan reports", "ubsan.txt", text);
    return unplaced;
}

static char **make_flags(const CbExplainState *state, GError **error)
{
    g_autofree char *handlers = cb_explain_write(state, "ubsan.h", handlers_source, error);
    if (!handlers)
        return NULL;
    /* The pattern also fills members that a constructor leaves unset, which no repair reaches.
     * clang's driver drops the latter options for a GPU, so they go straight to its compiler. */
    return cb_words_concat(CB_WORDS("-O1", "-ftrivial-auto-var-init=pattern", "-include", handlers),
                           CB_WORDS("-Xclang", ("-fsanitize=return,unreachable," CHECKS), "-Xclang",
                                    ("-fsanitize-recover=" CHECKS), "-Xclang",
                                    "-finstrument-function-entry-bare"));
}

static void start(CbExplainState *state)
{
    g_auto(GStrv) flags = make_flags(state, NULL);
    if (flags)
        cb_clang_code_start(state, cb_words_of(flags));
}

static gboolean run(CbExplainState *state, GError **error)
{
    g_auto(GStrv) flags = make_flags(state, error);
    g_autoptr(CbBuildPlan) plan = NULL;
    /* A report names a file where clang read it, which for a project may be in a build's copy. */
    g_autoptr(GPtrArray) units = NULL;
    if (!flags || !cb_clang_code_plan(state, NAME, cb_words_of(flags), &plan, &units, error))
        return FALSE;
    if (!plan)
        return TRUE;

    CbTrial trial = { .options = state->traced_options, .plan = plan };
    g_auto(CbRunOutput) output = { 0 };
    if (!cb_explain_run(state, &trial, NULL, &output, error))
        return FALSE;
    g_autoptr(GPtrArray) files = cb_guilty_ptx(state, units, error);
    if (!files)
        return FALSE;
    gboolean unplaced = read_reports(
        state, files->len ? ((CbGuiltyPtx *)files->pdata[0])->unit : NULL, output.text);

    CbClue *clue = &state->evidence.clues[CB_CLUE_UBSAN];
    const CbOutcome *outcome = trial.outcome;
    if (clue->answer == CB_YES) {
        g_autofree char *place = cb_lines_place(clue);
        cb_explain_say(state, "UBSan reports%s: %s.", place, clue->subject);
    } else if (unplaced) {
        cb_explain_not_done(state, NAME, "it reports a fault in a file that cannot be found");
    } else if (!cb_outcome_judged(outcome)) {
        cb_explain_not_done(state, NAME, "%s", cb_outcome_reason(outcome));
    } else if (outcome->failure && !cb_failure_is(outcome->failure, CB_FAILURE_EXIT) &&
               !cb_failure_is(outcome->failure, CB_FAILURE_OUTPUT)) {
        cb_explain_not_done(state, NAME,
                            "its reports may have been lost, since the run ended in %s",
                            outcome->failure->signature);
    } else if (!strstr(output.text, STARTED)) {
        cb_explain_not_done(state, NAME,
                            "the checked kernel's output was not seen. Either the run "
                            "command hides the output (give CTest -V), or the program ends before "
                            "it synchronises, or the kernel did not run");
    } else if (output.truncated) {
        cb_explain_not_done(state, NAME, "the program prints too much for all of it to be read");
    } else if (cb_evidence_blames(&state->evidence, CB_STAGE_CICC) &&
               cb_failure_is(outcome->failure, CB_FAILURE_EXIT)) {
        /* cicc had no part in this build. Our own line may be why the output differs. */
        cb_explain_not_done(state, NAME,
                            "it reports nothing, but clang's checked kernel fails too. Look for a "
                            "member or a variable that is never set");
    } else {
        clue->answer = CB_NO;
        cb_explain_say(state, "UBSan reports nothing in the failing kernel.");
    }
    return TRUE;
}

const CbExperiment cb_experiment_device_ubsan = {
    .name = NAME,
    .needs = CB_NEEDS_INTERMEDIATES,
    .applies = cb_evidence_needs_cause,
    .run = run,
    .start = start,
};
