#include "cudabisect/options/split.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/words.h"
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
    cb_fail(error, CB_ERROR_INPUT,
            "a quote is not closed, or a backslash has nothing after it, in: %s\n"
            "hint: words are split as a shell would split them",
            text);
    return NULL;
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
        g_ptr_array_add(words, g_strdup(start));
}

char **cb_split_shell_words(const char *const *words)
{
    GPtrArray *split = g_ptr_array_new();
    for (; *words; words++) {
        /* The user had to quote a word like these, so meant it to be one. */
        if (!**words || strpbrk(*words, "\"'" ASCII_SPACES))
            g_ptr_array_add(split, g_strdup(*words));
        else
            split_shell_word(*words, split);
    }
    return cb_words_finish(split);
}
