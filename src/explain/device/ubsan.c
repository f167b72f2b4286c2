/* Runs the guilty kernels under clang's UndefinedBehaviorSanitizer, with the handlers in
 * assets/ubsan.cu. No other kernel is checked, so every report is about the guilty code. */
#include "../experiment.h"
#include "../lines.h"
#include "cudabisect/base/bytes.h"

#include <stdlib.h>
#include <string.h>

CB_EMBED(handlers_source, CB_FILE("explain/assets/ubsan.cu"));

#define NAME "UBSan"
#define STARTED "cudabisect-ubsan: started"
#define CHECKS                                                                                     \
    "signed-integer-overflow,shift-base,shift-exponent,array-bounds,integer-divide-by-zero,"       \
    "float-cast-overflow,bool,enum,alignment,builtin"

static gboolean matters(const CbLocation *location, CbCause cause)
{
    return location->stage == CB_STAGE_CICC || cb_cause_outlives_cicc(cause);
}

/* Takes in the reports among what the program printed. The record gets the first cause that could
 * be why the verdict flips; the rest are only shown. Returns whether any report names a file that
 * cannot be found. */
static gboolean read_reports(CbExplainState *state, const CbUnit *unit, const char *output,
                             CbRecord *record)
{
    const CbLocation *location = state->location;
    gboolean unplaced = FALSE;
    g_autoptr(GPtrArray) reports = cb_words_match("cudabisect-ubsan: (.*):(\\d+): (.*)$", output);
    g_autoptr(GString) all = g_string_new(NULL);
    CB_FOR_EACH (char *, report, reports) {
        const char *file = report[1], *digits = report[2], *fault = report[3];
        g_autoptr(GPtrArray) lines = cb_source_lines_new();
        if (!cb_lines_add(location, lines, unit,
                          (CbFileLine){ file, (guint)strtoul(digits, NULL, 10) }, NULL)) {
            unplaced = unplaced || !g_file_test(file, G_FILE_TEST_EXISTS);
            continue;
        }
        cb_lines_list_fault(all, lines->pdata[0], fault);
        CbCause cause = cb_cause_of_report(fault);
        if (!record->subject || (matters(location, cause) && !matters(location, record->cause))) {
            g_free(record->subject);
            g_ptr_array_set_size(record->lines, 0);
            record->cause = cause;
            record->subject = g_strdup(fault);
        }
        if (cause == record->cause)
            cb_lines_add_all(record->lines, lines);
    }
    if (all->len > 0)
        cb_explain_attach(state, "What UBSan reports", "ubsan.txt", all->str);
    return unplaced;
}

static char **make_flags(const CbExplainState *state, GError **error)
{
    g_autofree char *handlers = cb_sides_write(state->sides, "ubsan.h", handlers_source, error);
    if (!handlers)
        return NULL;
    /* The pattern also fills members that a constructor leaves unset, which no repair reaches.
     * clang's driver drops the latter options for a GPU, so they go straight to its compiler. */
    return cb_words_concat(CB_WORDS("-O1", "-ftrivial-auto-var-init=pattern", "-include", handlers),
                           CB_WORDS("-Xclang", ("-fsanitize=return,unreachable," CHECKS), "-Xclang",
                                    ("-fsanitize-recover=" CHECKS), "-Xclang",
                                    "-finstrument-function-entry-bare"));
}

/* Why a run with no report that matters shows nothing; or NULL. */
static const char *why_blind(const CbLocation *location, const CbResult *result, const char *output)
{
    if (result->reason)
        return result->reason;
    gboolean exits = cb_failure_is(result->failure, CB_FAILURE_EXIT) ||
                     cb_failure_is(result->failure, CB_FAILURE_NAN);
    if (result->failure && !exits && !cb_failure_is(result->failure, CB_FAILURE_OUTPUT))
        return "its reports may have been lost, since the run did not end in an exit";
    if (!strstr(output, STARTED))
        return "the checked kernel's output was not seen. Either the run command hides the output "
               "(give CTest -V), or the program ends before it synchronises, or the kernel did not "
               "run";
    if (cb_output_first_run(result->output)->truncated)
        return "the program prints too much for all of it to be read";
    /* cicc had no part in this build. Our own line may be why the output differs. */
    if (location->stage == CB_STAGE_CICC && exits)
        return "it reports nothing, but clang's checked kernel fails too";
    return NULL;
}

static gboolean check(CbExplainState *state, CbRecord *record, GError **error)
{
    const CbLocation *location = state->location;
    const GPtrArray *modules = cb_traced_modules(state, error);
    g_auto(GStrv) flags = modules ? make_flags(state, error) : NULL;
    g_auto(CbVariant) variant = { 0 };
    if (!flags || !cb_clang_variant(state, NAME, cb_words_of(flags), &variant, error))
        return FALSE;
    /* After cicc, compute-sanitizer sees every bad access but one within local memory. */
    if (location->stage != CB_STAGE_CICC && !cb_modules_have_opcode(modules, "^ld\\.local"))
        cb_record_clear(record);
    if (!variant.files)
        return TRUE;

    CbResult result;
    if (!cb_subject_watch(state->subject, &variant, &(CbAlteration){ 0 }, 1, CB_ONCE, &result,
                          error))
        return FALSE;
    g_autofree char *output = cb_output_text(result.output);
    /* A report names a file where clang read it, which for a project may be in a build's copy. */
    gboolean unplaced =
        read_reports(state, ((const CbModule *)modules->pdata[0])->unit, output, record);
    g_autofree char *place = cb_lines_place(record->lines);
    if (record->subject)
        cb_explain_say(state, "UBSan reports%s: %s.", place, record->subject);
    if (record->subject && matters(location, record->cause))
        return cb_record_sign(
            record, CB_SEEN, record->cause,
            "The failing kernel has undefined behaviour, which an optimiser may exploit.");

    const char *blind = unplaced ? "it reports a fault in a file that cannot be found"
                                 : why_blind(location, &result, output);
    if (blind)
        return cb_explain_not_done(state, NAME, "%s", blind);
    if (!record->subject)
        cb_explain_say(state, "UBSan reports nothing in the failing kernel.");
    return cb_record_clear(record);
}

static void start(CbExplainState *state)
{
    g_auto(GStrv) flags = make_flags(state, NULL);
    if (flags)
        cb_clang_expect(state, cb_words_of(flags));
}

const CbExperiment cb_experiment_device_ubsan = {
    .name = NAME,
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT_DEVICE_CODE,
    .check = check,
    .start = start,
};
