#include "fatbin_patch.h"

#include "cudabisect/base/digest.h"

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

static gboolean read_quad(Cursor *cursor, GByteArray *fatbin)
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
    g_byte_array_append(fatbin, (const guint8 *)&quad, sizeof quad);
    return TRUE;
}

/* Reads the .quad lines of `text`. Sets `start` to the first, and `cursor` to what follows them. */
static GBytes *read_fatbin(GBytes *text, const char **start, Cursor *cursor)
{
    gsize size;
    cursor->at = g_bytes_get_data(text, &size);
    cursor->end = cursor->at + size;
    if (size == 0 || !skip_past(cursor, LABEL_LINE))
        return NULL;
    *start = cursor->at;
    g_autoptr(GByteArray) fatbin = g_byte_array_new();
    while (skip(cursor, QUADS_START)) {
        do {
            if (!read_quad(cursor, fatbin))
                return NULL;
        } while (skip(cursor, ", ") || skip(cursor, ","));
        if (!skip(cursor, QUADS_END))
            return NULL;
    }
    return fatbin->len >= TAG_BYTES ? g_byte_array_free_to_bytes(g_steal_pointer(&fatbin)) : NULL;
}

GBytes *cb_fatbin_read(GBytes *text)
{
    const char *start;
    return read_fatbin(text, &start, &(Cursor){ 0 });
}

/* The tag has bytes that no text has, so that a program cannot spell it by chance. */
static GBytes *new_placeholder(const char *path, gsize size)
{
    CbDigest digest = cb_digest_of(path, strlen(path));
    guint8 *placeholder = g_malloc0(size);
    for (gsize i = 0; i < TAG_BYTES; i++)
        placeholder[i] = (guint8)~digest.hex[i];
    return g_bytes_new_take(placeholder, size);
}

gboolean cb_fatbin_split(GBytes *text, const char *path, CbFatbinParts *parts)
{
    const char *quads;
    Cursor cursor;
    g_autoptr(GBytes) fatbin = read_fatbin(text, &quads, &cursor);
    if (!fatbin || strpbrk(path, "\"\\?"))
        return FALSE;
    const char *start = g_bytes_get_data(text, NULL);
    g_autoptr(GString) c_file = g_string_new_len(start, quads - start);
    g_string_append_printf(c_file, "\".incbin \\\"%s\\\"\\n\"\n", path);

    const char *rest = cursor.at;
    g_autofree char *count = g_strdup_printf("%zu]", g_bytes_get_size(fatbin) / sizeof(guint64));
    if (!skip_past(&cursor, DECLARATION))
        return FALSE;
    g_string_append_len(c_file, rest, cursor.at - rest);
    if (!skip(&cursor, count))
        return FALSE;
    g_string_append_c(c_file, ']');
    g_string_append_len(c_file, cursor.at, cursor.end - cursor.at);

    parts->placeholder = new_placeholder(path, g_bytes_get_size(fatbin));
    parts->c_file = g_string_free_to_bytes(g_steal_pointer(&c_file));
    parts->fatbin = g_steal_pointer(&fatbin);
    return TRUE;
}

gboolean cb_fatbin_patch(GByteArray *file, GBytes *placeholder, GBytes *fatbin)
{
    gsize size;
    const void *wanted = g_bytes_get_data(placeholder, &size);
    guint8 *found = file->len >= size ? memmem(file->data, file->len, wanted, TAG_BYTES) : NULL;
    if (!found)
        return FALSE;
    gsize left = file->len - (gsize)(found - file->data);
    if (left < size || memcmp(found, wanted, size) != 0 ||
        memmem(found + size, left - size, wanted, TAG_BYTES))
        return FALSE;
    memcpy(found, g_bytes_get_data(fatbin, NULL), size);
    return TRUE;
}
