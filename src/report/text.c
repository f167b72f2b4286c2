#include "text.h"

#include <string.h>

/* A compiler's first error is at the start of a log, and a program's is at the end. */
enum { LOG_END_BYTES = 8192 };

void cb_put(FILE *out, const char *text)
{
    (void)fputs(text, out);
}

void cb_putf(FILE *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vfprintf(out, format, args);
    va_end(args);
}

static char *make_visible(const char *text, gboolean keep_layout)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    GString *visible = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '\r' && at[1] == '\n')
            continue;
        if (c == '\n' || c == '\t')
            g_string_append_c(visible, keep_layout ? *at : ' ');
        else if (g_unichar_iscntrl(c) || c == 0xfffe || c == 0xffff) /* XML forbids these two */
            g_string_append_printf(visible, "\\x%02x", c);
        else
            g_string_append_unichar(visible, c);
    }
    return g_string_free(visible, FALSE);
}

char *cb_text_line(const char *text)
{
    return make_visible(text, FALSE);
}

char *cb_text_block(const char *text)
{
    return make_visible(text, TRUE);
}

guint cb_text_width(const char *line)
{
    guint width = 0;
    for (; *line; line = g_utf8_next_char(line)) {
        gunichar c = g_utf8_get_char(line);
        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

const char *cb_text_signature(const CbOutcome *outcome)
{
    return cb_outcome_failed(outcome) ? outcome->failure->signature : NULL;
}

const char *cb_text_plural(guint count)
{
    return count == 1 ? "" : "s";
}

char *cb_text_log(const CbRun *run, const CbOutcome *outcome, gsize *budget)
{
    g_autofree char *path = *budget > 0 ? cb_run_log_path(run, outcome) : NULL;
    g_autofree char *bytes = NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &bytes, NULL, NULL))
        return NULL;

    g_autoptr(GString) log = g_string_new(bytes);
    gssize excess = (gssize)log->len - LOG_END_BYTES - LOG_END_BYTES;
    if (excess > 0) {
        g_autofree char *gap = g_strdup_printf("\n[%zd more bytes in %s]\n", excess, path);
        g_string_insert(g_string_erase(log, LOG_END_BYTES, excess), LOG_END_BYTES, gap);
    }
    *budget -= MIN(*budget, log->len);
    return cb_text_block(log->str);
}
