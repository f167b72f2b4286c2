/* Runs shards of a stored run as one Slurm job, and follows it to its end.
 *
 * Beside the run's journal it keeps "job.sh", the batch script; "job.id", for as long as the job
 * may be in the queue; "job.log", where Slurm speaks; and "shards/I.log" and "shards/I.exit", the
 * standard error and the exit status of each shard. */
#ifndef CUDABISECT_CLI_BATCH_H
#define CUDABISECT_CLI_BATCH_H

#include <glib.h>

typedef struct {
    const char *folder; /* of the run that submits */
    guint n_shards;
    guint n_cells;              /* in all shards, to show progress by */
    const char *command;        /* a shell command that lacks only --shard and --into */
    const char *const *options; /* for sbatch */
    guint array_limit;          /* with more shards than this, a task runs several in turn */
} CbBatch;

/* Waits for any job that an earlier submitter left, then runs the shards that are not finished. For
 * each that is lost it adds a sentence to `losses`, which owns them; but a shard that met bad input
 * is an error. If the work is called off, so is the job. */
gboolean cb_batch_run(const CbBatch *batch, GPtrArray *losses, GError **error);

#endif
