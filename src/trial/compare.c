#include "compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_BEFORE = 40, SHOWN_BYTES = 100 };

/* A place in an output, within the line from `start` to `end`. */
typedef struct {
    const char *next_line, *limit;
    const char *start, *at, *end;
    guint number;
} Cursor;

static gboolean is_ignored(const CbCompare *compare, const Cursor *line)
{
    for (guint i = 0; i < compare->ignore->len; i++)
        if (g_regex_match_full(compare->ignore->pdata[i], line->start, line->end - line->start, 0,
                               0, NULL, NULL))
            return TRUE;
    return FALSE;
}

static gboolean advance(const CbCompare *compare, Cursor *line)
{
    while (line->next_line < line->limit) {
        const char *newline = memchr(line->next_line, '\n', (gsize)(line->limit - line->next_line));
        line->start = line->at = line->next_line;
        line->end = newline ? newline : line->limit;
        line->next_line = line->end + 1;
        line->number++;
        if (line->end > line->start && line->end[-1] == '\r')
            line->end--;
        if (!is_ignored(compare, line))
            return TRUE;
    }
    line->start = NULL;
    return FALSE;
}

/* Whether it has passed any. */
static gboolean skip_space(Cursor *line)
{
    const char *before = line->at;
    while (line->at < line->end && g_ascii_isspace(*line->at))
        line->at++;
    return line->at > before;
}

/* The end of the number at the cursor, or NULL. Digits inside a name, hexadecimal (an address or a
 * checksum) and the "inf" of "info" are text. */
static const char *read_number(const Cursor *line, long double *value)
{
    if (line->at == line->end)
        return NULL;
    if (line->at > line->start && (g_ascii_isalnum(line->at[-1]) || line->at[-1] == '_') &&
        *line->at != '-' && *line->at != '+')
        return NULL;
    char *end;
    *value = strtold(line->at, &end);
    gsize length = (gsize)(end - line->at);
    gboolean text = memchr(line->at, 'x', length) || memchr(line->at, 'X', length) ||
                    (!isfinite(*value) && g_ascii_isalnum(*end));
    return length && end <= line->end && !text ? end : NULL;
}

static gboolean close_enough(const CbCompare *compare, long double wanted, long double got)
{
    if (!isfinite(wanted) || !isfinite(got))
        return wanted == got || (isnan(wanted) && isnan(got));
    return fabsl(got - wanted) <= compare->abs + compare->rel * fabsl(wanted);
}

/* Leaves the cursors where the lines part. */
static gboolean lines_agree(const CbCompare *compare, Cursor *wanted, Cursor *got)
{
    for (gboolean after_number = FALSE;;) {
        gboolean at_start = wanted->at == wanted->start;
        gboolean same_spacing = skip_space(wanted) == skip_space(got);
        if (wanted->at == wanted->end || got->at == got->end)
            return wanted->at == wanted->end && got->at == got->end;

        long double a;
        long double b;
        const char *a_end = read_number(wanted, &a);
        const char *b_end = read_number(got, &b);
        if (a_end && b_end) {
            if (!close_enough(compare, a, b))
                return FALSE;
            wanted->at = a_end;
            got->at = b_end;
        } else if (*wanted->at == *got->at && (same_spacing || after_number || at_start)) {
            wanted->at++;
            got->at++;
        } else {
            return FALSE;
        }
        after_number = a_end && b_end;
    }
}

static char *excerpt(const Cursor *line)
{
    if (!line->start)
        return g_strdup("nothing");
    const char *from = line->at - MIN(line->at - line->start, SHOWN_BEFORE);
    gssize length = MIN(line->end - from, SHOWN_BYTES);
    g_autofree char *text = g_utf8_make_valid(from, length);
    return g_strdup_printf("\"%s%s%s\"", from > line->start ? "..." : "", text,
                           from + length < line->end ? "..." : "");
}

char *cb_compare_outputs(const CbCompare *compare, const GString *wanted, const GString *got)
{
    Cursor a = { .next_line = wanted->str, .limit = wanted->str + wanted->len };
    Cursor b = { .next_line = got->str, .limit = got->str + got->len };
    gboolean more_wanted;
    gboolean more_got;
    do {
        more_wanted = advance(compare, &a);
        more_got = advance(compare, &b);
    } while (more_wanted && more_got && lines_agree(compare, &a, &b));
    if (!more_wanted && !more_got)
        return NULL;

    g_autofree char *was = excerpt(&a);
    g_autofree char *is = excerpt(&b);
    return g_strdup_printf("line %u is %s where the baseline has %s", b.number + !more_got, is,
                           was);
}
