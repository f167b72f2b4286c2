#include "chain.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/words.h"
#include "cudabisect/options/options.h"

#include <string.h>

#define EXPANSION_HINT "write the words out in full, or leave the command unquoted for your shell"
#define OPERATOR_HINT "only '&&' may join commands here; for more, use --script or --build"

static gboolean refuse(const char *syntax, const char *hint, GError **error)
{
    return cb_fail(error, CB_ERROR_INPUT,
                   "the command has shell syntax that cudabisect does not carry out: %s\nhint: %s",
                   syntax, hint);
}

/* Shows `text` up to the end of its first word. */
static gboolean refuse_at(const char *text, const char *hint, GError **error)
{
    g_autofree char *shown = g_strdup_printf("'%.*s'", (int)strcspn(text, " \t\n"), text);
    return refuse(shown, hint, error);
}

/* Takes `words`. */
static gboolean add_command(GPtrArray *commands, char **words, GError **error)
{
    g_auto(GStrv) command = words;
    if (!command)
        return FALSE;
    if (!*command)
        return cb_fail(error, CB_ERROR_INPUT, "a command is missing after '--', or beside '&&'");
    if (command[1] || !g_str_equal(*command, ":"))
        g_ptr_array_add(commands, g_steal_pointer(&command));
    return TRUE;
}

static gboolean split_words(const char *const *words, GPtrArray *commands, GError **error)
{
    for (const char *const *word = words; *word; word++)
        if (g_regex_match_simple("^(?!&&$)([|;&()]+$|[\\d&]?[<>])", *word, G_REGEX_RAW, 0))
            return refuse_at(*word, OPERATOR_HINT, error);
    do {
        GPtrArray *command = g_ptr_array_new();
        for (; *words && !g_str_equal(*words, "&&"); words++)
            g_ptr_array_add(command, g_strdup(*words));
        if (!add_command(commands, cb_words_finish(command), error))
            return FALSE;
    } while (*words++);
    return TRUE;
}

/* Whether a shell would expand the unquoted character at `at`. Brackets are let through: CMake
 * prints -gencode's "code=[sm_90]" bare, and it matches no file. */
static gboolean expands(const char *at, gboolean starts_word)
{
    if (*at == '{')
        return at[strcspn(at, ",} \t\n")] == ',';
    return strchr("$`*?", *at) || (*at == '~' && starts_word);
}

/* The end of the first command of `text`: its "&&", or the end of the text. */
static const char *find_end(const char *text, GError **error)
{
    char quote = 0;
    gboolean starts_word = TRUE, any_word = FALSE, line_ended = FALSE;
    const char *at = text;
    for (; *at; at++) {
        if (*at == '\\' && at[1] == '\n' && quote != '\'') {
            at++;
            continue;
        }
        if (!quote && strchr(" \t\n", *at)) {
            line_ended |= *at == '\n' && any_word;
            starts_word = TRUE;
            continue;
        }
        if (*at == '#' && starts_word) {
            at += strcspn(at, "\n") - 1;
            continue;
        }

        gboolean ok = TRUE;
        if (line_ended)
            ok = refuse("a second line", "end each line but the last with a backslash", error);
        else if (*at == '\\' && at[1] && quote != '\'')
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? 0 : *at);
        else if (quote ? quote == '"' && strchr("$`", *at) : expands(at, starts_word))
            ok = refuse_at(at, EXPANSION_HINT, error);
        else if (!quote && g_str_has_prefix(at, "&&"))
            break;
        else if (!quote && strchr("|;&()<>", *at))
            ok = refuse_at(at, OPERATOR_HINT, error);
        if (!ok)
            return NULL;
        starts_word = FALSE;
        any_word = TRUE;
    }
    return at;
}

static gboolean split_text(const char *text, GPtrArray *commands, GError **error)
{
    for (;;) {
        const char *end = find_end(text, error);
        g_autofree char *command = end ? g_strndup(text, (gsize)(end - text)) : NULL;
        if (!command || !add_command(commands, cb_options_split(command, error), error))
            return FALSE;
        if (!*end)
            return TRUE;
        text = end + strlen("&&");
    }
}

GPtrArray *cb_chain_split(const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    gboolean ok = words[0] && !words[1] ? split_text(words[0], commands, error)
                                        : split_words(words, commands, error);
    return ok ? g_steal_pointer(&commands) : NULL;
}
