#include "cudabisect/base/words.h"

#include <string.h>

#define PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,/:@%"

static void append_quoted(GString *line, const char *text)
{
    if (*text && !text[strspn(text, PLAIN)]) {
        g_string_append(line, text);
        return;
    }
    g_autofree char *quoted = g_shell_quote(text);
    g_string_append(line, quoted);
}

void cb_shell_append(GString *line, const char *word)
{
    if (line->len)
        g_string_append_c(line, ' ');
    append_quoted(line, word);
}

char *cb_shell_join(const char *const *env, const char *const *words)
{
    GString *line = g_string_new(NULL);
    for (; env && *env; env++) {
        /* With its name inside the quotes, an assignment would be taken for a command. */
        const char *value = strchr(*env, '=') + 1;
        g_string_append_printf(line, "%s%.*s", line->len ? " " : "", (int)(value - *env), *env);
        append_quoted(line, value);
    }
    for (; words && *words; words++)
        cb_shell_append(line, *words);
    return g_string_free(line, FALSE);
}
