#include "cudabisect/base/bytes.h"

#include <string.h>

CbDigest cb_digest_of(const void *bytes, gsize size)
{
    GChecksum *sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, bytes, (gssize)size);
    return cb_digest_finish(sum);
}

GChecksum *cb_digest_start(const char *purpose)
{
    GChecksum *sum = g_checksum_new(G_CHECKSUM_SHA256);
    cb_digest_add(sum, purpose);
    return sum;
}

void cb_digest_add(GChecksum *sum, const char *word)
{
    cb_digest_add_number(sum, word ? (gint64)strlen(word) : -1);
    if (word)
        g_checksum_update(sum, (const guchar *)word, -1);
}

void cb_digest_add_all(GChecksum *sum, const char *const *words)
{
    for (; words && *words; words++)
        cb_digest_add(sum, *words);
    cb_digest_add(sum, NULL);
}

void cb_digest_add_number(GChecksum *sum, gint64 number)
{
    g_checksum_update(sum, (const guchar *)&number, sizeof number);
}

CbDigest cb_digest_finish(GChecksum *sum)
{
    CbDigest digest;
    g_strlcpy(digest.hex, g_checksum_get_string(sum), sizeof digest.hex);
    g_checksum_free(sum);
    return digest;
}
