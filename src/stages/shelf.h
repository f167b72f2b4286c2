/* Keeps yields on disk, one file for each key, for any number of processes and machines at once.
 *
 * An entry is written aside and renamed, and carries a digest of its key and content, so that a
 * reader gets all of it or nothing. Nothing depends on locks, and no failure here fails a build. */
#ifndef CUDABISECT_STAGES_SHELF_H
#define CUDABISECT_STAGES_SHELF_H

#include "yield.h"

typedef struct CbShelf CbShelf;

/* Fails only as cb_cache_limit() does. Any thread may call the functions that take a shelf. */
CbShelf *cb_shelf_open(const char *cache_dir, GError **error);
void cb_shelf_free(CbShelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbShelf, cb_shelf_free)

/* NULL if the entry is missing or damaged. Counts as a use. */
CbYield *cb_shelf_load(CbShelf *shelf, const CbDigest *key);

/* Keeps a yield that succeeded and whose digests are those of its bytes. Past the size limit, the
 * entries that were used longest ago make room. */
void cb_shelf_store(CbShelf *shelf, const CbDigest *key, const CbYield *yield);

/* Tells other processes that this one is making the entry, after waiting, for a limited time, for
 * one that said so first. That only saves work. Returns the claim to release. */
int cb_shelf_claim(CbShelf *shelf, const CbDigest *key);
void cb_shelf_release(int claim);

#endif
