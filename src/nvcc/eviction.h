/* The files that make up a cache: where they are, and which go first when there are too many. */
#ifndef CUDABISECT_NVCC_EVICTION_H
#define CUDABISECT_NVCC_EVICTION_H

#include "cudabisect/base/digest.h"
#include "cudabisect/nvcc/cache.h"

/* The path of one of the cache's own files, or with no `name` of the folder that has them all. */
char *cb_stock_path(const char *cache_dir, const char *name);

/* The path of an entry. A file that adds a suffix to it is an entry being written. */
char *cb_stock_entry_path(const char *cache_dir, const CbDigest *key);

/* Accounts for `bytes` that have been stored, which may be none, and brings the cache
 * within `limit`. It looks at the entries only now and then, so a short process can afford it. */
void cb_stock_admit(const char *cache_dir, guint64 bytes, guint64 limit);

#endif
