/* Picks out of the build's log the warnings that nvcc gave about the guilty code. */
#include "../experiment.h"
#include "../lines.h"

#include <stdlib.h>
#include <string.h>

#define WARNING "^(.+)\\((\\d+)\\): warning(?: #[\\w-]+)?: (.*)$"

/* nvcc is seldom wrong about two causes. Its other warnings are often about harmless code. */
static void weigh(const CbLocation *location, CbCause cause, CbRecord *record)
{
    if (cause == CB_CAUSE_HOST_CALL || cause == CB_CAUSE_DANGLING)
        cb_record_sign(record, CB_SEEN, cause, "nvcc warns about that line.");
    else if (location->stage == CB_STAGE_CICC || cb_cause_outlives_cicc(cause))
        cb_record_doubt(record, "nvcc warns about the failing kernel.",
                        "Fix what nvcc warns about, and run explain again.");
}

static gboolean check(CbExplainState *state, CbRecord *record, G_GNUC_UNUSED GError **error)
{
    cb_record_clear(record);
    g_autoptr(GPtrArray) warnings = cb_words_match(WARNING, state->location->build_log);
    g_autoptr(GString) all = g_string_new(NULL);
    CB_FOR_EACH (char *, warning, warnings) {
        const char *whole = warning[0], *file = warning[1], *digits = warning[2],
                   *text = warning[3];
        CbFileLine place = { cb_lines_find_file(state->location, NULL, file),
                             (guint)strtoul(digits, NULL, 10) };
        if (!place.file || !g_hash_table_contains(state->location->source_files, place.file) ||
            cb_lines_is_innocent(state->location, NULL, place) || strstr(all->str, whole))
            continue;
        g_string_append_printf(all, "%s\n", whole);

        CbCause cause = cb_cause_of_report(text);
        if (cause && record->strength == CB_CLEAR) {
            weigh(state->location, cause, record);
            g_ptr_array_set_size(record->lines, 0);
            cb_lines_add(state->location, record->lines, NULL, place, NULL);
            g_autofree char *where = cb_lines_place(record->lines);
            cb_explain_say(state, "nvcc warns%s: %s%s", where, text,
                           g_str_has_suffix(text, ".") ? "" : ".");
        }
    }
    if (all->len > 0)
        cb_explain_attach(state, "nvcc's warnings about the failing kernel", "warnings.txt",
                          all->str);
    return TRUE;
}

const CbExperiment cb_experiment_warnings = {
    .name = "Warnings",
    .conditions = CB_IF_KERNELS,
    .check = check,
};
