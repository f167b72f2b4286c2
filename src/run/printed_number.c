#include "judge.h"

#include <math.h>
#include <string.h>

/* The pieces of a number. The bytes are the UTF-8 of a minus sign, of a no-break space, of two thin
 * spaces and an apostrophe, and of the sign for infinity. Fortran's exponent may have a D. */
#define MINUS "(?:-|\\xe2\\x88\\x92)"
#define DIGIT_SEPARATOR "(?:[\\x20'_]|\\xc2\\xa0|\\xe2\\x80[\\x89\\xaf\\x99])"
#define NOT_FINITE "(?:(?<![A-Za-z])(?i:nan|inf(?:inity)?)|\\xe2\\x88\\x9e)"
#define NO_VALUE "(?<![A-Za-z])(?i:n/a|none|null)"
#define EXPONENT "(?:[eE][-+]?\\d+|[dD][-+]\\d+)"
#define MULTIPLIER "[kKMGT]"

/* clang-format off */

/* One number. A dash that follows a word or another dash is no sign. */
#define NUMBER \
    "(?:(?<![\\w-])" MINUS ")?" \
    "(?:0[xX][[:xdigit:].]+(?:[pP][-+]?\\d+)?|(?:\\d+\\.?\\d*|(?<![\\w.])\\.\\d+)" EXPONENT "?)"

/* What may be one number in several parts. A list such as 1.5,2.5 is none of these. */
#define NUMBER_IN_PARTS \
    "(?<!\\d)(?<!\\d[.,])(?:" \
    "\\d+(?:,\\d\\d\\d?){0,8},\\d{3}(?:\\.\\d+)?"                         /* 1,010.5 */ \
    "|\\d+(?:\\.\\d{3}){0,8},\\d+"                                        /* 1.010,5 */ \
    "|(?<!\\w)\\d{1,3}(?:" DIGIT_SEPARATOR "\\d{3}){1,8}(?:[.,]\\d+)?"    /* 1 010.5 */ \
    "|\\d+(?:\\.\\d+){2,8}"                                               /* 1.010.500 */ \
    "|\\d+(?::\\d\\d){1,2}(?:\\.\\d+)?"                                   /* 1:30.5 */ \
    "|\\d+(?:\\.\\d+)?" MULTIPLIER "(?![A-Za-z])"                         /* 1.5k */ \
    ")(?![.,]?\\d)"

/* Whatever a program may print where a number belongs. */
#define ANY_VALUE \
    "\\s{0,40}(?:\\+|" MINUS ")?(?:" NOT_FINITE "|" NO_VALUE \
    "|\\.?\\d+(?:[.,:]\\d+|" DIGIT_SEPARATOR "\\d{3}){0,8}\\.?" EXPONENT "?" MULTIPLIER "?" "?)"

/* Those values that are seldom anything but a measurement, as a count or a time of day may be. */
#define MEASUREMENT NOT_FINITE "|^" MINUS "|\\.\\d|\\d" EXPONENT

/* A regular expression, up to where the content of its first capturing group begins. */
#define UP_TO_FIRST_GROUP \
    "(?s)^(?:\\\\Q.*?\\\\E|\\\\.|\\[\\^?\\]?(?:\\[:\\w+:\\]|\\\\.|[^\\]])*\\]" \
    "|\\((?!\\?P?[<']\\w)[?*]|[^(])*+\\((?:\\?P?[<']\\w+[>'])?"

/* clang-format on */

#define TERMINAL_CODE "\\e\\[[0-9;?]*[A-Za-z]"

enum { QUOTED_BYTES = 40 };

struct CbNumberReader {
    const GRegex *pattern;
    GRegex *lenient; /* `pattern`, whose group takes ANY_VALUE too; NULL if it cannot */
    GRegex *number, *number_in_parts, *measurement, *terminal_code;
};

/* Offsets in a line. */
typedef struct {
    int start, end;
} Span;

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

static GRegex *make_lenient(const GRegex *pattern)
{
    g_autoptr(GRegex) first_group = compile(UP_TO_FIRST_GROUP);
    g_autoptr(GString) text = g_string_new(g_regex_get_pattern(pattern));
    g_autoptr(GMatchInfo) match = NULL;
    int content;
    if (!g_regex_match(first_group, text->str, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, NULL, &content))
        return NULL;
    return compile(g_string_insert(text, content, ANY_VALUE "|")->str);
}

CbNumberReader *cb_number_reader_new(const GRegex *pattern)
{
    return CB_NEW(CbNumberReader, .pattern = pattern, .lenient = make_lenient(pattern),
                  .number = compile(NUMBER), .number_in_parts = compile(NUMBER_IN_PARTS),
                  .measurement = compile(MEASUREMENT), .terminal_code = compile(TERMINAL_CODE));
}

void cb_number_reader_free(CbNumberReader *reader)
{
    g_clear_pointer(&reader->lenient, g_regex_unref);
    g_regex_unref(reader->number);
    g_regex_unref(reader->number_in_parts);
    g_regex_unref(reader->measurement);
    g_regex_unref(reader->terminal_code);
    g_free(reader);
}

static gboolean overlap(Span a, Span b)
{
    return a.start < b.end && b.start < a.end;
}

static char *text_of(const char *line, Span span)
{
    return g_strstrip(g_strndup(line + span.start, (gsize)(span.end - span.start)));
}

/* FALSE unless `pattern` matches with something in its first group. `whole` may be NULL. */
static gboolean find_group(const GRegex *pattern, const char *line, Span *group, Span *whole)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, line, 0, &match) &&
           g_match_info_fetch_pos(match, 1, &group->start, &group->end) &&
           group->start < group->end &&
           (!whole || g_match_info_fetch_pos(match, 0, &whole->start, &whole->end));
}

/* `span`, widened to hold all of each match of `regex` that it has a part of. */
static Span widen(Span span, const GRegex *regex, const char *line)
{
    Span wide = span, found;
    g_autoptr(GMatchInfo) match = NULL;
    for (gboolean more = g_regex_match(regex, line, 0, &match); more;
         more = g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &found.start, &found.end);
        if (found.start >= span.end)
            break;
        if (overlap(found, span))
            wide = (Span){ MIN(wide.start, found.start), MAX(wide.end, found.end) };
    }
    return wide;
}

static CbPrintedNumber refuse(const char *line, Span span, const char *cause)
{
    g_autofree char *bytes = text_of(line, span);
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)MIN(strlen(bytes), QUOTED_BYTES));
    return (CbPrintedNumber){ .found = TRUE, .refusal = cb_intern_printf("'%s' %s", text, cause) };
}

/* Whether the pattern finds its group only with that character at `at`. A pattern that asks for a
 * comma beside its group says that the comma is between two numbers. */
static gboolean asks_for(const CbNumberReader *reader, const char *line, Span group, int at)
{
    g_autofree char *changed = g_strdup(line);
    changed[at] = '\1';
    Span found;
    return !find_group(reader->pattern, changed, &found, NULL) || !overlap(found, group);
}

static CbPrintedNumber read_number(const CbNumberReader *reader, const char *line, Span group)
{
    Span number = widen(group, reader->number, line);
    Span parts = widen(number, reader->number_in_parts, line);
    if ((parts.start < number.start && !asks_for(reader, line, group, number.start - 1)) ||
        (parts.end > number.end && !asks_for(reader, line, group, number.end)))
        return refuse(line, parts, "is not a plain number");

    /* A pattern such as [0-9.]+ also takes in the full stop that ends a sentence. */
    g_autofree char *text = text_of(line, number);
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, ".")))
        return refuse(line, number, "is not a plain number");
    if (!isfinite(value))
        return refuse(line, number, "is not a finite number");
    return (CbPrintedNumber){ .found = TRUE, .value = value };
}

/* Finds a value that stands where the pattern expects its number, but which its group does not
 * take. `group` is what it takes elsewhere in the line, or NULL. */
static gboolean find_missed_value(const CbNumberReader *reader, const char *line, const Span *group,
                                  Span *value)
{
    Span whole;
    if (!reader->lenient || !find_group(reader->lenient, line, value, &whole) ||
        (group && overlap(*value, *group)))
        return FALSE;
    if (value->end == whole.end && g_ascii_isalpha(line[value->end])) /* as "inf" of "info" */
        return FALSE;
    g_autofree char *text = text_of(line, *value);
    gboolean has_label = whole.start < value->start || value->end < whole.end;
    gboolean fills_line = value->start == 0 && !line[value->end];
    return g_regex_match(reader->measurement, text, 0, NULL) ||
           (!group && (has_label || fills_line));
}

static CbPrintedNumber read_line(const CbNumberReader *reader, const char *start, const char *end)
{
    g_autofree char *printed = g_strndup(start, (gsize)(end - start));
    g_autofree char *line =
        strchr(printed, '\033')
            ? g_regex_replace_literal(reader->terminal_code, printed, -1, 0, "", 0, NULL)
            : g_steal_pointer(&printed);
    Span group, missed;
    gboolean matches = find_group(reader->pattern, line, &group, NULL);
    if (find_missed_value(reader, line, matches ? &group : NULL, &missed))
        return refuse(line, missed, "is in the number's place, and the pattern does not match it");
    return matches ? read_number(reader, line, group) : (CbPrintedNumber){ 0 };
}

static gboolean ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\b' || c == '\0';
}

CbPrintedNumber cb_number_reader_find(const CbNumberReader *reader, const char *text, gsize length)
{
    CbPrintedNumber number = { 0 };
    for (const char *end = text + length; end > text && !number.found;) {
        const char *start = end;
        while (start > text && !ends_line(start[-1]))
            start--;
        if (start < end)
            number = read_line(reader, start, end);
        end = start < end ? start : end - 1;
    }
    return number;
}
