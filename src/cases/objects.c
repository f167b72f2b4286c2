#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/replay/hook_format.h"
#include "partial.h"

#include <string.h>
#include <sys/stat.h>

/* Its magic number, its version and the size of its header. */
static const char fatbin_start[] = CB_FATBIN_MAGIC "\x01\x00\x10";

void cb_object_list_modules(const char *path, GArray *found)
{
    g_autoptr(GBytes) file = cb_bytes_read(path, NULL);
    gsize size = 0;
    const char *next = file ? g_bytes_get_data(file, &size) : NULL;
    if (size == 0)
        return;
    for (const char *end = next + size;
         (next = memmem(next, (gsize)(end - next), fatbin_start, sizeof fatbin_start));
         next += sizeof fatbin_start) {
        guint64 digest = cb_checksum(next, cb_image_size(next, (gsize)(end - next)));
        g_array_append_val(found, digest);
    }
}

/* An id has a hash, the length of the source's name, that name, and more. */
static gboolean is_whole_id(const char *text)
{
    g_autofree char *rest = cb_word_extract("^_[0-9a-f]{8}_(\\d+_\\w+)$", text);
    char *name;
    gsize length = rest ? g_ascii_strtoull(rest, &name, 10) : 0;
    return rest && strlen(name) > length + strlen("__");
}

/* The id follows `prefix` in a part of a mangled name, and that part follows its length. The name
 * of a namespace before it may end in digits, so we take no more of them than we need. */
static char *find_id_after(const char *prefix, const char *start, const char *end)
{
    for (const char *part = start;
         (part = memmem(part, (gsize)(end - part), prefix, strlen(prefix))); part++) {
        for (const char *digits = part; digits > start && g_ascii_isdigit(digits[-1]); digits--) {
            gsize length = g_ascii_strtoull(digits - 1, NULL, 10);
            g_autofree char *name = g_strndup(part, MIN(length, (gsize)(end - part)));
            if (g_str_has_prefix(name, prefix) && is_whole_id(name + strlen(prefix)))
                return g_strdup(name + strlen(prefix));
        }
    }
    return NULL;
}

char *cb_object_module_id(const char *path)
{
    g_autoptr(GBytes) file = cb_bytes_read(path, NULL);
    gsize size = 0;
    const char *start = file ? g_bytes_get_data(file, &size) : NULL;
    if (size == 0)
        return NULL;
    char *id = find_id_after("_GLOBAL__N_", start, start + size);
    return id ? id : find_id_after("_INTERNAL", start, start + size);
}

gboolean cb_object_check_age(const char *object, const char *input, GError **error)
{
    struct stat of_input, of_object;
    return (stat(input, &of_input) == 0 && stat(object, &of_object) == 0 &&
            of_input.st_mtime <= of_object.st_mtime) ||
           cb_fail(error, CB_ERROR_INPUT,
                   "%s has changed since %s was compiled\nhint: build the project again", input,
                   object);
}
