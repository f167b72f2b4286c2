#include "lines.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "verdict/evidence.h"

#include <stdlib.h>
#include <string.h>

enum { NEIGHBOURS = 2 };

static gboolean is_header_of_toolkit(const char *top, const char *path)
{
    g_autofree char *real = top ? cb_path_real(NULL, top) : NULL;
    const char *inside = real ? cb_path_below(real, path) : NULL;
    return inside && cb_word_matches(inside, CB_WORDS("include/*", "targets/*", "nvvm/*"));
}

/* A kernel of an installed package may well be what the user is after, but not its library. */
static gboolean is_header_of_framework(const char *path)
{
    return cb_word_matches(path,
                           CB_WORDS("*-packages/*/include/*", "*-packages/triton/language/*"));
}

/* The nvcc that was named may be a script, with its toolkit elsewhere. A unit knows where. */
static gboolean is_system_header(const CbLocation *location, const CbUnit *unit, const char *path)
{
    const CbToolkit *toolkit = location->sides->toolkits[CB_FAILING];
    g_autofree char *top = toolkit ? cb_toolkit_top(toolkit) : NULL;
    if (!unit && location->units[CB_BASE_TRACED] && location->units[CB_BASE_TRACED]->len > 0)
        unit = location->units[CB_BASE_TRACED]->pdata[0];
    return is_header_of_toolkit(top, path) ||
           (unit && is_header_of_toolkit(cb_unit_toolkit_top(unit), path)) ||
           cb_word_matches(path, CB_WORDS("/usr/include/*", "/usr/lib/*", "*/lib/clang/*")) ||
           is_header_of_framework(path);
}

/* The one guilty source file whose path ends in `name`, or NULL. */
static char *find_guilty_source(const CbLocation *location, const char *name)
{
    g_autofree char *ending = g_strconcat("/", name, NULL);
    const char *found = NULL;
    CB_FOR_EACH_ENTRY (path, unused, location->source_files) {
        if (g_str_has_suffix(path, ending) && found)
            return NULL;
        found = g_str_has_suffix(path, ending) ? path : found;
    }
    return g_strdup(found);
}

/* A project may compile a source in any folder above it, as `make -C lib` does. So `name` is looked
 * for from each of those, and stands for no file if it leads to several. */
static char *find_from_compiles(const CbSides *sides, const char *name)
{
    g_auto(GStrv) sources = cb_case_traits(sides->c)->copies_tree
                                ? cb_builder_files(sides->bisect->builder, sides->c)
                                : NULL;
    g_autoptr(CbWords) folders = cb_words_from(CB_WORDS("."));
    for (char **source = sources; source && *source; source++)
        for (char *end; (end = strrchr(*source, '/'));) {
            *end = '\0';
            cb_words_add_once(folders, *source);
        }
    g_autoptr(CbWords) found = cb_words_new();
    CB_FOR_EACH (const char, folder, folders) {
        g_autofree char *below = g_build_filename(folder, name, NULL);
        g_autofree char *path = cb_path_real(cb_case_home(sides->c), below);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            cb_words_add_once(found, path);
    }
    return found->len == 1 ? g_strdup(found->pdata[0]) : NULL;
}

static char *complete_name(const CbLocation *location, const char *name)
{
    char *path = g_path_is_absolute(name) ? g_strdup(name) : find_guilty_source(location, name);
    return path ? path : find_from_compiles(location->sides, name);
}

static char *find_path(const CbLocation *location, const CbUnit *unit, const char *name)
{
    g_autofree char *built = unit ? cb_unit_source_path(unit, name) : complete_name(location, name);
    return built ? cb_path_real(NULL, cb_build_original_path(built)) : NULL;
}

/* A program may have been built on another machine, from files and with a toolkit that are not
 * here.
 */
static gboolean is_source_of_prebuilt(const CbLocation *location, const char *path)
{
    const CbSides *sides = location->sides;
    return cb_builder_is_prebuilt(sides->bisect->builder, sides->c) &&
           !cb_word_matches(path, CB_WORDS("*/targets/*-linux/include/*", "*/cuda/include/*",
                                           "*/cuda-[0-9]*/include/*"));
}

const char *cb_lines_find_file(const CbLocation *location, const CbUnit *unit, const char *name)
{
    g_autofree char *path = find_path(location, unit, name);
    if (!path || is_system_header(location, unit, path) ||
        cb_path_below(cb_shutdown_scratch(), path))
        return NULL;
    gboolean is_known = g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
                        (unit && is_source_of_prebuilt(location, path));
    return is_known ? cb_intern(path) : NULL;
}

gboolean cb_lines_is_innocent(const CbLocation *location, const CbUnit *unit, CbFileLine place)
{
    g_autofree char *real = find_path(location, unit, place.file);
    if (!real || is_system_header(location, unit, real))
        return real != NULL;
    const char *path = cb_intern(real);
    CB_FOR_EACH_STRUCT (const CbLineRange, range, location->innocent_functions)
        if (range->file == path && range->first <= place.line && place.line <= range->last)
            return TRUE;
    return FALSE;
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
static const char *shown_name(const CbLocation *location, const char *path)
{
    g_autofree char *home = cb_path_real(NULL, cb_case_home(location->sides->c));
    const char *below = cb_path_below(home, path);
    return below ? below : path;
}

gboolean cb_lines_add(const CbLocation *location, GPtrArray *lines, const CbUnit *unit,
                      CbFileLine place, const char *instruction)
{
    const GArray *origins = g_hash_table_lookup(location->origins, basename(place.file));
    const char *path = cb_lines_find_file(location, unit, place.file);
    if (!path && origins && place.line < origins->len) {
        place = g_array_index(origins, CbFileLine, place.line);
        path = place.file;
    }
    if (!path || place.line == 0)
        return FALSE;
    const char *name = shown_name(location, path);
    if (!cb_lines_contain(lines, name, place.line)) {
        g_auto(GStrv) texts = read_lines(path);
        const char *text =
            place.line <= g_strv_length(texts) ? g_strstrip(texts[place.line - 1]) : "";
        g_ptr_array_add(lines, cb_source_line_new(name, place.line, text, instruction));
    }
    return TRUE;
}

void cb_lines_add_all(GPtrArray *to, const GPtrArray *from)
{
    CB_FOR_EACH (const CbSourceLine, line, from)
        if (!cb_lines_contain(to, line->file, line->line))
            g_ptr_array_add(
                to, cb_source_line_new(line->file, line->line, line->text, line->instruction));
}

void cb_lines_add_each(const CbLocation *location, GPtrArray *lines, const CbUnit *unit,
                       const GArray *places)
{
    CB_FOR_EACH_STRUCT (const CbFileLine, place, places)
        cb_lines_add(location, lines, unit, *place, NULL);
}

void cb_lines_add_inlined(const CbLocation *location, GPtrArray *lines, const CbUnit *unit,
                          const GArray *places, const char *instruction, gboolean caller)
{
    for (guint i = 0, added = 0; i < places->len && added < (caller ? 2 : 1); i++)
        added += cb_lines_add(location, lines, unit, g_array_index(places, CbFileLine, i),
                              added ? NULL : instruction);
}

void cb_lines_add_report(const CbLocation *location, GPtrArray *lines, const char *report)
{
    g_autoptr(GPtrArray) places =
        cb_words_match("(?:^| )((?:[^\\s:]| (?!in |at ))+?\\.\\w+):(\\d+)\\b", report);
    CB_FOR_EACH (char *, place, places) {
        const char *words = place[1], *digits = place[2];
        /* A path may have spaces in it, so it may start at any of the words before the colon. */
        for (const char *name = words; name;
             name = strchr(name, ' ') ? strchr(name, ' ') + 1 : NULL)
            if (cb_lines_add(location, lines, NULL,
                             (CbFileLine){ name, (guint)strtoul(digits, NULL, 10) }, NULL))
                break;
    }
}

gboolean cb_lines_add_python_launch(const CbLocation *location, GPtrArray *lines)
{
    g_autofree char *path = g_strconcat(location->recording, CB_HOOK_PYTHON_STACK, NULL);
    g_autofree char *stack = NULL;
    if (!path || !g_file_get_contents(path, &stack, NULL, NULL))
        return FALSE;
    g_autoptr(GPtrArray) frames = cb_words_match("^ *File \"(.*)\", line (\\d+) in ", stack);
    CB_FOR_EACH (char *, frame, frames) {
        CbFileLine place = { frame[1], (guint)strtoul(frame[2], NULL, 10) };
        if (!cb_word_matches(place.file, CB_WORDS("*-packages/*", "*/lib*/python3*/*")) &&
            cb_lines_add(location, lines, NULL, place, NULL))
            return TRUE;
    }
    return FALSE;
}

void cb_lines_list_fault(GString *list, const CbSourceLine *line, const char *fault)
{
    g_autofree char *place = g_strdup_printf("%s:%u: ", line->file, line->line);
    const char *entry = list->str;
    while (*entry && !g_str_has_prefix(entry, place))
        entry = strchr(entry, '\n') + 1;
    gssize length = strchrnul(entry, '\n') - entry;
    g_autofree char *more = g_strconcat("; ", fault, NULL);
    if (!*entry)
        g_string_append_printf(list, "%s%s\n", place, fault);
    else if (!g_strstr_len(entry, length, fault))
        g_string_insert(list, entry + length - list->str, more);
}

char *cb_lines_place(const GPtrArray *lines)
{
    const CbSourceLine *first = lines->len > 0 ? lines->pdata[0] : NULL;
    return first ? g_strdup_printf(" at %s:%u", first->file, first->line) : g_strdup("");
}

char *cb_lines_excerpt(const CbLocation *location, const CbSourceLine *line)
{
    g_autofree char *path = cb_path_resolve(cb_case_home(location->sides->c), line->file);
    g_auto(GStrv) lines = read_lines(path);
    if (line->line > g_strv_length(lines))
        return NULL;
    guint last = MIN(line->line + NEIGHBOURS, g_strv_length(lines));
    while (last > line->line && !*g_strchomp(lines[last - 1]))
        last--;
    GString *excerpt = g_string_new(NULL);
    for (guint n = line->line - MIN(NEIGHBOURS, line->line - 1); n <= last; n++)
        g_string_append_printf(excerpt, "%s%5u |%s%s\n", n == line->line ? ">" : " ", n,
                               *g_strchomp(lines[n - 1]) ? " " : "", lines[n - 1]);
    return g_string_free(excerpt, FALSE);
}
