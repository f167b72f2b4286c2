/* Picks out of the build's log the warnings that nvcc gave about the guilty code. */
#include "../experiments.h"
#include "../guilty_code.h"
#include "../lines.h"

#include <stdlib.h>
#include <string.h>

#define WARNING "^(.+)\\((\\d+)\\): warning(?: #[\\w-]+)?: (.*)$"

static gboolean run(CbExplainState *state, G_GNUC_UNUSED GError **error)
{
    CbClue *clue = &state->evidence.clues[CB_CLUE_WARNING];
    g_autoptr(GRegex) pattern =
        g_regex_new(WARNING, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
    /* A variable may be called "shift". */
    g_autoptr(GRegex) quoted = g_regex_new("\"[^\"]*\"", G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) all = g_string_new(NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, state->build_log ? state->build_log : "", 0, &match);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *whole = g_match_info_fetch(match, 0);
        g_autofree char *file = g_match_info_fetch(match, 1);
        g_autofree char *digits = g_match_info_fetch(match, 2);
        g_autofree char *text = g_match_info_fetch(match, 3);
        CbFileLine place = { cb_lines_find_file(state, NULL, file),
                             (guint)strtoul(digits, NULL, 10) };
        if (!place.file || !g_hash_table_contains(state->source_files, place.file) ||
            cb_guilty_excludes(state, NULL, place) || strstr(all->str, whole))
            continue;
        g_string_append_printf(all, "%s\n", whole);

        g_autofree char *words = g_regex_replace_literal(quoted, text, -1, 0, "", 0, NULL);
        CbCause cause = cb_cause_of_report(words);
        if (cause && clue->answer != CB_YES) {
            clue->answer = CB_YES;
            clue->cause = cause;
            cb_lines_add(state, clue, NULL, place, NULL);
            g_autofree char *where = cb_lines_place(clue);
            cb_explain_say(state, "nvcc warns%s: %s%s", where, text,
                           g_str_has_suffix(text, ".") ? "" : ".");
        }
    }
    if (all->len > 0)
        cb_explain_attach(state, "nvcc's warnings about the failing kernel", "warnings.txt",
                          all->str);
    return TRUE;
}

static gboolean applies(const CbEvidence *evidence)
{
    return evidence->has_kernels;
}

const CbExperiment cb_experiment_warnings = { .name = "Warnings", .applies = applies, .run = run };
