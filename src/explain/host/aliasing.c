/* Tests whether host code depends on type punning, which no sanitizer of gcc's sees. */
#include "../experiments.h"
#include "../lines.h"
#include "host_code.h"

#define NAME "Strict aliasing"

/* gcc's default level, 3, misses a cast whose result is not used at once. */
#define WARN "-Xcompiler -Wstrict-aliasing=2"
#define WARNING "^(.+?:\\d+):.*\\[-W(?:error=)?strict-aliasing=?\\]"

static void take_log(const CbBuild *build, G_GNUC_UNUSED const CbProcessResult *run, void *data)
{
    g_string_append_printf(data, "%s\n%s\n", build->log ? build->log : "",
                           build->nvcc_output ? build->nvcc_output : "");
}

static gboolean add_warned_lines(CbExplainState *state, CbSide side, CbClue *clue, GError **error)
{
    g_autoptr(CbOptions) options = cb_explain_add_flags(state, state->sides->options[side], WARN);
    g_autoptr(GString) log = g_string_new(NULL);
    CbVariant variant = { .label = "warnings", .observe = take_log, .data = log };
    CbTrial trial = { .options = options, .variant = &variant, .runs = 1, .build_only = TRUE };
    if (!cb_runner_try(state->sides->bisect->runner, &trial, 1, error))
        return FALSE;
    g_auto(GStrv) places = cb_words_extract(WARNING, log->str, -1);
    for (char **place = places; *place; place++) {
        guint last = clue->lines->len;
        cb_lines_add_report(state, clue, *place);
        if (clue->lines->len > last && cb_host_code_is_innocent(state, clue->lines->pdata[last]))
            g_ptr_array_remove_index(clue->lines, last);
    }
    return TRUE;
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_ALIASING];
    if (!cb_host_code_test_flag(state, NAME, "-fno-strict-aliasing", &clue->answer, error))
        return FALSE;
    if (clue->answer != CB_YES)
        return TRUE;
    clue->cause = CB_CAUSE_TYPE_PUNNING;
    /* gcc warns only where it assumes strict aliasing, which may be on either side. */
    if (!add_warned_lines(state, CB_FAILING, clue, error) ||
        (clue->lines->len == 0 && !add_warned_lines(state, CB_PASSING, clue, error)))
        return FALSE;
    g_autofree char *place = cb_lines_place(clue);
    if (clue->lines->len > 0)
        cb_explain_say(state, "The host compiler warns of type punning%s%s.", place,
                       clue->lines->len > 1 ? " and elsewhere" : "");
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && cb_evidence_blames(evidence, CB_STAGE_HOST);
}

const CbExperiment cb_experiment_aliasing = { .name = NAME, .applies = applies, .run = run };
