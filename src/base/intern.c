#include "cudabisect/base/words.h"

#include <glib.h>

enum { CHUNK_BYTES = 1 << 16 };

const char *cb_intern(const char *text)
{
    static GMutex lock;
    static GStringChunk *strings;
    if (!text)
        return NULL;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!strings)
        strings = g_string_chunk_new(CHUNK_BYTES);
    return g_string_chunk_insert_const(strings, text);
}

const char *cb_intern_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return cb_intern(text);
}
