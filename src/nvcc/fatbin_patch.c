#include "fatbin_patch.h"

#include "cudabisect/base/digest.h"
#include "cudabisect/nvcc/fatbin.h"

#include <string.h>

#define LABEL_LINE "\"fatbinData:\\n\"\n"
#define QUADS_START "\".quad "
#define QUADS_END "\\n\"\n"
#define DECLARATION "fatbinData["

enum { QUAD_DIGITS = 16, TAG_BYTES = 16 };

typedef struct {
    const char *at, *end;
} Cursor;

static gboolean skip(Cursor *cursor, const char *text)
{
    gsize length = strlen(text);
    if ((gsize)(cursor->end - cursor->at) < length || memcmp(cursor->at, text, length) != 0)
        return FALSE;
    cursor->at += length;
    return TRUE;
}

static gboolean skip_past(Cursor *cursor, const char *text)
{
    const char *found = memmem(cursor->at, (gsize)(cursor->end - cursor->at), text, strlen(text));
    if (found)
        cursor->at = found + strlen(text);
    return found != NULL;
}

static gboolean read_quad(Cursor *cursor, GByteArray *code)
{
    if (!skip(cursor, "0x") || cursor->end - cursor->at < QUAD_DIGITS)
        return FALSE;
    guint64 quad = 0;
    for (guint i = 0; i < QUAD_DIGITS; i++) {
        int digit = g_ascii_xdigit_value(*cursor->at++);
        if (digit < 0)
            return FALSE;
        quad = quad << 4 | (guint)digit;
    }
    quad = GUINT64_TO_LE(quad); /* as on every host that CUDA has */
    g_byte_array_append(code, (const guint8 *)&quad, sizeof quad);
    return TRUE;
}

static gboolean read_quad_lines(Cursor *cursor, GByteArray *code)
{
    while (skip(cursor, QUADS_START)) {
        do {
            if (!read_quad(cursor, code))
                return FALSE;
        } while (skip(cursor, ", ") || skip(cursor, ","));
        if (!skip(cursor, QUADS_END))
            return FALSE;
    }
    return code->len >= TAG_BYTES;
}

GBytes *cb_fatbin_read(GBytes *text)
{
    gsize size;
    const char *start = g_bytes_get_data(text, &size);
    Cursor cursor = { start, start + size };
    g_autoptr(GByteArray) code = g_byte_array_new();
    if (size == 0 || !skip_past(&cursor, LABEL_LINE) || !read_quad_lines(&cursor, code))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&code));
}

/* The tag has bytes that no text has, so that a program cannot spell it by chance. */
static GBytes *new_blank(const char *path, gsize size)
{
    CbDigest digest = cb_digest_of(path, strlen(path));
    guint8 *blank = g_malloc0(size);
    for (gsize i = 0; i < TAG_BYTES; i++)
        blank[i] = (guint8)~digest.hex[i];
    return g_bytes_new_take(blank, size);
}

gboolean cb_splice_split(GBytes *text, const char *blank_path, CbSplit *split)
{
    gsize size;
    const char *start = g_bytes_get_data(text, &size);
    if (size == 0 || strpbrk(blank_path, "\"\\?"))
        return FALSE;
    Cursor cursor = { start, start + size };
    if (!skip_past(&cursor, LABEL_LINE))
        return FALSE;
    g_autoptr(GString) frame = g_string_new_len(start, cursor.at - start);

    g_autoptr(GByteArray) code = g_byte_array_new();
    if (!read_quad_lines(&cursor, code))
        return FALSE;
    g_string_append_printf(frame, "\".incbin \\\"%s\\\"\\n\"\n", blank_path);

    const char *rest = cursor.at;
    g_autofree char *count = g_strdup_printf("%zu]", code->len / sizeof(guint64));
    if (!skip_past(&cursor, DECLARATION))
        return FALSE;
    g_string_append_len(frame, rest, cursor.at - rest);
    if (!skip(&cursor, count))
        return FALSE;
    g_string_append_c(frame, ']');
    g_string_append_len(frame, cursor.at, cursor.end - cursor.at);

    split->blank = new_blank(blank_path, code->len);
    split->frame = g_string_free_to_bytes(g_steal_pointer(&frame));
    split->code = g_byte_array_free_to_bytes(g_steal_pointer(&code));
    return TRUE;
}

gboolean cb_splice_fill(GByteArray *file, GBytes *blank, GBytes *code)
{
    gsize size;
    const void *wanted = g_bytes_get_data(blank, &size);
    guint8 *place = file->len >= size ? memmem(file->data, file->len, wanted, TAG_BYTES) : NULL;
    if (!place)
        return FALSE;
    gsize left = file->len - (gsize)(place - file->data);
    if (left < size || memcmp(place, wanted, size) != 0 ||
        memmem(place + size, left - size, wanted, TAG_BYTES))
        return FALSE;
    memcpy(place, g_bytes_get_data(code, NULL), size);
    return TRUE;
}
