/* Runs the failing side under compute-sanitizer. */
#include "../experiment.h"
#include "../lines.h"
#include "cudabisect/base/words.h"
#include "cudabisect/toolchain/tool_output.h"

#include <string.h>

/* They run until one reports. memcheck is first: the others take every access to be valid. */
static const char *const tools[] = { "memcheck", "racecheck", "initcheck", "synccheck" };

enum { N_TOOLS = G_N_ELEMENTS(tools), SLOWDOWN = 10 };

/* A framework's pool hands out parts of large blocks, between which memcheck sees no bounds. */
#define NO_POOLS                                                                                   \
    "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "XLA_PYTHON_CLIENT_ALLOCATOR=platform",                    \
        "TF_GPU_ALLOCATOR=cuda_malloc"

/* The runs of one side under one tool. */
typedef struct {
    const char *tool;
    const CbAlteration *alteration; /* those of the later tools follow it */
    guint n_later;
    CbResult result;
    CbSanitizerLog log; /* of a run with a fault, or else of one that was unusable */
} Watch;

typedef struct {
    Watch watches[N_TOOLS];
    CbAlteration alterations[N_TOOLS];
    char **wrappers[N_TOOLS];
    guint count;
} Watches;

/* Where a replay fails, both sides' kernels were given the same bytes. So it is not unset memory
 * that parts them, and initcheck has nothing to find. Nor does a replay have bounds within a pool.
 */
static void choose_tools(const CbExplainState *state, const char *sanitizer, Watches *all)
{
    static const char *const no_pools[] = { NO_POOLS, NULL };
    gboolean replays = cb_subject_replays(state->subject);
    gboolean may_have_pools =
        cb_builder_may_have_pools(state->sides->bisect->builder, state->sides->c);
    gboolean hangs = cb_failure_is(state->sides->finding->failure, CB_FAILURE_TIMEOUT);
    for (guint i = 0; i < N_TOOLS; i++) {
        if (replays && g_str_equal(tools[i], "initcheck"))
            continue;
        guint n = all->count++;
        /* Its reports go to standard error, since standard output may be what is judged. */
        all->wrappers[n] =
            cb_words_concat(CB_WORDS(sanitizer, "--tool", tools[i], "--log-file", "/dev/stderr",
                                     "--target-processes", "all", "--print-limit", "10",
                                     "--report-api-errors", "no"),
                            NULL);
        all->alterations[n] =
            (CbAlteration){ .wrapper = cb_words_of(all->wrappers[n]),
                            .env = !replays || (i == 0 && may_have_pools) ? no_pools : NULL,
                            .timeout_factor = hangs ? 1 : SLOWDOWN };
        all->watches[n] = (Watch){ tools[i], .alteration = &all->alterations[n] };
    }
    for (guint i = 0; i < all->count; i++)
        all->watches[i].n_later = all->count - 1 - i;
}

static int weight(const CbSanitizerLog *log)
{
    return log->fault ? 2 : log->unusable != NULL;
}

static gboolean run_tool(CbExplainState *state, CbBase base, CbRigour rigour, Watch *watch,
                         GError **error)
{
    if (!cb_subject_watch(state->subject, &(CbVariant){ .base = base }, watch->alteration,
                          1 + watch->n_later, rigour, &watch->result, error))
        return FALSE;
    CB_FOR_EACH (const CbProcessResult, run, watch->result.output->runs) {
        g_autofree char *text = cb_process_text(run);
        CbSanitizerLog log = cb_tool_output_sanitizer(text);
        if (weight(&log) > weight(&watch->log)) {
            cb_sanitizer_log_clear(&watch->log);
            watch->log = log;
        } else {
            cb_sanitizer_log_clear(&log);
        }
    }
    return TRUE;
}

/* Why the tool's silence proves nothing, or NULL. */
static const char *why_blind(const Watch *watch)
{
    if (watch->result.reason)
        return watch->result.reason;
    if (cb_failure_is(watch->result.failure, CB_FAILURE_TIMEOUT))
        return "it ran out of time";
    return watch->log.unusable;
}

/* A tool that has nothing to say of a run that passed gets more runs, in case that was luck. Sets
 * `reported` to the one that found a fault, if one does. */
static gboolean run_tools(CbExplainState *state, Watches *all, const Watch **reported,
                          GError **error)
{
    for (guint i = 0; i < 2 * all->count && !*reported; i++) {
        gboolean again = i >= all->count;
        Watch *watch = &all->watches[again ? i - all->count : i];
        if (again && (watch->log.unusable || watch->result.seen != CB_NOT_REPRODUCED))
            continue;
        if (!run_tool(state, CB_BASE_TRACED, again ? CB_CONFIRMED : CB_ONCE, watch, error))
            return FALSE;
        *reported = watch->log.fault ? watch : NULL;
    }
    return TRUE;
}

/* Wrong code can make a bad access too, so one is the source's only if the passing side has it. But
 * another build lays out its variables in another way, and may align one by luck. */
static gboolean weigh_fault(CbExplainState *state, const Watch *failing, CbRecord *record,
                            GError **error)
{
    CbCause cause = cb_cause_of_report(failing->log.report);
    cb_record_sign(record, CB_SEEN, cause, "A sanitizer found a fault in the program.");
    if (!state->sides->options[CB_PASSING] || cause == CB_CAUSE_RACE || cause == CB_CAUSE_BARRIER ||
        (cause == CB_CAUSE_MISALIGNED && !strstr(failing->log.fault, "__global__")))
        return TRUE;

    CbAlteration slow = *failing->alteration;
    slow.timeout_factor = SLOWDOWN;
    Watch passing = { failing->tool, .alteration = &slow };
    if (!run_tool(state, CB_BASE_PASSING, CB_ONCE, &passing, error))
        return FALSE;
    g_auto(CbSanitizerLog) log = passing.log;
    const char *blind = log.fault ? NULL : why_blind(&passing);
    if (blind)
        cb_explain_not_done(state, failing->tool, "on the passing side, %s", blind);
    else
        cb_explain_say(state, "On the passing side, %s reports %s.", failing->tool,
                       log.fault ? "a fault too" : "nothing");
    if (log.fault)
        return TRUE;
    if (cb_location_is_at(state->location, CB_AT_ASSEMBLY))
        return cb_record_doubt(record,
                               "A sanitizer reports a bad access, but in no other build of the "
                               "same PTX, so wrong code may be what makes it.",
                               "Check how that address is computed. If it is right in the source, "
                               "--bundle DIR writes a report for NVIDIA.");
    return cb_record_sign(record,
                          !blind && state->location->stage == CB_STAGE_CICC ? CB_TIED : CB_HINT,
                          cause, "A sanitizer found a fault, though only on the failing side.");
}

static void report_fault(CbExplainState *state, const Watch *watch, CbRecord *record)
{
    cb_lines_add_report(state->location, record->lines, watch->log.report);
    cb_explain_say(state, "%s reports: %s.", watch->tool, watch->log.fault);
    state->explanation->sanitizer = g_strdup_printf("%s: %s", watch->tool, watch->log.fault);

    g_autofree char *title = g_strconcat("The first report of ", watch->tool, NULL);
    g_autofree char *file = g_strconcat(watch->tool, ".txt", NULL);
    cb_explain_attach(state, title, file, watch->log.report);
}

/* Whether a tool that reported nothing watched the failure happen. Only then is it clean. */
static gboolean is_clean(CbExplainState *state, const Watch *watch)
{
    const CbResult *result = &watch->result;
    if (why_blind(watch)) {
        cb_explain_not_done(state, watch->tool, "%s", why_blind(watch));
        return FALSE;
    }
    if (!result->failure) {
        cb_explain_say(state,
                       "The program passes under %s, so that tool never saw the failure. It may "
                       "depend on timing or on the layout of memory, as a race does.",
                       watch->tool);
        return FALSE;
    }
    /* The sanitizer turns the program's death by a signal into an exit status of its own. */
    if (result->seen != CB_REPRODUCED &&
        !cb_failure_is(state->sides->finding->failure, CB_FAILURE_SIGNAL)) {
        cb_explain_not_done(state, watch->tool, "under it the program fails in another way (%s)",
                            result->failure->signature);
        return FALSE;
    }
    return TRUE;
}

static void report_no_fault(CbExplainState *state, const Watches *all, CbRecord *record)
{
    g_autoptr(GString) clean = g_string_new(NULL);
    guint n_clean = 0;
    for (guint i = 0; i < all->count; i++)
        if (is_clean(state, &all->watches[i]))
            g_string_append_printf(clean, "%s%s", n_clean++ > 0 ? ", " : "", all->watches[i].tool);
    if (n_clean > 0)
        cb_explain_say(state, "It still fails under compute-sanitizer (%s), which reports nothing.",
                       clean->str);
    if (n_clean == all->count) {
        cb_record_clear(record);
        state->explanation->sanitizer = g_strdup("clean");
    }
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    const CbToolkit *toolkit = state->sides->toolkits[CB_FAILING];
    g_autofree char *sanitizer =
        toolkit ? cb_toolkit_find_tool(toolkit, "compute-sanitizer") : NULL;
    if (!sanitizer)
        return cb_explain_not_done(state, CB_SANITIZERS, "it is neither beside nvcc nor on PATH");

    Watches all = { 0 };
    choose_tools(state, sanitizer, &all);
    const Watch *reported = NULL;
    gboolean ok = run_tools(state, &all, &reported, error);
    if (ok && reported) {
        report_fault(state, reported, record);
        ok = weigh_fault(state, reported, record, error);
    } else if (ok) {
        report_no_fault(state, &all, record);
    }
    for (guint i = 0; i < all.count; i++) {
        cb_sanitizer_log_clear(&all.watches[i].log);
        g_strfreev(all.wrappers[i]);
    }
    return ok;
}

const CbExperiment cb_experiment_sanitizers = {
    .name = CB_SANITIZERS,
    .conditions = CB_IF_BUILDS | CB_NEEDS_GPU,
    .check = check,
};
