/* Adds shards to a run one by one. cb_run_merge() does so for shards that are already loaded. */
#ifndef CUDABISECT_STORE_MERGE_H
#define CUDABISECT_STORE_MERGE_H

#include "cudabisect/store/stored_run.h"

/* Why `shard` is not of the same sweep as `other`, or NULL if it is. The caller frees it. */
char *cb_merge_mismatch(const CbRun *shard, const CbRun *other);

/* Moves the results of `shard` into `whole`, and puts `log_prefix` before the paths of its logs. */
void cb_merge_add(CbRun *whole, CbRun *shard, const char *log_prefix);

/* Call this last. `finished[i]` says whether shard i + 1 was added and is complete. */
void cb_merge_finish(CbRun *whole, const gboolean *finished);

#endif
