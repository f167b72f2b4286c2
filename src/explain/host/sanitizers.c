/* Runs the host code under the host compiler's UndefinedBehaviorSanitizer and AddressSanitizer. */
#include "../lines.h"
#include "host_code.h"

#include <string.h>

#define NAME "Host sanitizers"

/* UBSan's line, which unlike a line of the program's own has a stack after it; or ASan's, with its
 * first few lines. A stack has whole paths, where UBSan's line has the name that make compiled. */
#define ASAN "ERROR: AddressSanitizer: "
#define NO_REPORT "\n(?!.*: runtime error: ).*"
#define REPORT                                                                                     \
    "^.*: runtime error: (.*)(?:" NO_REPORT "){0,4}?(?:\n +#\\d .*)+"                              \
    "|" ASAN "(\\S+).*(?:" NO_REPORT "){0,12}"

/* ASan goes on after a report, since a harmless one would hide all that follow. With verbosity it
 * prints STARTED, which shows that a report would have been seen. */
#define FLAGS                                                                                      \
    "-g -Xcompiler -fsanitize=undefined -Xcompiler -fsanitize=address -Xcompiler "                 \
    "-fsanitize=float-cast-overflow -Xcompiler -fsanitize-recover=address"
#define ENV                                                                                        \
    CB_WORDS((CB_ASAN_OPTIONS ":detect_stack_use_after_return=1:halt_on_error=0:verbosity=1"),     \
             "UBSAN_OPTIONS=print_stacktrace=1")
#define STARTED "AddressSanitizer Init done"

typedef struct {
    CbCause cause;
    char *fault;
    char *text;        /* as it was printed */
    GPtrArray *lines;  /* CbSourceLine: the user's */
    gboolean innocent; /* it is in a source that both sides may as well compile alike */
} Report;

typedef struct {
    GArray *reports; /* Report, in the order of their printing */
    gboolean all_seen;
    CbRecord wrapping; /* of -fwrapv; it has no `experiment` until that is tried */
} Faults;

static void clear_report(void *data)
{
    Report *report = data;
    g_free(report->fault);
    g_free(report->text);
    g_ptr_array_unref(report->lines);
}

static void read_reports(const CbExplainState *state, const char *output, GArray *reports)
{
    g_autoptr(GPtrArray) matches = cb_words_match(REPORT, output);
    CB_FOR_EACH (char *, match, matches) {
        const char *fault = *match[2] ? match[2] : match[1];
        /* A crash by itself is the failure again, and no fault of the source. */
        if (g_str_equal(fault, "SEGV"))
            continue;
        Report report = { cb_cause_of_report(fault), g_strdup(fault), g_strdup(match[0]),
                          .lines = cb_source_lines_new() };
        cb_lines_add_report(state->location, report.lines, report.text);
        if (!g_str_has_prefix(report.text, ASAN))
            g_ptr_array_set_size(report.lines, MIN((int)report.lines->len, 1));
        report.innocent =
            report.lines->len > 0 && cb_host_code_is_innocent(state->sides, report.lines->pdata[0]);
        g_array_append_val(reports, report);
    }
}

static gboolean is_suspect_overflow(const Report *report)
{
    return report->cause == CB_CAUSE_SIGNED_OVERFLOW && !report->innocent;
}

/* -fwrapv also keeps the optimiser from analysing loops, and so can hide another bug. It ties an
 * overflow to the failure only if flags that do that without defining overflows leave it. */
static gboolean test_wrapping(CbExplainState *state, CbRecord *record, GError **error)
{
    static const char control[] = "-Xcompiler -fno-tree-vectorize -Xcompiler -fno-strict-aliasing";
    record->experiment = "Wrapping overflows";
    CbReproduced seen = CB_REPRODUCED;
    if (!cb_host_code_test_flag(state, "-fwrapv", record, error) ||
        (record->strength == CB_TIED &&
         !cb_sides_test_flags(state->sides, CB_FAILING, control, &seen, error)))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED)
        cb_explain_say(state, "It also passes with %s, which leave overflows undefined.", control);
    if (seen != CB_REPRODUCED)
        record->strength = CB_HINT;
    return TRUE;
}

static gboolean check_side(CbExplainState *state, CbSide side, Faults *faults, GError **error)
{
    const CbSides *sides = state->sides;
    g_autoptr(CbOptions) options = cb_sides_add_flags(sides, sides->options[side], FLAGS);
    CbTrial trial = { .options = options };
    g_autofree char *output = NULL;
    if (!cb_sides_run(sides, &trial, ENV, &output, error))
        return FALSE;
    read_reports(state, output, faults->reports);

    const CbOutcome *outcome = trial.outcome;
    faults->all_seen = FALSE;
    if (!outcome->built || !cb_outcome_judged(outcome))
        cb_explain_not_done(state, NAME, "the case cannot be built and run with them: %s",
                            outcome->detail ? outcome->detail : cb_outcome_reason(outcome));
    else if (cb_failure_is(outcome->failure, CB_FAILURE_TIMEOUT))
        cb_explain_not_done(state, NAME, "the run under them ran out of time");
    else if (strstr(output, STARTED))
        faults->all_seen = TRUE;
    else if (faults->reports->len == 0)
        cb_explain_not_done(state, NAME,
                            "their output was not seen. Either the run command hides standard "
                            "error (give CTest -V), or the program was built without them");

    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        if (sides->options[CB_PASSING] && !faults->wrapping.experiment &&
            is_suspect_overflow(report)) {
            return test_wrapping(state, &faults->wrapping, error);
        }
    }
    return TRUE;
}

/* How much a report says about the failure. CB_PROOF is for an overflow that -fwrapv repairs. */
static CbStrength weigh(const Faults *faults, const Report *report)
{
    if (faults->wrapping.strength == CB_TIED && is_suspect_overflow(report))
        return CB_PROOF;
    if (report->lines->len == 0 || (report->cause == CB_CAUSE_SIGNED_OVERFLOW &&
                                    (report->innocent || faults->wrapping.strength == CB_CLEAR)))
        return CB_CLEAR;
    if (report->innocent)
        return CB_DOUBT;
    return cb_cause_is_decisive(report->cause) ? CB_SEEN : CB_HINT;
}

/* The first of the reports that weigh most, if it is a doubt or more; or NULL. */
static const Report *choose(const Faults *faults)
{
    const Report *best = NULL;
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports)
        if (weigh(faults, report) > (best ? weigh(faults, best) : CB_CLEAR))
            best = report;
    return best;
}

/* -fwrapv acts on every overflow at once, so it does not tell which of them matters. */
static void add_other_overflows(CbExplainState *state, const Faults *faults, CbRecord *record)
{
    gboolean in_library = FALSE;
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        if (is_suspect_overflow(report)) {
            cb_lines_add_all(record->lines, report->lines);
            in_library |= report->lines->len == 0;
        }
    }
    if (record->lines->len != 1 || in_library)
        record->strength = MIN(record->strength, CB_SEEN);
    if (record->lines->len + in_library <= 1)
        return;
    g_autoptr(GString) places = g_string_new(NULL);
    CB_FOR_EACH (const CbSourceLine, line, record->lines)
        g_string_append_printf(places, "%s%s:%u", places->len ? ", " : "", line->file, line->line);
    cb_explain_say(state, "There are several overflows, and none was singled out: %s%s.",
                   places->str, in_library ? ", and one outside your files" : "");
}

static void blame(CbExplainState *state, const Faults *faults, const Report *report,
                  CbRecord *record)
{
    cb_lines_add_all(record->lines, report->lines);
    g_autofree char *place = cb_lines_place(record->lines);
    cb_explain_say(state, "The host compiler's sanitizers report%s: %s.", place, report->fault);
    if (g_str_has_prefix(report->text, ASAN))
        cb_explain_attach(state, "The start of ASan's report", "asan.txt", report->text);

    CbStrength strength = weigh(faults, report);
    if (strength == CB_DOUBT) {
        cb_record_doubt(record,
                        "A sanitizer found undefined behaviour, but only in a file where the flags "
                        "do not matter.",
                        "Fix what it reports, and run explain again.");
        return;
    }
    cb_record_sign(
        record, strength, report->cause,
        strength == CB_PROOF
            ? "The host code overflows, and the flags no longer matter once that is defined."
            : "A sanitizer found undefined behaviour in the host code, but no experiment ties it "
              "to the failure.");
    if (report->cause == CB_CAUSE_SIGNED_OVERFLOW)
        add_other_overflows(state, faults, record);
}

/* Shows every report, and says which were ruled out. Returns whether there are any. */
static gboolean show_reports(CbExplainState *state, const Faults *faults)
{
    g_autoptr(GString) all = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const Report, report, faults->reports) {
        if (report->lines->len == 0)
            continue;
        cb_lines_list_fault(all, report->lines->pdata[0], report->fault);
        g_autofree char *place = cb_lines_place(report->lines);
        if (weigh(faults, report) == CB_CLEAR)
            cb_explain_say(state, "UBSan reports a signed overflow%s, but it is not the cause: %s.",
                           place,
                           report->innocent ? "the flags do not matter in that file"
                                            : "-fwrapv changes nothing");
    }
    if (all->len > 0)
        cb_explain_attach(state, "What the host's sanitizers report", "host.txt", all->str);
    return all->len > 0;
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    g_autoptr(GArray) reports = cb_array_new(sizeof(Report), clear_report);
    Faults faults = { .reports = reports };
    if (!check_side(state, CB_FAILING, &faults, error))
        return FALSE;
    /* An optimiser may remove the bad access along with its check. */
    if (faults.all_seen && state->sides->options[CB_PASSING] &&
        faults.wrapping.strength != CB_TIED && !check_side(state, CB_PASSING, &faults, error))
        return FALSE;

    const Report *best = choose(&faults);
    if (best)
        blame(state, &faults, best, record);
    else if (faults.all_seen)
        cb_record_clear(record);
    if (!show_reports(state, &faults) && record->strength == CB_CLEAR)
        cb_explain_say(state, "The host compiler's UBSan and ASan report nothing in your files.");
    return TRUE;
}

static gboolean applies(const CbExplainState *state)
{
    if (!state->sides->options[CB_PASSING])
        return !state->sides->c->gpu;
    return cb_location_is_at(state->location, CB_AT(CB_STAGE_PREPROCESSOR) | CB_AT(CB_STAGE_HOST));
}

const CbExperiment cb_experiment_host_sanitizers = {
    .name = NAME,
    .conditions = CB_IF_BUILDS,
    .applies = applies,
    .check = check,
};
