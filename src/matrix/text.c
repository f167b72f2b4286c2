#include "text.h"

#include <string.h>
#include <yaml.h>

#define UTF8_MARK "\xEF\xBB\xBF"

/* libyaml slows down with the square of the depth, and a matrix this deep is refused anyway. */
enum { MAX_BRACKETS = 100, ESCAPE_BYTES = sizeof "\\uD83D" - 1, PAIR_BYTES = 2 * ESCAPE_BYTES };

static GString *decode(const char *bytes, gsize length)
{
    gboolean utf16 =
        length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
    gsize converted_length;
    g_autofree char *converted =
        utf16 ? g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &converted_length, NULL)
              : NULL;
    GString *text = converted ? g_string_new_len(converted, (gssize)converted_length)
                              : g_string_new_len(bytes, (gssize)length);
    return g_str_has_prefix(text->str, UTF8_MARK) ? g_string_erase(text, 0, strlen(UTF8_MARK))
                                                  : text;
}

/* The value of the escape \uXXXX at `text`, or 0. */
static gunichar read_escape(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    gunichar value = 0;
    for (guint i = 2; i < ESCAPE_BYTES; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return 0;
        value = value << 4 | (gunichar)g_ascii_xdigit_value(text[i]);
    }
    return value;
}

/* The character of the surrogate pair at `text`, or 0. */
static gunichar read_pair(const char *text)
{
    gunichar high = read_escape(text);
    gunichar low = high >= 0xD800 && high < 0xDC00 ? read_escape(text + ESCAPE_BYTES) : 0;
    return low >= 0xDC00 && low < 0xE000 ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00) : 0;
}

/* Overwrites the pairs with letters, so that libyaml can scan the text. FALSE if there are none. */
static gboolean mask_pairs(char *text)
{
    gboolean found = FALSE;
    for (; *text; text++) {
        if (read_pair(text)) {
            memset(text, 'x', PAIR_BYTES);
            found = TRUE;
        } else if (*text == '\\' && text[1] == '\\') {
            text++;
        }
    }
    return found;
}

/* Copies a double-quoted scalar. `masked` is the same one after mask_pairs(). */
static void append_quoted(GString *out, const char *start, const char *end, const char *masked)
{
    for (const char *p = start; p < end;) {
        gboolean is_pair = *p != masked[p - start];
        if (is_pair)
            g_string_append_printf(out, "\\U%08X", read_pair(p));
        else
            g_string_append_c(out, *p);
        p += is_pair ? PAIR_BYTES : 1;
    }
}

/* Only between double quotes is a backslash an escape, and only libyaml knows where those are. */
static GString *join_pairs(const GString *text, const GString *masked)
{
    yaml_parser_t scanner;
    if (!yaml_parser_initialize(&scanner))
        g_error("out of memory");
    yaml_parser_set_input_string(&scanner, (const guchar *)masked->str, masked->len);
    yaml_parser_set_encoding(&scanner, YAML_UTF8_ENCODING);

    GString *out = g_string_new(NULL);
    const char *rest = text->str;
    gsize n_copied = 0; /* in characters, as libyaml counts */
    yaml_token_t token;
    while (scanner.flow_level < MAX_BRACKETS && yaml_parser_scan(&scanner, &token) &&
           token.type != YAML_STREAM_END_TOKEN) {
        if (token.type == YAML_SCALAR_TOKEN &&
            token.data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE) {
            gsize from = token.start_mark.index, to = token.end_mark.index;
            const char *start = g_utf8_offset_to_pointer(rest, (glong)(from - n_copied));
            g_string_append_len(out, rest, start - rest);
            rest = g_utf8_offset_to_pointer(start, (glong)(to - from));
            append_quoted(out, start, rest, masked->str + (start - text->str));
            n_copied = to;
        }
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&scanner);
    return g_string_append_len(out, rest, text->str + text->len - rest);
}

GString *cb_matrix_text_new(const char *bytes, gsize length)
{
    g_autoptr(GString) text = decode(bytes, length);
    g_autoptr(GString) masked = g_string_new_len(text->str, (gssize)text->len);
    gboolean has_pairs =
        g_utf8_validate(text->str, (gssize)text->len, NULL) && mask_pairs(masked->str);
    return has_pairs ? join_pairs(text, masked) : g_steal_pointer(&text);
}
