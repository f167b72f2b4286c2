#include "cudabisect/source/source.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at, *end;
} Lines;

static Lines lines_of(GBytes *text)
{
    gsize size;
    const char *start = g_bytes_get_data(text, &size);
    return size ? (Lines){ start, start + size } : (Lines){ NULL, NULL };
}

gboolean cb_marker_read(const char *c, const char *end, CbMarker *marker)
{
    if (end - c < 3 || c[0] != '#' || c[1] != ' ' || !g_ascii_isdigit(c[2]))
        return FALSE;
    const char *open = memchr(c, '"', (gsize)(end - c));
    const char *close = memrchr(c, '"', (gsize)(end - c));
    if (open == close)
        return FALSE;
    marker->line = (guint)strtoul(c + 2, NULL, 10);
    marker->name = open + 1;
    marker->length = (gsize)(close - marker->name);
    marker->entered = memchr(close, '1', (gsize)(end - close)) != NULL;
    marker->system = memchr(close, '3', (gsize)(end - close)) != NULL;
    return TRUE;
}

static gboolean next_marker(Lines *lines, CbMarker *marker)
{
    while (lines->at != lines->end) {
        const char *start = lines->at;
        const char *newline = memchr(start, '\n', (gsize)(lines->end - start));
        lines->at = newline ? newline + 1 : lines->end;
        if (cb_marker_read(start, lines->at, marker))
            return TRUE;
    }
    return FALSE;
}

void cb_markers_list(GBytes *text, gboolean own_only, CbWords *paths)
{
    Lines lines = lines_of(text);
    CbMarker marker;
    for (gboolean first = TRUE; next_marker(&lines, &marker); first = FALSE) {
        if (!(first || marker.entered) || (own_only && marker.system) || *marker.name == '<')
            continue;
        g_autofree char *escaped = g_strndup(marker.name, marker.length);
        g_autofree char *path = g_strcompress(escaped);
        cb_words_add_once(paths, path);
    }
}

static char *escape(const char *path)
{
    g_autofree char *doubled = cb_word_replace(path, "\\", "\\\\");
    return cb_word_replace(doubled, "\"", "\\\"");
}

GBytes *cb_markers_move(GBytes *text, const char *from, const char *to)
{
    g_autofree char *old = escape(from);
    g_autofree char *new = escape(to);
    gsize length = strlen(old);
    GString *moved = g_string_sized_new(g_bytes_get_size(text));
    Lines lines = lines_of(text);
    const char *copied = lines.at;
    for (CbMarker marker; next_marker(&lines, &marker);) {
        if (marker.length <= length || memcmp(marker.name, old, length) != 0 ||
            marker.name[length] != '/')
            continue;
        g_string_append_len(moved, copied, marker.name - copied);
        g_string_append(moved, new);
        copied = marker.name + length;
    }
    if (copied)
        g_string_append_len(moved, copied, lines.end - copied);
    return g_string_free_to_bytes(moved);
}

gboolean cb_markers_have_hidden_input(GBytes *text)
{
    static const char *const signs[] = {
        "#pragma GCC pch_preprocess", ".incbin", ".include \\\"", ".include\\", ".include \"",
    };
    gsize size;
    const char *start = g_bytes_get_data(text, &size);
    for (gsize i = 0; size > 0 && i < G_N_ELEMENTS(signs); i++)
        if (memmem(start, size, signs[i], strlen(signs[i])))
            return TRUE;
    return FALSE;
}
