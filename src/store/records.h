/* Converts the records of a journal to and from structures. docs/format.md describes them.
 *
 * A key, once released, keeps its name and meaning for ever. Adding a key or a type of record needs
 * no new format, since readers pass over what they do not know. */
#ifndef CUDABISECT_STORE_RECORDS_H
#define CUDABISECT_STORE_RECORDS_H

#include "cudabisect/store/stored_run.h"
#include "fields.h"

#define CB_JOURNAL_FILE "journal.jsonl"
#define CB_JOURNAL_FORMAT 1

/* A record with nothing but its type, and the name of its case unless that is NULL. */
cJSON *cb_record_new(const char *type, const char *name);
gboolean cb_record_is(const cJSON *record, const char *type);

cJSON *cb_record_from_header(const char *id, const CbRunHeader *header);
cJSON *cb_record_from_case(const char *name, const char *dir, const GArray *axes,
                           GHashTable *inputs);
cJSON *cb_record_from_opened(const char *name, GHashTable *inputs);
gboolean cb_record_to_inputs(const cJSON *record, GHashTable *inputs);
cJSON *cb_record_from_outcome(const char *name, const CbOutcome *outcome);
cJSON *cb_record_from_cell(const char *name, const CbCell *cell, guint n_axes);
cJSON *cb_record_from_conclusion(const char *name, const CbConclusion *conclusion);
cJSON *cb_record_from_finish(const CbRunStats *stats, const char *stopped);

/* These give FALSE or NULL for a damaged record, such as one that names what case `c` lacks. What
 * they have filled in by then can be freed as usual. */
gboolean cb_record_to_header(const cJSON *record, CbRun *run);
gboolean cb_record_to_case(const cJSON *record, CbRunCase *c);
CbOutcome *cb_record_to_outcome(const cJSON *record);
CbOutcome *cb_record_find_outcome(const cJSON *record, const CbRunCase *c);
gboolean cb_record_to_cell(const cJSON *record, const CbRunCase *c, CbCell *cell);
CbConclusion *cb_record_to_conclusion(const cJSON *record, const CbRunCase *c);
gboolean cb_record_to_stats(const cJSON *record, CbRunStats *stats);

/* ---- merge.c: Adds shards to a run one by one. cb_run_merge() does so for shards that are already
 * loaded. */

/* Why `shard` is not of the same sweep as `other`, or NULL if it is. The caller frees it. */
char *cb_merge_mismatch(const CbRun *shard, const CbRun *other);

/* Moves the results of `shard` into `whole`, and puts `log_prefix` before the paths of its logs. */
void cb_merge_add(CbRun *whole, CbRun *shard, const char *log_prefix);

/* Call this last. `finished[i]` says whether shard i + 1 was added and is complete. */
void cb_merge_finish(CbRun *whole, const gboolean *finished);

#endif
