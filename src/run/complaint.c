#include "judge.h"

#include "cudabisect/base/words.h"

#include <string.h>

enum { SHOWN_BYTES = 200, USUAL_BYTES = 128 << 10 };

/* A word that a passing program rarely prints, unless to say that there are none. It may follow
 * the code of a colour. */
#define STRONG_PATTERN                                                                             \
    "(?i)(?<!\\b0 |\\bno "                                                                         \
    ")(?:\\b|(?<=\\dm))(?:fail(?:ed|s|ures?)?|mismatch(?:ed|es)?|wrong|incorrect|fatal|"           \
    "assertion|panicked|\\w*error(?=:))\\b(?![:= ]+0(?![.\\w]))"

/* A word that a passing program may print too. */
#define WEAK_PATTERN                                                                               \
    "(?i)error|fail|wrong|mismatch|assert|abort|exception|what\\(\\)|expect|\\bwant|differ|"       \
    "incorrect|invalid|\\b(?:bad|nan|not|cannot)\\b"

/* Where Open MPI, MPICH, Slurm, make, CTest or Cargo starts to say that the program has failed. */
#define LAUNCHER_PATTERN                                                                           \
    "(?m)^(?:-{20,}\\n(?:Primary job|MPI_ABORT|mpirun|mpiexec|prterun)|"                           \
    "\\[\\S+\\] \\*\\*\\* Process received|\\n?=+\\n= +BAD TERMINATION|Abort\\(\\d+\\) on node|"   \
    "srun: error|g?make(?:\\[\\d+\\])?: \\*\\*\\*|Errors while running CTest|"                     \
    "\\d+% tests passed|error: test failed, to rerun)"

/* CTest's other lines about a test that has failed. */
#define CTEST_PATTERN "^(?:\\d+/\\d+ Test +#|The following tests|\\d+ - .* \\(|Use \"--rerun)"

const char *cb_line_around(const char *text, gsize length, const char *at)
{
    const char *newline = memrchr(text, '\n', (gsize)(at - text));
    const char *start = newline ? newline + 1 : text;
    const char *end = memchr(at, '\n', length - (gsize)(at - text));
    g_autofree char *line =
        g_utf8_make_valid(start, MIN((end ? end : text + length) - start, SHOWN_BYTES));
    return cb_intern(g_strstrip(line));
}

static void add_lines(GHashTable *lines, const GString *output)
{
    const char *limit = output->str + MIN(output->len, USUAL_BYTES);
    for (const char *at = output->str; at < limit; at += strcspn(at, "\n") + 1)
        g_hash_table_add(lines, (char *)cb_line_around(output->str, output->len, at));
}

GHashTable *cb_complaint_list_lines(const CbProcessResult *result)
{
    GHashTable *lines = g_hash_table_new(NULL, NULL);
    add_lines(lines, result->out);
    add_lines(lines, result->err);
    return lines;
}

static const char *unless_usual(const char *line, GHashTable *usual)
{
    return usual && g_hash_table_contains(usual, line) ? NULL : line;
}

const char *cb_complaint_find(const char *text, gsize length, GHashTable *usual)
{
    static GRegex *strong;
    if (g_once_init_enter(&strong))
        g_once_init_leave(&strong,
                          g_regex_new(STRONG_PATTERN, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(strong, text, (gssize)length, 0, 0, &match, NULL);
    for (int at; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &at, NULL);
        const char *line = unless_usual(cb_line_around(text, length, text + at), usual);
        if (line && !g_regex_match_simple(CTEST_PATTERN "|" LAUNCHER_PATTERN, line, G_REGEX_RAW, 0))
            return line;
    }
    return NULL;
}

static const char *last_line(const char *text, gsize length, GHashTable *usual)
{
    const char *line = NULL;
    for (gsize end = length; end > 0 && !line; end--) {
        if (g_ascii_isspace(text[end - 1]))
            continue;
        line = unless_usual(cb_line_around(text, length, text + end - 1), usual);
        while (end > 1 && text[end - 1] != '\n')
            end--;
    }
    return line;
}

/* The last line that is the program's own, and not in `usual`. */
static const char *last_own_line(const GString *output, GHashTable *usual)
{
    g_autoptr(GRegex) launcher = g_regex_new(LAUNCHER_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int length = (int)output->len;
    if (g_regex_match_full(launcher, output->str, length, 0, 0, &match, NULL))
        g_match_info_fetch_pos(match, 0, &length, NULL);
    return last_line(output->str, (gsize)length, usual);
}

/* Failures that are reported in a row follow from the first. `line` is the last of `output`. An
 * indented one, as in a traceback, is not a report of its own. */
static const char *first_in_row(const GString *output, const char *line, GHashTable *usual)
{
    const char *start = g_strrstr_len(output->str, (gssize)output->len, line);
    while (start && start > output->str && start[-1] == '\n') {
        const char *end = start - 1;
        const char *newline = memrchr(output->str, '\n', (gsize)(end - output->str));
        start = newline ? newline + 1 : output->str;
        const char *earlier = cb_complaint_find(start, (gsize)(end - start), usual);
        if (!earlier || g_ascii_isspace(*start))
            break;
        line = earlier;
    }
    return line;
}

const char *cb_complaint_choose(const CbProcessResult *result, const char *const *found,
                                GHashTable *usual)
{
    const char *err = last_own_line(result->err, usual);
    const char *out = last_own_line(result->out, usual);
    const char *lines[] = {
        err && g_regex_match_simple(WEAK_PATTERN, err, G_REGEX_RAW, 0)
            ? first_in_row(result->err, err, usual)
            : NULL,
        found[CB_STDERR],
        found[CB_STDOUT],
        out && g_regex_match_simple(WEAK_PATTERN, out, G_REGEX_RAW, 0) ? out : NULL,
        err,
        out,
        last_own_line(result->out, NULL),
    };
    for (guint i = 0; i < G_N_ELEMENTS(lines); i++)
        if (lines[i])
            return lines[i];
    return last_line(result->err->str, result->err->len, NULL);
}
