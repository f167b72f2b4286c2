/* Runs the failing side under compute-sanitizer. */
#include "../experiments.h"
#include "../lines.h"
#include "cudabisect/base/words.h"
#include "cudabisect/toolchain/tool_output.h"

#include <string.h>

/* They are run until one reports. memcheck comes first: the others take every access to be valid.
 */
static const char *const tools[] = { "memcheck", "racecheck", "initcheck", "synccheck" };

enum { N_TOOLS = G_N_ELEMENTS(tools), SLOWDOWN = 10 };

typedef struct {
    const char *tool;
    char **wrapper;
    CbVariant variant;
    GMutex lock;
    CbSanitizerLog log; /* of a run with a fault, or else of one that was unusable */
} Check;

static int weight(const CbSanitizerLog *log)
{
    return log->fault ? 2 : log->unusable != NULL;
}

static void observe(const CbBuild *build, const CbProcessResult *run, void *data)
{
    (void)build;
    if (!run)
        return;
    Check *check = data;
    g_autofree char *text = cb_process_text(run);
    CbSanitizerLog log = cb_tool_output_sanitizer(text);
    g_mutex_lock(&check->lock);
    if (weight(&log) > weight(&check->log)) {
        cb_sanitizer_log_clear(&check->log);
        check->log = log;
    } else {
        cb_sanitizer_log_clear(&log);
    }
    g_mutex_unlock(&check->lock);
}

static void init_check(Check *check, const char *sanitizer, const char *tool, gboolean hangs)
{
    /* Its reports go to standard error, since standard output may be what is judged. */
    *check = (Check){
        .tool = tool,
        .wrapper = cb_words_concat(CB_WORDS(sanitizer, "--tool", tool, "--log-file", "/dev/stderr"),
                                   CB_WORDS("--target-processes", "all", "--print-limit", "10",
                                            "--report-api-errors", "no")),
    };
    check->variant = (CbVariant){
        .label = tool,
        .wrapper = cb_words_of(check->wrapper),
        .timeout_factor = hangs ? 1 : SLOWDOWN,
        .observe = observe,
        .data = check,
    };
    g_mutex_init(&check->lock);
}

static void clear_check(Check *check)
{
    g_strfreev(check->wrapper);
    g_mutex_clear(&check->lock);
    cb_sanitizer_log_clear(&check->log);
}

/* A tool that has nothing to say of a run that passed gets more runs, in case that was luck. Sets
 * `reported` to the check that found a fault, if one does. */
static gboolean run_checks(CbExplainState *state, const Check *checks, CbTrial *trials,
                           const Check **reported, GError **error)
{
    for (guint i = 0; i < N_TOOLS && !*reported; i++) {
        if (!cb_runner_try(state->sides->bisect->runner, &trials[i], 1, error))
            return FALSE;
        *reported = checks[i].log.fault ? &checks[i] : NULL;
    }
    for (guint i = 0; i < N_TOOLS && !*reported; i++) {
        CbReproduced seen;
        if (!checks[i].log.unusable && trials[i].outcome->verdict == CB_VERDICT_PASS &&
            !cb_explain_test(state, &trials[i], 1, &seen, error))
            return FALSE;
        *reported = checks[i].log.fault ? &checks[i] : NULL;
    }
    return TRUE;
}

static void report_fault(CbExplainState *state, const Check *check)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_SANITIZER];
    clue->answer = CB_YES;
    clue->cause = cb_cause_of_report(check->log.report);
    state->evidence.fault_is_layout =
        clue->cause == CB_CAUSE_MISALIGNED && !strstr(check->log.fault, "__global__");
    cb_lines_add_report(state, clue, check->log.report);
    cb_explain_say(state, "%s reports: %s.", check->tool, check->log.fault);
    state->explanation->sanitizer = g_strdup_printf("%s: %s", check->tool, check->log.fault);

    g_autofree char *title = g_strconcat("The first report of ", check->tool, NULL);
    g_autofree char *file = g_strconcat(check->tool, ".txt", NULL);
    cb_explain_attach(state, title, file, check->log.report);
}

/* Whether a tool that reported nothing watched the failure happen. Only then does it count as
 * clean. */
static gboolean is_clean(CbExplainState *state, const Check *check, const CbOutcome *outcome)
{
    const CbFailure *failure = state->evidence.failure;
    if (check->log.unusable || !cb_outcome_judged(outcome)) {
        cb_explain_not_done(state, check->tool, "%s",
                            check->log.unusable ? check->log.unusable : outcome->reason);
        return FALSE;
    }
    if (!cb_outcome_failed(outcome)) {
        cb_explain_say(state,
                       "The program passes under %s, so that tool never saw the failure. It may "
                       "depend on timing or on the layout of memory, as a race does.",
                       check->tool);
        return FALSE;
    }
    /* The sanitizer turns the program's death by a signal into an exit status of its own. */
    if (cb_outcome_count(outcome, failure) == 0 && failure->kind != CB_FAILURE_SIGNAL) {
        cb_explain_not_done(state, check->tool, "under it the program fails in another way (%s)",
                            outcome->failure->signature);
        return FALSE;
    }
    return TRUE;
}

static void report_no_fault(CbExplainState *state, const Check *checks, const CbTrial *trials)
{
    g_autoptr(GString) clean = g_string_new(NULL);
    guint n_clean = 0;
    for (guint i = 0; i < N_TOOLS; i++)
        if (is_clean(state, &checks[i], trials[i].outcome))
            g_string_append_printf(clean, "%s%s", n_clean++ > 0 ? ", " : "", checks[i].tool);
    if (n_clean > 0)
        cb_explain_say(state, "It still fails under compute-sanitizer (%s), which reports nothing.",
                       clean->str);
    if (n_clean == N_TOOLS) {
        state->evidence.clues[CB_CLUE_SANITIZER].answer = CB_NO;
        state->explanation->sanitizer = g_strdup("clean");
    }
}

/* Fills the front ends' caches, so that their compilers need not run under the sanitizer. */
static gboolean compile_ahead(CbExplainState *state, const CbOptions *options, GError **error)
{
    CbVariant variant = { .label = "before the sanitizers" };
    CbTrial trial = { .options = options, .variant = &variant, .runs = 1 };
    return !cb_case_traits(state->sides->c)->has_front_ends ||
           cb_runner_try(state->sides->bisect->runner, &trial, 1, error);
}

/* Wrong code can make a bad access too, but then the passing side has none. */
static gboolean check_passing_side(CbExplainState *state, const char *sanitizer, const char *tool,
                                   GError **error)
{
    CbCause cause = state->evidence.clues[CB_CLUE_SANITIZER].cause;
    if (!state->evidence.flips || !cb_evidence_blames_device_code(&state->evidence) ||
        cause == CB_CAUSE_RACE || cause == CB_CAUSE_BARRIER)
        return TRUE;
    Check check;
    init_check(&check, sanitizer, tool, FALSE);
    CbTrial trial = { .options = state->sides->options[CB_PASSING],
                      .variant = &check.variant,
                      .runs = 1 };
    gboolean ok = compile_ahead(state, trial.options, error) &&
                  cb_runner_try(state->sides->bisect->runner, &trial, 1, error);
    if (ok && (check.log.fault || (!check.log.unusable && cb_outcome_judged(trial.outcome)))) {
        state->evidence.clues[CB_CLUE_PASSING_FAULT].answer = check.log.fault ? CB_YES : CB_NO;
        cb_explain_say(state, "On the passing side, %s reports %s.", tool,
                       check.log.fault ? "a fault too" : "nothing");
    }
    clear_check(&check);
    return ok;
}

static gboolean run(CbExplainState *state, GError **error)
{
    const CbToolkit *toolkit = state->sides->toolkits[CB_FAILING];
    g_autofree char *sanitizer =
        toolkit ? cb_toolkit_find_tool(toolkit, "compute-sanitizer") : NULL;
    if (!sanitizer)
        return cb_explain_not_done(state, "compute-sanitizer",
                                   "it is neither beside nvcc nor on PATH");

    if (!compile_ahead(state, state->traced_options, error))
        return FALSE;

    Check checks[N_TOOLS];
    CbTrial trials[N_TOOLS];
    gboolean hangs = cb_failure_is(state->evidence.failure, CB_FAILURE_TIMEOUT);
    for (guint i = 0; i < N_TOOLS; i++) {
        init_check(&checks[i], sanitizer, tools[i], hangs);
        trials[i] =
            (CbTrial){ .options = state->traced_options, .variant = &checks[i].variant, .runs = 1 };
    }
    const Check *reported = NULL;
    gboolean ok = run_checks(state, checks, trials, &reported, error);
    if (ok && reported) {
        report_fault(state, reported);
        ok = check_passing_side(state, sanitizer, reported->tool, error);
    } else if (ok) {
        report_no_fault(state, checks, trials);
    }
    for (guint i = 0; i < N_TOOLS; i++)
        clear_check(&checks[i]);
    return ok;
}

static gboolean applies(const CbEvidence *evidence)
{
    return !evidence->build_fails &&
           !(evidence->flips && cb_evidence_yes(evidence, CB_CLUE_LAUNCH));
}

const CbExperiment cb_experiment_sanitizers = {
    .name = "compute-sanitizer",
    .needs = CB_NEEDS_GPU,
    .applies = applies,
    .run = run,
};
