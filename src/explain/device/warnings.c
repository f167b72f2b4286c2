/* Picks out the warnings that nvcc and clang give about the guilty code. */
#include "../experiment.h"
#include "../lines.h"

#include <stdlib.h>
#include <string.h>

#define CLANG_WARNINGS "clang's warnings"

typedef struct {
    const char *name;
    const char *pattern; /* its groups are a warning's file, line and text */
    const char *file;    /* for a bundle */
} Compiler;

static const Compiler nvcc = { "nvcc", "^(.+)\\((\\d+)\\): warning(?: #[\\w-]+)?: (.*)$",
                               "warnings.txt" };
static const Compiler clang = { "clang", "^(.+?):(\\d+):\\d+: warning: (.*)$",
                                "clang-warnings.txt" };

/* A compiler is seldom wrong about two causes. Its other warnings are often about harmless code. */
static gboolean is_decisive(CbCause cause)
{
    return cause == CB_CAUSE_HOST_CALL || cause == CB_CAUSE_DANGLING;
}

static void weigh(const CbLocation *location, const Compiler *compiler, CbCause cause,
                  CbRecord *record)
{
    if (is_decisive(cause))
        cb_record_sign(record, CB_SEEN, cause,
                       cb_intern_printf("%s warns about that line.", compiler->name));
    else if (location->stage == CB_STAGE_CICC || cb_cause_outlives_cicc(cause))
        cb_record_doubt(
            record, cb_intern_printf("%s warns about the failing kernel.", compiler->name),
            cb_intern_printf("Fix what %s warns about, and run explain again.", compiler->name));
}

/* `unit` is where relative names are taken from, or NULL. */
static gboolean read_log(CbExplainState *state, const Compiler *compiler, const CbUnit *unit,
                         const char *log, CbRecord *record)
{
    cb_record_clear(record);
    g_autoptr(GPtrArray) warnings = cb_words_match(compiler->pattern, log);
    g_autoptr(GString) all = g_string_new(NULL);
    CB_FOR_EACH (char *, warning, warnings) {
        const char *whole = warning[0], *file = warning[1], *digits = warning[2],
                   *text = warning[3];
        CbFileLine place = { cb_lines_find_file(state->location, unit, file),
                             (guint)strtoul(digits, NULL, 10) };
        if (!place.file || !g_hash_table_contains(state->location->source_files, place.file) ||
            cb_lines_is_innocent(state->location, NULL, place) || strstr(all->str, whole))
            continue;
        g_string_append_printf(all, "%s\n", whole);

        CbCause cause = cb_cause_of_report(text);
        if (cause && record->strength <= (is_decisive(cause) ? CB_DOUBT : CB_CLEAR)) {
            weigh(state->location, compiler, cause, record);
            g_ptr_array_set_size(record->lines, 0);
            cb_lines_add(state->location, record->lines, NULL, place, NULL);
            g_autofree char *where = cb_lines_place(record->lines);
            cb_explain_say(state, "%s warns%s: %s%s", compiler->name, where, text,
                           g_str_has_suffix(text, ".") ? "" : ".");
        }
    }
    g_autofree char *title =
        g_strconcat(compiler->name, "'s warnings about the failing kernel", NULL);
    if (all->len > 0)
        cb_explain_attach(state, title, compiler->file, all->str);
    return TRUE;
}

static gboolean check_nvcc(CbExplainState *state, CbRecord *record, G_GNUC_UNUSED GError **error)
{
    return read_log(state, &nvcc, NULL, state->location->build_log, record);
}

const CbExperiment cb_experiment_warnings = {
    .name = "Warnings",
    .conditions = CB_IF_KERNELS,
    .check = check_nvcc,
};

static const char *const clang_flags[] = { "-fsyntax-only",          "-fno-caret-diagnostics",
                                           "-Wreturn-stack-address", "-Wdangling",
                                           "-Wuninitialized",        "-Wreturn-type",
                                           "-Warray-bounds",         NULL };

static void start_clang(CbExplainState *state)
{
    cb_clang_expect(state, clang_flags);
}

static gboolean check_clang(CbExplainState *state, CbRecord *record, GError **error)
{
    g_autofree char *log = NULL;
    if (!cb_clang_log(state, CLANG_WARNINGS, clang_flags, &log, error))
        return FALSE;
    const GPtrArray *modules = cb_traced_modules(state, NULL);
    return !log ||
           read_log(state, &clang, ((const CbModule *)modules->pdata[0])->unit, log, record);
}

/* What these warnings tell of is gone from the PTX, so ptxas cannot make use of it. */
const CbExperiment cb_experiment_clang_warnings = {
    .name = CLANG_WARNINGS,
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT(CB_STAGE_CICC),
    .check = check_clang,
    .start = start_clang,
};
