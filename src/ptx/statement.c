#include "cudabisect/ptx/ptx.h"

#include <string.h>

static gboolean ends_at_newline(const char *statement)
{
    return g_str_has_prefix(statement, ".version") || g_str_has_prefix(statement, ".target") ||
           g_str_has_prefix(statement, ".address_size") || g_str_has_prefix(statement, ".file");
}

const char *cb_ptx_take_statement(const char *at, GString *statement)
{
    g_string_truncate(statement, 0);
    int depth = 0;
    gboolean quoted = FALSE;
    gboolean initialised = FALSE;
    while (*at) {
        if (!quoted && at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
            continue;
        }
        char c = *at++;
        if (statement->len > 0 || !g_ascii_isspace(c))
            g_string_append_c(statement, c);
        quoted = c != '\n' && quoted != (c == '"');
        if (quoted)
            continue;
        depth += (c == '{') - (c == '}');
        initialised |= depth == 0 && c == '=';
        if (depth <= 0 && (c == ';' || (c == '}' && !initialised) ||
                           (c == '\n' && ends_at_newline(statement->str))))
            break;
    }
    return at;
}
