/* Runs the shards of a sweep as one Slurm job array, and waits for it to end.
 *
 * These files are kept beside the run's journal: "job.sh", the batch script; "job.id", while the
 * job may be in the queue; "job.log", Slurm's own output; and "shards/I.log" and "shards/I.exit",
 * the standard error and the exit status of each shard. */
#ifndef CUDABISECT_SLURM_SWEEP_H
#define CUDABISECT_SLURM_SWEEP_H

#include "cudabisect/store/journal.h"

typedef struct CbSlurmSweep {
    const char *command; /* a shell command; each shard adds --shard I/N --into FOLDER/shards/I */
    char **options;      /* from cb_slurm_parse_options() */
    guint n_cells, n_shards;
    guint array_limit; /* with more shards than this, a task runs several in turn */

    /* Called before and after each wait for a job. Meanwhile the counts are set atomically. */
    void (*start_progress)(struct CbSlurmSweep *sweep);
    void (*stop_progress)(void);
    guint n_done, n_failed;
} CbSlurmSweep;

/* Splits the `values` of --sbatch, which may be NULL, as a shell would. Options that would change
 * the array or how it is waited for are CB_ERROR_INPUT. */
char **cb_slurm_parse_options(char **values, GError **error);

/* Asks Slurm for `array_limit`, and chooses `n_shards` if that is 0. */
gboolean cb_slurm_sweep_plan(CbSlurmSweep *sweep, GError **error);

/* Waits for any job that an earlier process left, runs the unfinished shards, and finishes
 * `journal`. A shard that does not finish is only recorded there, unless it was given bad input,
 * which is an error. An interrupt cancels the job. */
gboolean cb_slurm_sweep_run(CbSlurmSweep *sweep, CbJournal *journal, GError **error);

#endif
