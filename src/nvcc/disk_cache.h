/* Stores the results of stages, one file for each key, for many processes and machines at once.
 *
 * An entry is written under another name and renamed, and has a checksum of its key and content,
 * so a reader gets all of it or nothing. No failure here fails a build. */
#ifndef CUDABISECT_NVCC_DISK_CACHE_H
#define CUDABISECT_NVCC_DISK_CACHE_H

#include "step_result.h"

typedef struct CbDiskCache CbDiskCache;

/* Fails only as cb_cache_limit() does. Any thread may use the cache. */
CbDiskCache *cb_disk_cache_open(const char *cache_dir, GError **error);
void cb_disk_cache_free(CbDiskCache *cache);

/* The caller frees it. */
char *cb_disk_cache_entry_path(const char *cache_dir, const CbDigest *key);

/* NULL if the entry is missing or damaged. Marks it as recently used. */
CbStepResult *cb_disk_cache_load(CbDiskCache *cache, const CbDigest *key);

/* Stores a success whose outputs were added by cb_step_result_add(), and evicts old entries. */
void cb_disk_cache_store(CbDiskCache *cache, const CbDigest *key, const CbStepResult *result);

/* Waits, for a limited time, for any other process that is making this entry, then makes others
 * wait. It only saves work: nothing depends on it. Returns the descriptor to unlock. */
int cb_disk_cache_lock(CbDiskCache *cache, const CbDigest *key);
void cb_disk_cache_unlock(int fd);

#endif
