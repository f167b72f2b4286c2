#include "experiment.h"

enum { HEADER_LINES = 2, LINES_BEFORE = 4 };

/* PTX's %r12, and SASS's R12, UR4 and P0. */
#define REGISTER "%[a-z]+\\d+|\\bU?[RP]\\d+\\b(\\.reuse)?"

static gboolean is_change(const char *line)
{
    return *line == '-' || *line == '+';
}

/* The index of the first line that, registers aside, one side has more often than the other; or
 * else of the first that changed. */
static guint find_difference(char **lines)
{
    g_autoptr(GRegex) registers = g_regex_new(REGISTER, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) surplus = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) bare_lines = g_ptr_array_new_with_free_func(g_free);
    for (char **line = lines; *line; line++) {
        char *bare = is_change(*line)
                         ? g_regex_replace_literal(registers, *line + 1, -1, 0, "", 0, NULL)
                         : NULL;
        g_ptr_array_add(bare_lines, bare);
        if (!bare)
            continue;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(surplus, bare));
        g_hash_table_insert(surplus, bare, GINT_TO_POINTER(count + (**line == '+' ? 1 : -1)));
    }
    for (guint i = 0; lines[i]; i++)
        if (bare_lines->pdata[i] && g_hash_table_lookup(surplus, bare_lines->pdata[i]))
            return i;
    for (guint i = 0; lines[i]; i++)
        if (is_change(lines[i]))
            return i;
    return 0;
}

char *cb_diff_excerpt(const char *diff, guint max_lines, const char *file)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(diff));
    g_auto(GStrv) all = g_strsplit(trimmed, "\n", -1);
    if (g_strv_length(all) <= HEADER_LINES)
        return g_strdup(diff);
    char **lines = all + HEADER_LINES;
    guint n_lines = g_strv_length(lines);
    guint difference = find_difference(lines);
    guint first = difference - MIN(difference, LINES_BEFORE);
    guint end = MIN(first + max_lines, n_lines);

    GString *excerpt = g_string_new(NULL);
    g_string_printf(excerpt, "%s\n%s\n", all[0], all[1]);
    if (first > 0)
        g_string_append(excerpt, "[... earlier lines differ only in their registers or order]\n");
    for (guint i = first; i < end; i++)
        g_string_append_printf(excerpt, "%s\n", lines[i]);
    if (end < n_lines)
        g_string_append_printf(excerpt, "[... a bundle has all %u lines, in %s]\n",
                               HEADER_LINES + n_lines, file);
    return g_string_free(excerpt, FALSE);
}
