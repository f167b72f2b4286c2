/* Digests of bytes, and of sequences of words. */
#ifndef CUDABISECT_BASE_DIGEST_H
#define CUDABISECT_BASE_DIGEST_H

#include <glib.h>

typedef struct {
    char hex[65];
} CbDigest;

CbDigest cb_digest_of(const void *bytes, gsize size);

/* For a sequence: start, add any number of times, finish. Words never run into each other. */
GChecksum *cb_digest_start(const char *purpose);
void cb_digest_add(GChecksum *sum, const char *word); /* which may be NULL */
void cb_digest_add_all(GChecksum *sum, const char *const *words);
void cb_digest_add_number(GChecksum *sum, gint64 number);
CbDigest cb_digest_finish(GChecksum *sum);

#endif
