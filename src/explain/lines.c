#include "lines.h"

#include "cudabisect/base/intern.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LINES = 5, NEIGHBOURS = 2 };

static gboolean is_header_of_toolkit(const char *top, const char *path)
{
    g_autofree char *real = top ? cb_path_real(NULL, top) : NULL;
    const char *inside = real ? cb_path_below(real, path) : NULL;
    return inside && cb_word_matches(inside, CB_WORDS("include/*", "targets/*", "nvvm/*"));
}

/* The nvcc that was named may be a script, with its toolkit elsewhere. A unit knows where. */
static gboolean is_system_header(const CbExplainState *state, const CbUnit *unit, const char *path)
{
    const CbToolkit *toolkit = state->sides->toolkits[CB_FAILING];
    g_autofree char *top = toolkit ? cb_toolkit_top(toolkit) : NULL;
    if (!unit && state->traced_units && state->traced_units->len > 0)
        unit = state->traced_units->pdata[0];
    return is_header_of_toolkit(top, path) ||
           (unit && is_header_of_toolkit(cb_unit_toolkit_top(unit), path)) ||
           cb_word_matches(path, CB_WORDS("/usr/include/*", "/usr/lib/*", "*/lib/clang/*"));
}

/* The one source file whose path ends in `name`, or else `name` in the case's folder. */
static char *complete_name(const CbExplainState *state, const char *name)
{
    g_autofree char *ending = g_strconcat("/", name, NULL);
    const char *found = NULL;
    GHashTableIter files;
    g_hash_table_iter_init(&files, state->source_files);
    for (void *path; g_hash_table_iter_next(&files, &path, NULL);) {
        if (g_str_has_suffix(path, ending) && found)
            return NULL;
        found = g_str_has_suffix(path, ending) ? path : found;
    }
    return found ? g_strdup(found) : cb_path_real(cb_case_home(state->sides->c), name);
}

const char *cb_lines_find_file(const CbExplainState *state, const CbUnit *unit, const char *name)
{
    g_autofree char *built = unit                       ? cb_unit_source_path(unit, name)
                             : g_path_is_absolute(name) ? g_strdup(name)
                                                        : complete_name(state, name);
    g_autofree char *path = built ? cb_path_real(NULL, cb_build_original_path(built)) : NULL;
    if (!path || is_system_header(state, unit, path) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR) || cb_path_below(cb_shutdown_scratch(), path))
        return NULL;
    return cb_intern(path);
}

/* The lines of a file; none if it cannot be read. */
static char **read_lines(const char *path)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    g_autofree char *text = g_utf8_make_valid(bytes ? bytes : "", (gssize)size);
    return g_strsplit(text, "\n", -1);
}

/* The path as the answer shows it: relative to the case's folder, if it is in there. */
static const char *shown_name(const CbExplainState *state, const char *path)
{
    g_autofree char *home = cb_path_real(NULL, cb_case_home(state->sides->c));
    const char *below = cb_path_below(home, path);
    return below ? below : path;
}

static gboolean has_room_for(const CbClue *clue, const char *name, guint line)
{
    CB_FOR_EACH (const CbSourceLine, known, clue->lines)
        if (known->line == line && g_str_equal(known->file, name))
            return FALSE;
    return clue->lines->len < MAX_LINES;
}

gboolean cb_lines_add(const CbExplainState *state, CbClue *clue, const CbUnit *unit,
                      CbFileLine place, const char *instruction)
{
    const char *path = cb_lines_find_file(state, unit, place.file);
    if (!path || place.line == 0)
        return FALSE;
    const char *name = shown_name(state, path);
    if (has_room_for(clue, name, place.line)) {
        g_auto(GStrv) lines = read_lines(path);
        const char *text =
            place.line <= g_strv_length(lines) ? g_strstrip(lines[place.line - 1]) : "";
        g_ptr_array_add(clue->lines, cb_source_line_new(name, place.line, text, instruction));
    }
    return TRUE;
}

void cb_lines_add_all(CbClue *to, const CbClue *from)
{
    CB_FOR_EACH (const CbSourceLine, line, from->lines)
        if (has_room_for(to, line->file, line->line))
            g_ptr_array_add(to->lines, cb_source_line_new(line->file, line->line, line->text,
                                                          line->instruction));
}

void cb_lines_add_inlined(const CbExplainState *state, CbClue *clue, const CbUnit *unit,
                          const GArray *places, const char *instruction, gboolean caller)
{
    for (guint i = 0, added = 0; i < places->len && added < (caller ? 2 : 1); i++)
        added += cb_lines_add(state, clue, unit, g_array_index(places, CbFileLine, i),
                              added ? NULL : instruction);
}

void cb_lines_add_report(const CbExplainState *state, CbClue *clue, const char *report)
{
    g_autoptr(GRegex) place =
        g_regex_new("(?:^| )((?:[^\\s:]| (?!in |at ))+?\\.\\w+):(\\d+)\\b",
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(place, report, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *words = g_match_info_fetch(match, 1);
        g_autofree char *digits = g_match_info_fetch(match, 2);
        /* A path may have spaces in it, so it may start at any of the words before the colon. */
        for (const char *name = words; name;
             name = strchr(name, ' ') ? strchr(name, ' ') + 1 : NULL)
            if (cb_lines_add(state, clue, NULL,
                             (CbFileLine){ name, (guint)strtoul(digits, NULL, 10) }, NULL))
                break;
    }
}

void cb_lines_list_fault(const CbExplainState *state, CbWords *list, CbFileLine place,
                         const char *fault)
{
    g_autofree char *prefix = g_strdup_printf("%s:%u: ", shown_name(state, place.file), place.line);
    for (guint i = 0; i < list->len; i++) {
        char *entry = list->pdata[i];
        if (!g_str_has_prefix(entry, prefix))
            continue;
        if (!strstr(entry, fault)) {
            list->pdata[i] = g_strconcat(entry, "; ", fault, NULL);
            g_free(entry);
        }
        return;
    }
    cb_words_add_printf(list, "%s%s", prefix, fault);
}

char *cb_lines_join(const CbWords *list)
{
    GString *text = g_string_new(NULL);
    CB_FOR_EACH (const char, entry, list)
        g_string_append_printf(text, "%s\n", entry);
    return g_string_free(text, FALSE);
}

char *cb_lines_place(const CbClue *clue)
{
    const CbSourceLine *first = clue && clue->lines->len ? clue->lines->pdata[0] : NULL;
    return first ? g_strdup_printf(" at %s:%u", first->file, first->line) : g_strdup("");
}

char *cb_lines_excerpt(const CbExplainState *state, const CbSourceLine *line)
{
    g_autofree char *path = cb_path_resolve(cb_case_home(state->sides->c), line->file);
    g_auto(GStrv) lines = read_lines(path);
    guint last = MIN(line->line + NEIGHBOURS, g_strv_length(lines));
    while (last > line->line && !*g_strchomp(lines[last - 1]))
        last--;
    GString *excerpt = g_string_new(NULL);
    for (guint n = line->line - MIN(NEIGHBOURS, line->line - 1); n <= last; n++)
        g_string_append_printf(excerpt, "%s%5u |%s%s\n", n == line->line ? ">" : " ", n,
                               *g_strchomp(lines[n - 1]) ? " " : "", lines[n - 1]);
    return g_string_free(excerpt, FALSE);
}
