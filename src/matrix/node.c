#include "node.h"

#include "cudabisect/base/error.h"

#include <string.h>

char *cb_node_place(const CbNode *node)
{
    return g_strdup_printf("%s:%u:%u", node->file, node->line, node->column);
}

gboolean cb_node_prefix_error(const CbNode *node, GError **error)
{
    g_autofree char *place = cb_node_place(node);
    return cb_fail_prefixed(error, "%s: ", place);
}

gboolean cb_node_fail(const CbNode *node, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CB_ERROR, CB_ERROR_INPUT, format, args));
    va_end(args);
    return cb_node_prefix_error(node, error);
}

gboolean cb_node_is_null(const CbNode *node)
{
    return !node ||
           (node->plain && g_strv_contains(CB_WORDS("", "~", "null", "Null", "NULL"), node->text));
}

guint cb_node_n_items(const CbNode *node)
{
    if (cb_node_is_null(node))
        return 0;
    return node->kind == CB_NODE_LIST ? node->children->len : 1;
}

const CbNode *cb_node_item(const CbNode *node, guint i)
{
    return node->kind == CB_NODE_LIST ? node->children->pdata[i] : node;
}

guint cb_node_n_pairs(const CbNode *map)
{
    return map && map->kind == CB_NODE_MAP ? map->children->len / 2 : 0;
}

const CbNode *cb_node_key(const CbNode *map, guint i)
{
    return map->children->pdata[2 * (gsize)i];
}

const CbNode *cb_node_value(const CbNode *map, guint i)
{
    return map->children->pdata[2 * (gsize)i + 1];
}

const CbNode *cb_node_get(const CbNode *map, const char *key)
{
    for (guint i = 0; i < cb_node_n_pairs(map); i++) {
        if (g_str_equal(cb_node_key(map, i)->text, key))
            return cb_node_is_null(cb_node_value(map, i)) ? NULL : cb_node_value(map, i);
    }
    return NULL;
}

gboolean cb_node_fail_unknown(const CbNode *node, const char *problem, const char *word,
                              const char *const *known, GError **error)
{
    g_autofree char *hint = cb_nearest_hint(word, known);
    return cb_node_fail(node, error, "%s '%s'\nhint: %s", problem, word, hint);
}

gboolean cb_node_check_map(const CbNode *node, const char *what, const char *const *keys,
                           GError **error)
{
    if (cb_node_is_null(node))
        return TRUE;
    if (node->text && strstr(node->text, ":\u00A0"))
        return cb_node_fail(
            node, error,
            "a no-break space (U+00A0) follows the colon\nhint: type a space in its place");
    if (node->kind != CB_NODE_MAP)
        return cb_node_fail(node, error,
                            "%s must be a map, not %s\n"
                            "hint: write 'key: value', with a space after the colon%s",
                            what, node->kind == CB_NODE_LIST ? "a list" : "text",
                            node->kind == CB_NODE_LIST ? " and no dash before it" : "");
    for (guint i = 0; keys && i < cb_node_n_pairs(node); i++) {
        const CbNode *key = cb_node_key(node, i);
        if (!g_strv_contains(keys, key->text))
            return cb_node_fail_unknown(key, "unknown key", key->text, keys, error);
    }
    return TRUE;
}

gboolean cb_node_check_text(const CbNode *node, const char *what, GError **error)
{
    if (node->kind == CB_NODE_SCALAR)
        return TRUE;
    return cb_node_fail(node, error,
                        "'%s' takes text here, not %s\n"
                        "hint: quote text that starts with a bracket or holds ': '",
                        what, node->kind == CB_NODE_LIST ? "a list" : "a map");
}

gboolean cb_node_read_text(const CbNode *map, const char *key, char **result, GError **error)
{
    const CbNode *node = cb_node_get(map, key);
    if (!node)
        return TRUE;
    if (!cb_node_check_text(node, key, error))
        return FALSE;
    if (!node->text[strspn(node->text, " \t\n")])
        return cb_node_fail(node, error, "'%s' is empty\nhint: fill it in, or remove it", key);
    g_free(*result);
    *result = g_strdup(node->text);
    return TRUE;
}

char **cb_node_split(const CbNode *node, GError **error)
{
    /* Splitting takes a hundred times the memory of the text, so the limit comes first. */
    enum { MAX_BYTES = 128 << 10 };
    if (node->expanded_bytes > MAX_BYTES)
        return cb_node_fail_null(
            node, error,
            "the value is longer than %d KiB\n"
            "hint: put flags in a file that -optf names, and arguments in a script",
            MAX_BYTES >> 10);
    if (node->joined)
        return cb_node_fail_null(
            node, error,
            "in double quotes, a backslash at the end of a line joins two flags into one\n"
            "hint: put a space before the backslash, or take it away");
    char **words = cb_options_split(node->text, error);
    if (!words)
        cb_node_prefix_error(node, error);
    return words;
}

gboolean cb_node_read_words(const CbNode *map, const char *key, char ***result, GError **error)
{
    const CbNode *node = cb_node_get(map, key);
    if (!node)
        return TRUE;
    g_auto(GStrv) words = NULL;
    if (node->kind == CB_NODE_SCALAR) {
        words = cb_node_split(node, error);
        if (!words)
            return FALSE;
        if (!cb_split_check_arguments(node->text, error))
            return cb_node_prefix_error(node, error);
    } else {
        words = g_new0(char *, cb_node_n_items(node) + 1);
        for (guint i = 0; i < cb_node_n_items(node); i++) {
            if (!cb_node_check_text(cb_node_item(node, i), key, error))
                return FALSE;
            words[i] = g_strdup(cb_node_item(node, i)->text);
        }
    }
    g_strfreev(*result);
    *result = g_steal_pointer(&words);
    return TRUE;
}

gboolean cb_node_read_bool(const CbNode *map, const char *key, gboolean *result, GError **error)
{
    const CbNode *node = cb_node_get(map, key);
    if (!node)
        return TRUE;
    g_autofree char *word = g_ascii_strdown(node->text ? node->text : "", -1);
    gboolean is_true = g_strv_contains(CB_WORDS("true", "yes", "on", "1"), word);
    if (!is_true && !g_strv_contains(CB_WORDS("false", "no", "off", "0"), word))
        return cb_node_fail(node, error, "'%s' is neither true nor false\nhint: as in '%s: true'",
                            key, key);
    *result = is_true;
    return TRUE;
}

/* Decimal, in any locale; no infinity and no NaN. */
static gboolean parse_number(const CbNode *node, double *number)
{
    if (!node->text || node->text[strspn(node->text, G_CSET_DIGITS "+-.eE")])
        return FALSE;
    char *end;
    *number = g_ascii_strtod(node->text, &end);
    return end != node->text && !*end;
}

gboolean cb_node_read_double(const CbNode *map, const char *key, double max, double *result,
                             GError **error)
{
    const CbNode *node = cb_node_get(map, key);
    double number;
    if (!node)
        return TRUE;
    if (!parse_number(node, &number) || number < 0 || number > max)
        return cb_node_fail(
            node, error,
            "'%s' must be a number from 0 to %g\n"
            "hint: write it with a decimal point and no unit, as in 10, 0.5 or 1e-6",
            key, max);
    *result = number;
    return TRUE;
}

gboolean cb_node_read_uint(const CbNode *map, const char *key, guint min, guint max, guint *result,
                           GError **error)
{
    const CbNode *node = cb_node_get(map, key);
    double number;
    if (!node)
        return TRUE;
    if (!parse_number(node, &number) || number < min || number > max || number != (guint)number)
        return cb_node_fail(node, error,
                            "'%s' must be a whole number from %u to %u\nhint: as in '%s: %u'", key,
                            min, max, key, min);
    *result = (guint)number;
    return TRUE;
}
