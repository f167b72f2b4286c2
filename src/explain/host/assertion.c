/* Where a macro makes the difference, looks for an assertion that fails on the failing side. */
#include "../lines.h"
#include "host_code.h"

#include <signal.h>
#include <string.h>

/* The message of assert(), in host or device code, which opens the condition with a backquote; that
 * of _GLIBCXX_ASSERTIONS; that of _GLIBCXX_DEBUG; or that of _FORTIFY_SOURCE. */
#define OVERRUN "buffer overflow detected"
#define MESSAGE                                                                                    \
    "(^.*:\\d+: .*Assertion [`'].*[`'] failed|" OVERRUN                                            \
    "|^In function:\n(?:.*\n){1,12}?Error: .*(?:\n.+)*)"
#define CONDITION "(?s).*(?:Assertion [`'](.*)[`'] failed|Error: (.*?)\\.?\\s*\\z)"

#define ASAN_OPTIONS CB_ASAN_OPTIONS ":handle_abort=1"

static gboolean run_side(CbExplainState *state, CbSide side, char **output, GError **error)
{
    CbTrial trial = { .options = state->sides->options[side] };
    return cb_sides_run(state->sides, &trial, NULL, output, error);
}

/* What a message says has gone wrong, on one line. The caller frees it. */
static char *condition_of(const char *message)
{
    g_auto(GStrv) found = cb_words_extract(CONDITION, message, -1);
    g_auto(GStrv) words = cb_words_extract("(\\S+)", *found ? *found : message, -1);
    return g_strjoinv(" ", words);
}

/* Sets `message` to that of the first assertion that fails on the failing side alone, if any. */
static gboolean find_message(CbExplainState *state, const char *failing, char **message,
                             GError **error)
{
    /* A failure that comes and goes may have spared this run. */
    g_autofree char *text = g_strjoin("\n", failing, state->sides->failure->detail, NULL);
    g_auto(GStrv) messages = cb_words_extract(MESSAGE, text, -1);
    g_autofree char *passing = NULL;
    if (*messages && !run_side(state, CB_PASSING, &passing, error))
        return FALSE;
    /* The start of a message may name the build's folder. */
    for (char **next = messages; *next && !*message; next++) {
        const char *end = strstr(*next, "Assertion ");
        if (!strstr(passing, end ? end : *next))
            *message = g_strdup(*next);
    }
    return TRUE;
}

/* A library's assertion names its own header. ASan prints the calls that led to the abort. */
static gboolean add_callers(CbExplainState *state, GPtrArray *lines, GError **error)
{
    g_autoptr(CbOptions) options = cb_sides_add_flags(
        state->sides, state->sides->options[CB_FAILING], "-g -Xcompiler -fsanitize=address");
    CbTrial trial = { .options = options };
    g_autofree char *output = NULL;
    if (!cb_sides_run(state->sides, &trial, CB_WORDS(ASAN_OPTIONS), &output, error))
        return FALSE;
    const char *stack = strstr(output, "AddressSanitizer: ABRT");
    if (stack)
        cb_lines_add_report(state->location, lines, stack);
    return TRUE;
}

/* A test may expect an assertion to fail in a child, and then fail for another reason. A shell,
 * make or CTest says that its child aborted. */
static gboolean ended_the_run(const CbSides *sides, const char *message, const char *output)
{
    const CbFailure *failure = sides->finding->failure;
    return !message || strstr(message, "block: [") || cb_failure_is(failure, CB_FAILURE_CUDA) ||
           failure == cb_failure_signal(SIGABRT) ||
           (cb_case_shell_text(sides->c) &&
            g_regex_match_simple("(?i)\\baborted\\b", output, G_REGEX_RAW, 0));
}

/* A check that fails is tied to the failure if it ended the run, and the passing side is known to
 * lack it. */
static void weigh(const CbSides *sides, const char *message, const char *output, CbRecord *record)
{
    gboolean overruns = g_strcmp0(message, OVERRUN) == 0;
    gboolean removed =
        !message || strstr(message, "Assertion `")
            ? cb_host_code_defines(sides, CB_PASSING, "NDEBUG")
            : cb_host_code_defines(sides, CB_FAILING,
                                   overruns ? "_FORTIFY_SOURCE" : "_GLIBCXX_(?:ASSERTIONS|DEBUG)");
    gboolean is_tied = removed && record->lines->len > 0 && ended_the_run(sides, message, output);
    cb_record_sign(record, is_tied ? CB_PROOF : CB_SEEN,
                   overruns ? CB_CAUSE_OUT_OF_BOUNDS : CB_CAUSE_ASSERTION,
                   "A check fails in the failing side's text alone.");
    if (!removed && !overruns)
        record->advice = "Find out why its condition is false. The passing side's macros either "
                         "remove the check, which only hides that, or change what it tests.";
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    g_autofree char *message = NULL;
    g_autofree char *failing = NULL;
    if (!run_side(state, CB_FAILING, &failing, error) ||
        !find_message(state, failing, &message, error))
        return FALSE;
    gboolean on_device = state->sides->finding->failure == cb_failure_cuda("cudaErrorAssert");
    if (!message && !on_device)
        return cb_record_clear(record);

    if (message)
        cb_lines_add_report(state->location, record->lines, message);
    if (record->lines->len == 0 && !on_device && !add_callers(state, record->lines, error))
        return FALSE;
    g_autofree char *place = cb_lines_place(record->lines);
    g_autofree char *condition = message ? condition_of(message) : NULL;
    cb_explain_say(state, "On the failing side, an assertion fails%s: %s.", place,
                   condition ? condition : "it is in device code, and its message was not seen");

    /* The side that has fewer checks may trip one that remains, for want of a side effect. */
    if (cb_host_code_defines(state->sides, CB_FAILING, "NDEBUG"))
        return cb_record_clear(record);
    weigh(state->sides, message, failing, record);
    return cb_host_code_test_unoptimised(state, record, error);
}

const CbExperiment cb_experiment_assertion = {
    .name = "Assertions",
    .conditions = CB_IF_RUN_FLIPS,
    .stages = CB_AT(CB_STAGE_PREPROCESSOR),
    .check = check,
};
