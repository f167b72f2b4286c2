/* Runs the host code under the host compiler's UndefinedBehaviorSanitizer and AddressSanitizer. */
#include "../experiments.h"
#include "../lines.h"
#include "host_code.h"

#include <string.h>

#define NAME "Host sanitizers"

/* UBSan's line; or ASan's, with the first few frames of its stack. */
#define REPORT "^.*: runtime error: (.*)|ERROR: AddressSanitizer: (\\S+).*(?:\n.*){0,12}"

/* With verbosity, ASan prints STARTED, which shows that a report would have been seen. */
#define ASAN_OPTIONS CB_ASAN_OPTIONS ":detect_stack_use_after_return=1:verbosity=1"
#define STARTED "AddressSanitizer Init done"

typedef struct {
    CbClue clue; /* its subject is the fault; it has no lines if none is the user's */
    char *text;  /* as it was printed */
} Report;

typedef struct {
    GArray *reports; /* Report, in the order of their printing */
    gboolean all_seen;
    gboolean tried_wrapping;
    CbAnswer wrapping_matters; /* does -fwrapv remove the flip? */
} Faults;

static void clear_report(void *data)
{
    Report *report = data;
    g_free(report->clue.subject);
    g_ptr_array_unref(report->clue.lines);
    g_free(report->text);
}

static void read_reports(const CbExplainState *state, const char *output, GArray *reports)
{
    g_autoptr(GRegex) pattern =
        g_regex_new(REPORT, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *fault = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        /* A crash by itself is the failure again, and no fault of the source. */
        if (g_str_equal(fault, "SEGV"))
            continue;
        Report report = {
            .clue = { CB_YES, cb_cause_of_report(fault), g_strdup(fault), cb_source_lines_new() },
            .text = g_match_info_fetch(match, 0),
        };
        cb_lines_add_report(state, &report.clue, report.text);
        g_array_append_val(reports, report);
    }
}

/* Whether the report is of an overflow in code that the two sides may compile differently. */
static gboolean is_suspect_overflow(const CbExplainState *state, const Report *report)
{
    const GPtrArray *lines = report->clue.lines;
    return report->clue.cause == CB_CAUSE_SIGNED_OVERFLOW &&
           (lines->len == 0 || !cb_host_code_is_innocent(state, lines->pdata[0]));
}

static gboolean try_wrapping(CbExplainState *state, Faults *faults, GError **error)
{
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        if (faults->tried_wrapping || !is_suspect_overflow(state, report))
            continue;
        faults->tried_wrapping = TRUE;
        return cb_host_code_test_flag(state, "Wrapping overflows", "-fwrapv",
                                      &faults->wrapping_matters, error);
    }
    return TRUE;
}

static gboolean check_side(CbExplainState *state, CbSide side, Faults *faults, GError **error)
{
    g_autoptr(CbOptions) options =
        cb_explain_add_flags(state, state->sides->options[side],
                             "-g -Xcompiler -fsanitize=undefined -Xcompiler -fsanitize=address "
                             "-Xcompiler -fsanitize=float-cast-overflow");
    CbTrial trial = { .options = options };
    g_auto(CbRunOutput) output = { 0 };
    if (!cb_explain_run(state, &trial, CB_WORDS(ASAN_OPTIONS), &output, error))
        return FALSE;
    read_reports(state, output.text, faults->reports);

    const CbOutcome *outcome = trial.outcome;
    gboolean ran = outcome->built && cb_outcome_judged(outcome);
    faults->all_seen = ran && strstr(output.text, STARTED);
    if (!ran)
        cb_explain_not_done(state, NAME, "the case cannot be built and run with them: %s",
                            outcome->detail ? outcome->detail : cb_outcome_reason(outcome));
    else if (!faults->all_seen && faults->reports->len == 0)
        cb_explain_not_done(state, NAME,
                            "their output was not seen. Either the run command hides standard "
                            "error (give CTest -V), or the program was built without them");
    return !state->evidence.flips || try_wrapping(state, faults, error);
}

/* How much a report says about the failure, from least to most. */
typedef enum { NO_LINE, NOT_THE_CAUSE, MAY_BE_HARMLESS, DECISIVE, TIED_TO_FLIP } Weight;

static Weight weigh(const CbExplainState *state, const Faults *faults, const Report *report)
{
    if (faults->wrapping_matters == CB_YES && is_suspect_overflow(state, report))
        return TIED_TO_FLIP;
    if (report->clue.lines->len == 0)
        return NO_LINE;
    if (report->clue.cause != CB_CAUSE_SIGNED_OVERFLOW || !state->evidence.flips)
        return cb_cause_is_decisive(report->clue.cause) ? DECISIVE : MAY_BE_HARMLESS;
    if (!is_suspect_overflow(state, report) || faults->wrapping_matters == CB_NO)
        return NOT_THE_CAUSE;
    return DECISIVE; /* -fwrapv could not be tried */
}

/* The first of the reports that weigh most, if it weighs `least` or more; or NULL. */
static const Report *choose(const CbExplainState *state, const Faults *faults, Weight least)
{
    const Report *best = NULL;
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        Weight weight = weigh(state, faults, report);
        if (best ? weight > weigh(state, faults, best) : weight >= least)
            best = report;
    }
    return best;
}

/* -fwrapv acts on every overflow at once, so it does not tell which of them matters. */
static void add_other_overflows(CbExplainState *state, const Faults *faults, CbClue *clue)
{
    gboolean in_library = FALSE;
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        if (is_suspect_overflow(state, report)) {
            cb_lines_add_all(clue, &report->clue);
            in_library |= report->clue.lines->len == 0;
        }
    }
    state->evidence.has_several_overflows = clue->lines->len > (in_library ? 0 : 1);
    if (!state->evidence.has_several_overflows)
        return;
    g_autoptr(GString) places = g_string_new(NULL);
    CB_FOR_EACH (const CbSourceLine, line, clue->lines)
        g_string_append_printf(places, "%s%s:%u", places->len ? ", " : "", line->file, line->line);
    cb_explain_say(state, "There are several overflows, and none was singled out: %s%s.",
                   places->str, in_library ? ", and one outside your files" : "");
}

static void blame(CbExplainState *state, const Faults *faults, const Report *report)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_HOST_SANITIZER];
    clue->answer = CB_YES;
    clue->cause = report->clue.cause;
    cb_lines_add_all(clue, &report->clue);
    g_autofree char *place = cb_lines_place(clue);
    cb_explain_say(state, "The host compiler's sanitizers report%s: %s.", place,
                   report->clue.subject);
    if (clue->cause == CB_CAUSE_SIGNED_OVERFLOW)
        add_other_overflows(state, faults, clue);
}

/* Shows every report, and says which were ruled out. `blamed` may be NULL. */
static void show_reports(CbExplainState *state, const Faults *faults, const Report *blamed)
{
    g_autoptr(CbWords) all = cb_words_new();
    g_autoptr(CbWords) ruled_out = cb_words_new();
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        if (report->clue.lines->len == 0)
            continue;
        const CbSourceLine *line = report->clue.lines->pdata[0];
        cb_lines_list_fault(state, all, (CbFileLine){ line->file, line->line },
                            report->clue.subject);
        g_autofree char *place = cb_lines_place(&report->clue);
        if (weigh(state, faults, report) == NOT_THE_CAUSE && cb_words_add_once(ruled_out, place))
            cb_explain_say(
                state, "UBSan reports a signed overflow%s, but it is not the cause: %s.", place,
                is_suspect_overflow(state, report) ? "-fwrapv changes nothing"
                                                   : "the flags do not matter in that file");
    }
    if (blamed && g_str_has_prefix(blamed->text, "ERROR: AddressSanitizer"))
        cb_explain_attach(state, "The start of ASan's report", "asan.txt", blamed->text);
    g_autofree char *text = cb_lines_join(all);
    if (all->len > 0)
        cb_explain_attach(state, "What the host's sanitizers report", "host.txt", text);
    else if (faults->all_seen && !blamed)
        cb_explain_say(state, "The host compiler's UBSan and ASan report nothing in your files.");
}

static gboolean run(CbExplainState *state, GError **error)
{
    g_autoptr(GArray) reports = g_array_new(FALSE, FALSE, sizeof(Report));
    g_array_set_clear_func(reports, clear_report);
    Faults faults = { .reports = reports };
    if (!check_side(state, CB_FAILING, &faults, error))
        return FALSE;
    /* An optimiser may remove the bad access along with its check. */
    if (faults.all_seen && state->evidence.flips && !choose(state, &faults, DECISIVE) &&
        !check_side(state, CB_PASSING, &faults, error))
        return FALSE;

    const Report *best = choose(state, &faults, MAY_BE_HARMLESS);
    if (best)
        blame(state, &faults, best);
    else if (faults.all_seen)
        state->evidence.clues[CB_CLUE_HOST_SANITIZER].answer = CB_NO;
    show_reports(state, &faults, best);
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return !evidence->build_fails &&
           (evidence->flips ? cb_evidence_blames(evidence, CB_STAGE_HOST) : evidence->is_host_only);
}

const CbExperiment cb_experiment_host_sanitizers = { .name = NAME, .applies = applies, .run = run };
