/* Repairs host code with flags of the host compiler, for faults that no sanitizer of gcc's sees. */
#include "../lines.h"
#include "host_code.h"

typedef struct {
    const char *flag;
    CbCause cause;
    const char *reason;
    const char *warn;    /* flags that make the compiler warn of such places */
    const char *warning; /* a pattern, whose group is the place */
    const char *fault;   /* "warns of FAULT" */
} Repair;

static gboolean add_warned_lines(const CbExplainState *state, const Repair *repair, CbSide side,
                                 GPtrArray *lines, GError **error)
{
    const CbSides *sides = state->sides;
    g_autoptr(CbOptions) options = cb_sides_add_flags(sides, sides->options[side], repair->warn);
    CbTrial trial = { .options = options,
                      .alteration = &(CbAlteration){ .keeps_output = TRUE },
                      .runs = 1,
                      .build_only = TRUE };
    if (!cb_runner_try(sides->bisect->runner, &trial, 1, error))
        return FALSE;
    const CbOutput *output = trial.output;
    g_autofree char *log =
        g_strjoin("\n", output->log ? output->log : "", output->nvcc_output, NULL);
    g_auto(GStrv) places = cb_words_extract(repair->warning, log, -1);
    for (char **place = places; *place; place++) {
        guint last = lines->len;
        cb_lines_add_report(state->location, lines, *place);
        if (lines->len > last && cb_host_code_is_innocent(sides, lines->pdata[last]))
            g_ptr_array_remove_index(lines, last);
    }
    return TRUE;
}

static gboolean try_repair(CbExplainState *state, const Repair *repair, CbRecord *record,
                           GError **error)
{
    if (!cb_host_code_test_flag(state, repair->flag, record, error))
        return FALSE;
    if (record->strength != CB_TIED)
        return TRUE;
    /* gcc warns only of what it optimises, which may be on either side. */
    GPtrArray *lines = record->lines;
    if (!add_warned_lines(state, repair, CB_FAILING, lines, error) ||
        (lines->len == 0 && !add_warned_lines(state, repair, CB_PASSING, lines, error)))
        return FALSE;
    g_autofree char *place = cb_lines_place(lines);
    if (lines->len > 0)
        cb_explain_say(state, "The host compiler warns of %s%s%s.", repair->fault, place,
                       lines->len > 1 ? " and elsewhere" : "");
    return cb_record_sign(record, lines->len > 0 ? CB_TIED : CB_HINT, repair->cause,
                          repair->reason);
}

static gboolean check_aliasing(CbExplainState *state, CbRecord *record, GError **error)
{
    /* gcc's default level, 3, misses a cast whose result is not used at once. */
    Repair repair = { "-fno-strict-aliasing",
                      CB_CAUSE_TYPE_PUNNING,
                      "The result depends on whether the host compiler assumes strict aliasing.",
                      "-Xcompiler -Wstrict-aliasing=2",
                      "^(.+?:\\d+):.*\\[-W(?:error=)?strict-aliasing=?\\]",
                      "type punning" };
    return try_repair(state, &repair, record, error);
}

const CbExperiment cb_experiment_aliasing = {
    .name = "Strict aliasing",
    .conditions = CB_IF_RUN_FLIPS,
    .stages = CB_AT(CB_STAGE_HOST),
    .check = check_aliasing,
};

static gboolean check_zeroes(CbExplainState *state, CbRecord *record, GError **error)
{
    Repair repair = {
        "-ftrivial-auto-var-init=zero",
        CB_CAUSE_UNINITIALISED,
        "The result depends on whether the host code's local variables start as zero.",
        "-O2 -Xcompiler -Wuninitialized",
        "uninitialized\\](?:\n.*){0,4}?\n(.+?:\\d+):\\d+: note: .* declared here",
        "an unset variable"
    };
    return try_repair(state, &repair, record, error);
}

const CbExperiment cb_experiment_host_zeroes = {
    .name = "Zeroed host variables",
    .conditions = CB_IF_RUN_FLIPS,
    .stages = CB_AT(CB_STAGE_PREPROCESSOR) | CB_AT(CB_STAGE_HOST),
    .check = check_zeroes,
};
