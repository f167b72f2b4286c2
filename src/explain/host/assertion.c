/* Where a macro makes the difference, looks for an assertion that fails on the failing side. */
#include "../experiments.h"
#include "../lines.h"
#include "host_code.h"

#include <string.h>

/* The message of assert(), in host or device code, which opens the condition with a backquote; that
 * of _GLIBCXX_ASSERTIONS; or that of _GLIBCXX_DEBUG. */
#define MESSAGE                                                                                    \
    "(^.*:\\d+: .*Assertion [`'].*[`'] failed|^In function:\n(?:.*\n){1,12}?Error: .*(?:\n.+)*)"
#define CONDITION "(?s).*(?:Assertion [`'](.*)[`'] failed|Error: (.*?)\\.?\\s*\\z)"

#define ASAN_OPTIONS CB_ASAN_OPTIONS ":handle_abort=1"

static gboolean run_side(CbExplainState *state, CbSide side, CbRunOutput *output, GError **error)
{
    CbTrial trial = { .options = state->sides->options[side] };
    return cb_explain_run(state, &trial, NULL, output, error);
}

/* What a message says has gone wrong, on one line. The caller frees it. */
static char *condition_of(const char *message)
{
    g_auto(GStrv) found = cb_words_extract(CONDITION, message, -1);
    g_auto(GStrv) words = cb_words_extract("(\\S+)", *found ? *found : message, -1);
    return g_strjoinv(" ", words);
}

/* Sets `message` to that of the first assertion that fails on the failing side alone, if any. */
static gboolean find_message(CbExplainState *state, char **message, GError **error)
{
    g_auto(CbRunOutput) failing = { 0 };
    if (!run_side(state, CB_FAILING, &failing, error))
        return FALSE;
    /* A failure that comes and goes may have spared this run. */
    g_autofree char *text = g_strjoin("\n", failing.text, state->sides->failure->detail, NULL);
    g_auto(GStrv) messages = cb_words_extract(MESSAGE, text, -1);
    g_auto(CbRunOutput) passing = { 0 };
    if (*messages && !run_side(state, CB_PASSING, &passing, error))
        return FALSE;
    /* The start of a message may name the build's folder. */
    for (char **next = messages; *next && !*message; next++) {
        const char *end = strstr(*next, "Assertion ");
        if (!strstr(passing.text, end ? end : *next))
            *message = g_strdup(*next);
    }
    return TRUE;
}

/* A library's assertion names its own header. ASan prints the calls that led to the abort. */
static gboolean add_callers(CbExplainState *state, CbClue *clue, GError **error)
{
    g_autoptr(CbOptions) options = cb_explain_add_flags(state, state->sides->options[CB_FAILING],
                                                        "-g -Xcompiler -fsanitize=address");
    CbTrial trial = { .options = options };
    g_auto(CbRunOutput) output = { 0 };
    if (!cb_explain_run(state, &trial, CB_WORDS(ASAN_OPTIONS), &output, error))
        return FALSE;
    const char *stack = strstr(output.text, "AddressSanitizer: ABRT");
    if (stack)
        cb_lines_add_report(state, clue, stack);
    return TRUE;
}

/* Whether the options that differ define `macro` on `side`, or take it from the other side. */
static gboolean is_defined_only_on(const CbExplainState *state, CbSide side, const char *macro)
{
    g_autofree char *pattern = g_strdup_printf("-([DU])%s(?:=|$)", macro);
    for (CbSide owner = 0; owner < CB_N_SIDES; owner++) {
        CB_FOR_EACH (const CbOption, option, state->sides->options[owner]) {
            g_auto(GStrv) letters = cb_words_extract(pattern, option->text, -1);
            if (!*letters || cb_options_contain(state->sides->options[!owner], option))
                continue;
            gboolean defines = (**letters == 'D') == !option->removes;
            if (defines == (owner == side))
                return TRUE;
        }
    }
    return FALSE;
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbEvidence *evidence = &state->evidence;
    CbClue *clue = &evidence->clues[CB_CLUE_ASSERTION];
    g_autofree char *message = NULL;
    if (!find_message(state, &message, error))
        return FALSE;
    gboolean on_device = evidence->failure == cb_failure_cuda("cudaErrorAssert");
    if (!message && !on_device)
        return TRUE;

    if (message)
        cb_lines_add_report(state, clue, message);
    if (clue->lines->len == 0 && !on_device && !add_callers(state, clue, error))
        return FALSE;
    g_autofree char *place = cb_lines_place(clue);
    g_autofree char *condition = message ? condition_of(message) : NULL;
    cb_explain_say(state, "On the failing side, an assertion fails%s: %s.", place,
                   condition ? condition : "it is in device code, and its message was not seen");

    /* The side that has fewer checks may trip one that remains, for want of a side effect. */
    if (is_defined_only_on(state, CB_FAILING, "NDEBUG"))
        return TRUE;
    clue->answer = CB_YES;
    clue->cause = CB_CAUSE_ASSERTION;
    evidence->macro_removes_assertion =
        !message || strstr(message, "Assertion `")
            ? is_defined_only_on(state, CB_PASSING, "NDEBUG")
            : is_defined_only_on(state, CB_FAILING, "_GLIBCXX_(?:ASSERTIONS|DEBUG)");
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return cb_evidence_run_flips(evidence) && cb_evidence_blames(evidence, CB_STAGE_PREPROCESSOR);
}

const CbExperiment cb_experiment_assertion = {
    .name = "Assertions",
    .applies = applies,
    .run = run,
};
