/* The stage cache on disk, as its user sees it. */
#ifndef CUDABISECT_NVCC_CACHE_H
#define CUDABISECT_NVCC_CACHE_H

#include <glib.h>

typedef struct {
    guint64 entries;
    guint64 bytes;
} CbCacheUsage;

/* The bound on a cache's size in bytes: $CUDABISECT_CACHE_SIZE, such as "500M" or "1.5 GiB", or
 * else 5 GB. A value that is no size is CB_ERROR_INPUT. */
gboolean cb_cache_limit(guint64 *bytes, GError **error);

/* A cache that does not exist is empty. */
gboolean cb_cache_measure(const char *cache_dir, CbCacheUsage *usage, GError **error);

/* Removes every entry, and no file that is not the cache's own. It is safe while builds run. */
gboolean cb_cache_clean(const char *cache_dir, CbCacheUsage *removed, GError **error);

#endif
