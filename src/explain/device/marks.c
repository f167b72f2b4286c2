/* Finds reads of shared and local memory that was never set, and of frames whose function has
 * returned. Such memory is filled with a mark, and the kernel reports where it meets one. */
#include "../lines.h"
#include "instrumented.h"

#include <stdlib.h>

#define NAME "Marked memory"

/* Code with -G keeps every read, and gives each function a frame if none is inlined. The macro
 * turns the attribute behind __forceinline__ into one that does nothing. */
#define WITH_FRAMES "-Dalways_inline=unused"

typedef struct {
    CbResult result;
    GArray *reports; /* guint */
} Run;

static void clear_run(Run *run)
{
    g_clear_pointer(&run->reports, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, clear_run)

static gboolean has_report(const Run *run, guint number)
{
    CB_FOR_EACH_STRUCT (const guint, report, run->reports)
        if (*report == number)
            return TRUE;
    return FALSE;
}

static gboolean watch(CbExplainState *state, const CbInstrumented *code, CbPtxSettings settings,
                      Run *run, GError **error)
{
    g_auto(CbVariant) variant = cb_instrumented_variant(code, settings);
    if (!cb_subject_watch(state->subject, &variant, &(CbAlteration){ 0 }, 1, CB_ONCE, &run->result,
                          error))
        return FALSE;
    g_autofree char *output = cb_output_text(run->result.output);
    g_auto(GStrv) numbers = cb_words_extract(CB_PTX_REPORT "(\\d+)", output, -1);
    run->reports = g_array_new(FALSE, FALSE, sizeof(guint));
    for (char **number = numbers; *number; number++)
        CB_APPEND(run->reports, guint, (guint)strtoul(*number, NULL, 10));
    return TRUE;
}

/* Where the kernel met one kind of mark. */
typedef struct {
    gboolean is_read, is_used;
    GPtrArray *reads; /* CbSourceLine: those that load it */
    GPtrArray *lines; /* CbSourceLine: first those that use it, then those */
} Meeting;

static void clear_meeting(Meeting *meeting)
{
    g_ptr_array_unref(meeting->reads);
    g_ptr_array_unref(meeting->lines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Meeting, clear_meeting)

/* Adds the lines of the reports of one `kind`, and returns whether there are any. Data can equal a
 * mark, so a report does not count if it is also in the `control`. */
static gboolean add_lines(const CbInstrumented *code, const Run *run, const Run *control,
                          guint kind, GPtrArray *lines)
{
    gboolean found = FALSE;
    CB_FOR_EACH_STRUCT (const guint, report, run->reports) {
        guint place = *report / CB_PTX_REPORT_STEP - 1;
        if (*report % CB_PTX_REPORT_STEP != kind || place >= code->places->list->len ||
            has_report(control, *report))
            continue;
        cb_instrumented_add_lines(code, place, !found, lines);
        found = TRUE;
    }
    return found;
}

static Meeting find_meeting(const CbInstrumented *code, const Run *run, const Run *control,
                            CbMark mark)
{
    Meeting meeting = { .reads = cb_source_lines_new(), .lines = cb_source_lines_new() };
    meeting.is_used = add_lines(code, run, control, mark + CB_PTX_REPORT_USED, meeting.lines);
    meeting.is_read = add_lines(code, run, control, mark, meeting.reads) || meeting.is_used;
    cb_lines_add_all(meeting.lines, meeting.reads);
    return meeting;
}

/* Whether the failing side has no load of shared memory left at one of those lines. */
static gboolean is_read_removed(const CbExplainState *state, const GPtrArray *reads)
{
    const GPtrArray *modules = cb_traced_modules(state, NULL);
    g_autoptr(GPtrArray) kept = cb_source_lines_new();
    CB_FOR_EACH (const CbModule, module, modules)
        CB_FOR_EACH (const CbPtxInstruction, load, module->instructions)
            if (cb_word_matches(load->opcode, CB_WORDS("ld*.shared*", "atom*.shared*")))
                cb_lines_add_inlined(state->location, kept, module->unit, load->lines, NULL, TRUE);
    CB_FOR_EACH (const CbSourceLine, line, reads)
        if (!cb_lines_contain(kept, line->file, line->line))
            return TRUE;
    return FALSE;
}

/* What filling that memory does to the passing side's verdict. */
typedef enum { NO_EFFECT, ANY_FILL_FAILS, VALUE_MATTERS } Effect;

/* The reports themselves change the output, so that failure tells nothing. */
static Effect find_effect(const Run *run, const Run *control)
{
    const CbFailure *failure = run->result.failure;
    if (!control->reports || control->result.reason)
        return NO_EFFECT;
    if (!failure != !control->result.failure)
        return VALUE_MATTERS;
    return failure && !cb_failure_is(failure, CB_FAILURE_OUTPUT) ? ANY_FILL_FAILS : NO_EFFECT;
}

/* Only cicc can make use of a value being unset. It keeps most local variables in registers, so
 * only for shared memory does it tell anything that a read has gone. */
static gboolean weigh_unset(CbExplainState *state, CbMark mark, const Meeting *meeting,
                            Effect effect, CbRecord *record)
{
    gboolean matters = effect == VALUE_MATTERS;
    cb_lines_add_all(record->lines, meeting->lines);
    g_autofree char *place = cb_lines_place(record->lines);
    cb_explain_say(state, "The kernel %s %s memory that was never set%s%s.",
                   meeting->is_used ? "uses" : "copies",
                   mark == CB_MARK_SHARED ? "shared" : "local", place,
                   matters ? ", and the verdict follows what that memory holds" : "");
    if (matters || (effect == ANY_FILL_FAILS && meeting->is_used))
        return cb_record_sign(record, matters ? CB_PROOF : CB_SEEN, CB_CAUSE_UNINITIALISED,
                              "The result depends on what memory holds before it is set.");
    if (state->location->stage != CB_STAGE_CICC)
        return cb_record_clear(record);
    if (!meeting->is_used)
        return cb_record_doubt(record,
                               "The kernel copies memory that was never set, which may do no harm.",
                               "Set that memory, padding included, and run explain again.");
    gboolean is_removed = mark == CB_MARK_SHARED && is_read_removed(state, meeting->reads);
    if (is_removed)
        cb_explain_say(state, "The optimiser has removed that read from the failing side.");
    return cb_record_sign(record, is_removed ? CB_SEEN : CB_HINT, CB_CAUSE_UNINITIALISED,
                          "An optimiser may take any value for memory that was never set.");
}

static gboolean weigh(CbExplainState *state, const CbInstrumented *code, const Run *run,
                      const Run *control, Effect effect, CbRecord *record)
{
    g_auto(Meeting) dead = find_meeting(code, run, control, CB_MARK_DEAD);
    g_auto(Meeting) shared = find_meeting(code, run, control, CB_MARK_SHARED);
    g_auto(Meeting) local = find_meeting(code, run, control, CB_MARK_LOCAL);
    if (dead.is_read) {
        cb_lines_add_all(record->lines, dead.reads);
        cb_lines_add_all(record->lines, dead.lines);
        g_autofree char *place = cb_lines_place(record->lines);
        cb_explain_say(state, "The kernel reads the frame of a function that has returned%s.",
                       place);
        return cb_record_sign(record, effect == NO_EFFECT ? CB_SEEN : CB_PROOF, CB_CAUSE_DANGLING,
                              "A pointer or a reference is used after its variable has gone.");
    }
    if (shared.is_used || (shared.is_read && !local.is_used))
        return weigh_unset(state, CB_MARK_SHARED, &shared, effect, record);
    if (local.is_read)
        return weigh_unset(state, CB_MARK_LOCAL, &local, effect, record);
    cb_explain_say(state, "The kernel reads no shared or local memory that was never set.");
    return cb_record_clear(record);
}

static gboolean try_marks(CbExplainState *state, const CbInstrumented *code, CbRecord *record,
                          GError **error)
{
    g_auto(Run) run = { 0 }, stopped = { 0 }, control = { 0 };
    if (!watch(state, code, (CbPtxSettings){ .marks = 1 }, &run, error))
        return FALSE;
    /* A kernel that faults or hangs on a mark loses all that it has printed. */
    CbPtxSettings stopping = { .marks = 1, .stops = 1 };
    if (!has_report(&run, 0) && run.result.failure &&
        !watch(state, code, stopping, &stopped, error))
        return FALSE;
    const Run *heard = has_report(&stopped, 0) ? &stopped : &run;
    if (!has_report(heard, 0))
        return cb_explain_not_done(state, NAME, "%s",
                                   run.result.reason ? run.result.reason
                                                     : "the marked kernel's output was not seen");
    gboolean meets_marks = heard->reports && heard->reports->len > 1;
    if (meets_marks && !watch(state, code, (CbPtxSettings){ 0 }, &control, error))
        return FALSE;
    return weigh(state, code, heard, &control, find_effect(&run, &control), record);
}

static CbVariant unoptimised(const CbSides *sides, const char *flags)
{
    return (CbVariant){ CB_BASE_PASSING,
                        .options = cb_sides_with_debug(sides, sides->options[CB_PASSING], flags) };
}

/* The passing side is marked, since wrong code could read what the source does not. Some code
 * compiles only if it is inlined. */
static const GPtrArray *find_modules(CbExplainState *state, GError **error)
{
    if (state->location->stage != CB_STAGE_CICC)
        return cb_passing_modules(state, error);
    g_auto(CbVariant) with_frames = unoptimised(state->sides, WITH_FRAMES);
    g_auto(CbVariant) inlined = unoptimised(state->sides, "");
    const GPtrArray *modules = cb_subject_modules(state->subject, &with_frames, error);
    return modules && modules->len == 0 ? cb_subject_modules(state->subject, &inlined, error)
                                        : modules;
}

static gboolean has_memory_to_mark(const GPtrArray *modules)
{
    return cb_modules_have_opcode(modules, "\\.(shared|local)\\b");
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    /* ptxas is suspected without this experiment, since it cannot tell that memory is unset. */
    if (state->location->stage != CB_STAGE_CICC)
        cb_record_clear(record);
    const GPtrArray *modules = find_modules(state, error);
    if (!modules)
        return FALSE;
    if (modules->len == 0)
        return cb_explain_not_done(state, NAME, "the kernel does not compile with -G");
    if (!has_memory_to_mark(modules))
        return cb_record_clear(record);
    g_autoptr(CbInstrumented) code =
        cb_instrumented_new(state->location, CB_BASE_PASSING, modules, cb_ptx_add_marks);
    return try_marks(state, code, record, error);
}

static void start(CbExplainState *state)
{
    g_auto(CbVariant) variant = unoptimised(state->sides, WITH_FRAMES);
    if (state->location->stage == CB_STAGE_CICC && cb_subject_has_spare_cores(state->subject))
        cb_subject_expect(state->subject, &variant);
}

static void start_marked(CbExplainState *state)
{
    const GPtrArray *modules =
        cb_subject_replays(state->subject) ? find_modules(state, NULL) : NULL;
    if (!has_memory_to_mark(modules))
        return;
    g_autoptr(CbInstrumented) code =
        cb_instrumented_new(state->location, CB_BASE_PASSING, modules, cb_ptx_add_marks);
    g_auto(CbVariant) marked = cb_instrumented_variant(code, (CbPtxSettings){ .marks = 1 });
    g_auto(CbVariant) control = cb_instrumented_variant(code, (CbPtxSettings){ 0 });
    cb_subject_expect(state->subject, &marked);
    cb_subject_expect(state->subject, &control);
}

/* A thread that races with a write would read the mark too. */
static gboolean applies(const CbExplainState *state)
{
    const CbRecord *race = cb_evidence_find_cause(state->evidence, CB_CAUSE_RACE);
    return !race || race->strength < CB_SEEN;
}

const CbExperiment cb_experiment_marks = {
    .name = NAME,
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT_DEVICE_CODE,
    .applies = applies,
    .check = check,
    .start = start,
    .start_later = start_marked,
};
