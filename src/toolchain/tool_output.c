#include "cudabisect/toolchain/tool_output.h"

#include "cudabisect/base/words.h"

#include <stdlib.h>
#include <string.h>

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static guint number_of(const char *digits)
{
    return (guint)strtoul(digits, NULL, 10);
}

static void substitute(char **text, const char *pattern, const char *replacement)
{
    g_autofree char *before = *text;
    *text = cb_word_substitute(before, pattern, replacement);
}

/* How the reports of a program's faults start. A trap or an illegal instruction is not among them:
 * wrong code from the compiler brings those about as readily. */
static const char fault_pattern[] =
    "^((Error|Warning): )?(\\(.*\\) )?((Potential i|I)nvalid (__\\w+__|managed|atomic|[Tt]ensor "
    "[Mm]emory)"
    "|Tensor Memory"
    "|Uninitialized (__\\w+__|access)|Host API (uninitialized )?memory access"
    "|Race reported between|Potential \\w+ hazard detected|\\w+ error detected\\."
    "|Warpgroup MMA sequence error|Deadlock detected|Malloc/Free "
    "error|Use-(after-free|before-alloc)|Stack overflow"
    "|Out-of-range|Misaligned)";
static const char api_error_pattern[] = "^(Program hit |CUDA API (Error|Warning))";
static const char unusable_pattern[] =
    "not supported|Internal Sanitizer|might go undetected|before first instrumented"
    "|No attachable process|Failed to initiali[sz]e";
/* After this, even a report is not to be trusted. */
static const char overflow_pattern[] = "overflow of tracked|Results might be incorrect";
static const char summary_pattern[] = "^(?:ERROR|RACECHECK) SUMMARY: (\\d+) ";
static const char remark_pattern[] = "^( |$|COMPUTE-SANITIZER|Target application returned)";

/* `lines` start with a report's heading; the rest of it is indented. */
static void read_fault(char **lines, CbSanitizerLog *log)
{
    GString *report = g_string_new(NULL);
    g_string_append_printf(report, "%s\n", lines[0]);
    for (char **line = lines + 1; *line && **line == ' ' && !strstr(*line, "Saved host"); line++)
        g_string_append_printf(report, "%s\n", *line);
    log->report = g_string_free(report, FALSE);

    gboolean placed = lines[1] && matches("^ +(at|and) ", lines[1]);
    log->fault = g_strjoin(" ", lines[0], placed ? g_strchug(lines[1]) : NULL, NULL);
    substitute(&log->fault, "^(Error|Warning): | \\[\\d+ hazards?\\]|\\.(?= at )", "");
    substitute(&log->fault, " at (?:(?! at ).)* in (.+?:\\d+)(:.*?)?(?= and |$)", " at \\1");
    substitute(&log->fault, "\\+0x[0-9a-f]+", "");
}

CbSanitizerLog cb_tool_output_sanitizer(const char *text)
{
    CbSanitizerLog log = { 0 };
    /* What follows the tool's prefix on each line that has it. */
    g_auto(GStrv) lines = cb_words_extract("(?<!=)={9}(?: |\\r?$)(.*?)[ \\t\\r]*$", text, -1);
    const char *unusable = NULL;
    const char *other = NULL;
    gboolean summed_up = FALSE;
    guint n_errors = 0;
    guint n_api_errors = 0;
    for (char **line = lines; *line; line++) {
        g_autofree char *count = cb_word_extract(summary_pattern, *line);
        if (matches(overflow_pattern, *line))
            return (CbSanitizerLog){ .unusable = g_strdup(*line) };
        if (matches(fault_pattern, *line)) {
            read_fault(line, &log);
            return log;
        }
        if (matches(api_error_pattern, *line)) {
            n_api_errors++;
        } else if (count) {
            summed_up = TRUE;
            n_errors += number_of(count);
        } else if (!unusable && matches(unusable_pattern, *line)) {
            unusable = *line;
        } else if (!other && !matches(remark_pattern, *line)) {
            other = *line;
        }
    }
    if (!unusable && !summed_up)
        unusable = "it did not finish";
    if (!unusable && n_errors > n_api_errors)
        unusable = other ? other : "it counted errors that it did not show";
    log.unusable = g_strdup(unusable);
    return log;
}

void cb_sanitizer_log_clear(CbSanitizerLog *log)
{
    g_clear_pointer(&log->fault, g_free);
    g_clear_pointer(&log->report, g_free);
    g_clear_pointer(&log->unusable, g_free);
}

CbPassLog cb_tool_output_passes(const char *text, guint number)
{
    CbPassLog log = { 0 };
    g_autoptr(GPtrArray) passes = cb_words_match(
        "^BISECT: running pass \\((\\d+)\\) (.*?)(?: on (?:(?:function|SCC) \\((\\w+)\\)"
        "|module \\(.*|SCC \\(.*|loop.*|function \\(.*|basic block.*|region.*))?\r?$",
        text);
    gboolean disagree = FALSE;
    CB_FOR_EACH (char *, pass, passes) {
        guint seen = number_of(pass[1]);
        log.n_runs += seen == 1;
        log.n_passes = MAX(log.n_passes, seen);
        if (seen == number && log.name) {
            disagree |= !g_str_equal(pass[2], log.name);
        } else if (seen == number) {
            log.name = g_strdup(pass[2]);
            log.function = *pass[3] ? g_strdup(pass[3]) : NULL;
        }
    }
    if (disagree)
        cb_pass_log_clear(&log);
    return log;
}

void cb_pass_log_clear(CbPassLog *log)
{
    g_clear_pointer(&log->name, g_free);
    g_clear_pointer(&log->function, g_free);
}

gboolean cb_tool_output_resources(const char *text, const char *kernel, guint sm,
                                  CbResources *resources)
{
    g_autofree char *name = g_regex_escape_string(kernel, -1);
    g_autofree char *pattern = g_strdup_printf(
        "entry function '%s' for 'sm_(\\d+)\\w*'\n(?:.*\n)*?\\s*(\\d+) bytes stack frame, "
        "(\\d+) bytes spill stores, (\\d+) bytes spill loads\n(?:.*\n)*?.*Used (\\d+) registers",
        name);
    g_autoptr(GPtrArray) entries = cb_words_match(pattern, text);
    guint best = 0;
    CB_FOR_EACH (char *, entry, entries) {
        guint found = number_of(entry[1]);
        if (found <= best || found > sm)
            continue;
        best = found;
        *resources = (CbResources){ .sm = found,
                                    .stack_bytes = number_of(entry[2]),
                                    .spill_store_bytes = number_of(entry[3]),
                                    .spill_load_bytes = number_of(entry[4]),
                                    .registers = number_of(entry[5]) };
    }
    return best > 0;
}

char *cb_tool_output_sass(const char *text)
{
    const char *function = g_strrstr(text, "Function : ");
    g_autoptr(GPtrArray) lines =
        cb_words_match("^\\s*/\\*[0-9a-f]+\\*/\\s++(?!NOP\\b)(.*?) ?;", function);
    GString *code = g_string_new(NULL);
    CB_FOR_EACH (char *, line, lines)
        g_string_append_printf(code, "%s\n", line[1]);
    char *listing = g_string_free(code, FALSE);
    substitute(&listing,
               "\\b((?:BRA|BSSY|CALL|JMP|LEPC|RET|WARPSYNC\\.COLLECTIVE)\\b.*)0x[0-9a-f]+$",
               "\\1<address>");
    return listing;
}
