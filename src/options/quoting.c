#include "quoting.h"

#include <string.h>

const CbQuoting cb_quoting_macro = { .in_quotes = TRUE, .unescapes = TRUE, .refused = "" };
const CbQuoting cb_quoting_path = { .in_quotes = TRUE, .escapes = TRUE, .refused = "\"'" };
const CbQuoting cb_quoting_host_tool = { .unescapes = TRUE, .refused = "" };
const CbQuoting cb_quoting_other_tool = { .escapes = TRUE, .refused = "\"" };

/* ptxas's options are pasted twice: bare, and between the quotes of fatbinary's --cmdline. */
const CbQuoting cb_quoting_device_tool = { .unescapes = TRUE, .escapes = TRUE, .refused = "\"\\" };

static gboolean is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static void end_literal(GString *literal, CbWords *literals)
{
    if (literal->len)
        cb_words_add(literals, literal->str);
    g_string_truncate(literal, 0);
}

static void read_in_quotes(const char *item, CbWords *literals)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    for (const char *p = item; *p; p++) {
        if (*p == '\\' && is_one_of(p[1], "\\$`"))
            p++;
        g_string_append_c(literal, *p);
    }
    end_literal(literal, literals);
}

/* Unlike a shell, takes a quote that is never closed for part of a name. */
static void read_bare(const CbQuoting *quoting, const char *item, CbWords *literals)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    const char *quotes = quoting->escapes ? "\"" : "\"'";
    char open = 0;
    for (const char *p = item; *p; p++) {
        gboolean is_escape =
            open ? open == '"' && is_one_of(p[1], CB_SHELL_SPECIAL_IN_QUOTES) : p[1];
        if (*p == '\\' && is_escape)
            g_string_append_c(literal, *++p);
        else if (*p == open)
            open = 0;
        else if (!open && is_one_of(*p, quotes) && strchr(p + 1, *p))
            open = *p;
        else if (!open && is_one_of(*p, " \t"))
            end_literal(literal, literals);
        else
            g_string_append_c(literal, *p);
    }
    end_literal(literal, literals);
}

/* Moves `*list` past its first item, which it leaves in `item` as nvcc would paste it. */
static void take_item(const CbQuoting *quoting, const char **list, GString *item)
{
    gboolean drops_quotes = quoting->in_quotes && !quoting->unescapes;
    gboolean quoted = FALSE;
    const char *p = *list;
    for (; *p && (quoted || *p != ','); p++) {
        if (*p == '\\' && p[1]) {
            if (!quoting->unescapes && p[1] != ',')
                g_string_append_c(item, '\\');
            p++;
        } else if (*p == '"') {
            quoted = !quoted;
            if (drops_quotes)
                continue;
        }
        g_string_append_c(item, *p);
    }
    *list = *p ? p + 1 : p;
}

void cb_quoting_read(const CbQuoting *quoting, const char *value, CbWords *literals)
{
    while (*value) {
        g_autoptr(GString) item = g_string_new(NULL);
        take_item(quoting, &value, item);
        if (quoting->in_quotes)
            read_in_quotes(item->str, literals);
        else
            read_bare(quoting, item->str, literals);
    }
}

CbWords *cb_quoting_read_file(const char *text)
{
    CbWords *words = cb_words_new();
    g_autoptr(GString) word = g_string_new(NULL);
    gboolean quoted = FALSE;
    for (const char *p = text; *p; p++) {
        if (g_ascii_isspace(*p) && !quoted) {
            end_literal(word, words);
            continue;
        }
        if (*p == '\\' && p[1])
            p++;
        if (*p == '"' && !(word->len && word->str[word->len - 1] == '\\'))
            quoted = !quoted;
        else
            g_string_append_c(word, *p);
    }
    end_literal(word, words);
    return words;
}

static gboolean shell_needs_escape(const CbQuoting *quoting, const char *at, gboolean for_shell)
{
    if (quoting->escapes && is_one_of(*at, "$'"))
        return FALSE;
    if (!quoting->in_quotes)
        return is_one_of(*at, for_shell ? CB_SHELL_SPECIAL : " \t\"'\\");
    if (*at == '\\')
        return !at[1] || is_one_of(at[1], CB_SHELL_SPECIAL_IN_QUOTES ",");
    return for_shell && is_one_of(*at, "$`");
}

static gboolean quotes_pair_up(const char *text)
{
    gboolean paired = TRUE;
    for (; *text; text++)
        paired ^= *text == '"';
    return paired;
}

void cb_quoting_write(const CbQuoting *quoting, const char *literal, gboolean for_shell,
                      GString *out)
{
    const char *backslash = quoting->unescapes ? "\\\\" : "\\";
    gboolean bare_quotes = quoting->in_quotes && quoting->unescapes && quotes_pair_up(literal);
    gboolean quoted = FALSE;
    for (const char *p = literal; *p; p++) {
        if (shell_needs_escape(quoting, p, for_shell))
            g_string_append(out, backslash);

        if (*p == '\\')
            g_string_append(out, backslash);
        else if (*p == ',' && !quoted)
            g_string_append(out, quoting->unescapes ? "\\," : "\",\"");
        else if (*p == '"' && !bare_quotes && (quoting->unescapes || quoting->in_quotes))
            g_string_append(out, "\\\"");
        else
            g_string_append_c(out, *p);
        quoted ^= bare_quotes && *p == '"';
    }
}

char *cb_quoting_escape(const char *text, const char *special)
{
    GString *escaped = g_string_new(NULL);
    for (const char *p = text; *p; p++) {
        if (*p == '\\' && p[1])
            g_string_append_c(escaped, *p++);
        else if (is_one_of(*p, special))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *p);
    }
    return g_string_free(escaped, FALSE);
}
