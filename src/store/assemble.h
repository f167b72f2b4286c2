/* Putting a run together in memory: what reading and merging have in common. */
#ifndef CUDABISECT_STORE_ASSEMBLE_H
#define CUDABISECT_STORE_ASSEMBLE_H

#include "cudabisect/store/stored_run.h"

/* Each starts empty. */
CbRun *cb_run_new(void);
CbRunCase *cb_run_case_new(const char *name);
void cb_run_case_free(CbRunCase *c);

/* Adds a note, unless it is there already. */
void cb_run_note(CbRun *run, const char *note);

void cb_run_add_stats(CbRun *run, const CbRunStats *stats);

/* Sorts the cells by position, and keeps the last of each. */
void cb_run_case_order_cells(CbRunCase *c);

/* Moves the results of `shard` into `whole`, and puts `log_prefix` before the paths of its logs. */
void cb_run_absorb(CbRun *whole, CbRun *shard, const char *log_prefix);

/* Ends a merger. `finished` says of each shard, from index 0, whether it was there and complete. */
void cb_run_seal(CbRun *whole, const gboolean *finished);

/* Why `shard` is not of the same sweep as `other`, or NULL if it is. The caller frees it. */
char *cb_run_mismatch(const CbRun *shard, const CbRun *other);

#endif
