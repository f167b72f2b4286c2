#include "cudabisect/base/error.h"
#include "cudabisect/options/options.h"

#include <string.h>

#define ASCII_SPACES " \t\r\n"

/* Moves past the spaces that are not ASCII, such as a web page or a word processor leaves. */
static const char *skip_unicode_spaces(const char *text)
{
    enum { NEXT_LINE = 0x85, ZERO_WIDTH = 0x200B, WORD_JOINER = 0x2060, BYTE_ORDER_MARK = 0xFEFF };
    for (; (guchar)*text >= 0x80; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(c) || !(g_unichar_isspace(c) || c == NEXT_LINE || c == ZERO_WIDTH ||
                                        c == WORD_JOINER || c == BYTE_ORDER_MARK))
            break;
    }
    return text;
}

static gboolean is_flag_or_end(const char *rest)
{
    return !*rest || strchr("-" ASCII_SPACES, *rest);
}

/* A file's name may hold such a space, as Japanese ones often hold U+3000. */
static gboolean may_be_path(const char *word)
{
    if (word[0] == '-')
        return (word[1] == 'I' || word[1] == 'L') && word[2];
    return *word && !strchr(word, '=');
}

/* If a backslash at `text` continues the line, returns the next line; else NULL. */
static const char *skip_continuation(const char *text)
{
    const char *end = *text == '\\' ? text + 1 + strspn(text + 1, " \t\r") : text;
    return end > text && *end == '\n' ? end + 1 : NULL;
}

/* Copies the next character, and returns the rest. One that is escaped goes with its backslash, and
 * one that opens a quote with all that it quotes. */
static const char *copy_piece(const char *text, GString *out)
{
    const char *end = text + 1;
    if (*text == '\\' && *end) {
        end++;
    } else if (*text == '\'' || *text == '"') {
        for (; *end && *end != *text; end++)
            end += *text == '"' && *end == '\\' && end[1];
        end += *end != '\0';
    } else if (*text == '#' && (!out->len || strchr(" \n", out->str[out->len - 1]))) {
        end = strchrnul(text, '\n');
    }
    g_string_append_len(out, text, end - text);
    return end;
}

/* `text` with a plain space wherever a reader sees two words and a shell would see one. */
static char *with_plain_spaces(const char *text)
{
    GString *out = g_string_new(NULL);
    gsize word_start = 0;
    while (*text) {
        const char *word = out->str + word_start;
        const char *next_line = skip_continuation(text);
        const char *rest = skip_unicode_spaces(text);
        gboolean lacks_value = g_str_has_suffix(word, "=") || g_str_has_suffix(word, ",");
        if (next_line && (*next_line != '-' || lacks_value)) {
            text = next_line;
        } else if (next_line || (rest > text && (is_flag_or_end(rest) || !may_be_path(word)))) {
            word_start = g_string_append_c(out, ' ')->len;
            text = next_line ? next_line : rest;
        } else if (strchr(ASCII_SPACES, *text)) {
            word_start = g_string_append_c(out, *text == '\n' ? '\n' : ' ')->len;
            text++;
        } else {
            text = copy_piece(text, out);
        }
    }
    return g_string_free(out, FALSE);
}

char **cb_options_split(const char *text, GError **error)
{
    char **words = NULL;
    g_autofree char *plain = with_plain_spaces(text);
    g_autoptr(GError) cause = NULL;
    if (g_shell_parse_argv(plain, NULL, &words, &cause))
        return words;
    if (cause->code == G_SHELL_ERROR_EMPTY_STRING)
        return g_new0(char *, 1);
    return cb_fail_null(error, CB_ERROR_INPUT,
                        "a quote is not closed, or a backslash has nothing after it, in: %s\n"
                        "hint: words are split as a shell would split them",
                        text);
}

static void split_shell_word(const char *word, GPtrArray *words)
{
    const char *start = skip_unicode_spaces(word);
    for (const char *p = start; *p;) {
        const char *rest = skip_unicode_spaces(p);
        if (rest > p && is_flag_or_end(rest)) {
            g_ptr_array_add(words, g_strndup(start, (gsize)(p - start)));
            start = rest;
        }
        p = rest > p ? rest : p + 1;
    }
    if (*start)
        cb_words_add(words, start);
}

char **cb_split_shell_words(const char *const *words)
{
    GPtrArray *split = g_ptr_array_new();
    for (; *words; words++) {
        /* The user had to quote a word like these, so meant it to be one. */
        if (!**words || strpbrk(*words, "\"'" ASCII_SPACES))
            cb_words_add(split, *words);
        else
            split_shell_word(*words, split);
    }
    return cb_words_finish(split);
}

gboolean cb_split_check_arguments(const char *text, GError **error)
{
    g_autoptr(GString) seen = g_string_new(" ");
    for (const char *at = text; *at; at = copy_piece(at, seen))
        if (g_ascii_isspace(seen->str[seen->len - 1]) &&
            g_regex_match_simple("^(?:[\\d&]?[<>]|\\|(?:\\s|$))", at, G_REGEX_RAW, 0))
            return cb_fail(
                error, CB_ERROR_INPUT,
                "no shell reads these arguments, so the program would get '%.*s' as one\n"
                "hint: quote it if that is meant. To redirect or pipe, use a script, or "
                "a project's run command",
                (int)strcspn(at, ASCII_SPACES), at);
    return TRUE;
}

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
            cb_words_add(command, *words);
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

GPtrArray *cb_split_commands(const char *const *words, GError **error)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    gboolean ok = words[0] && !words[1] ? split_text(words[0], commands, error)
                                        : split_words(words, commands, error);
    return ok ? g_steal_pointer(&commands) : NULL;
}
