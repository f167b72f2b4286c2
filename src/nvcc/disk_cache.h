/* Keeps yields on disk, one file for each key, for any number of processes and machines at once.
 *
 * An entry is written aside and renamed, and carries a digest of its key and content, so that a
 * reader gets all of it or nothing. Nothing depends on locks, and no failure here fails a build. */
#ifndef CUDABISECT_NVCC_DISK_CACHE_H
#define CUDABISECT_NVCC_DISK_CACHE_H

#include "step_result.h"

typedef struct CbDiskCache CbDiskCache;

/* Fails only as cb_cache_limit() does. Any thread may call the functions that take a shelf. */
CbDiskCache *cb_disk_cache_open(const char *cache_dir, GError **error);
void cb_disk_cache_free(CbDiskCache *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbDiskCache, cb_disk_cache_free)

/* NULL if the entry is missing or damaged. Counts as a use. */
CbStepResult *cb_disk_cache_load(CbDiskCache *shelf, const CbDigest *key);

/* Keeps a yield that succeeded and whose digests are those of its bytes. Past the size limit, the
 * entries that were used longest ago make room. */
void cb_disk_cache_store(CbDiskCache *shelf, const CbDigest *key, const CbStepResult *yield);

/* Tells other processes that this one is making the entry, after waiting, for a limited time, for
 * one that said so first. That only saves work. Returns the claim to release. */
int cb_disk_cache_claim(CbDiskCache *shelf, const CbDigest *key);
void cb_disk_cache_release(int claim);

#endif
