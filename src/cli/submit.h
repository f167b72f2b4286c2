/* `run --slurm`: a sweep as a job array of shards. */
#ifndef CUDABISECT_CLI_SUBMIT_H
#define CUDABISECT_CLI_SUBMIT_H

#include "cli.h"
#include "cudabisect/matrix/matrix.h"
#include "cudabisect/store/stored_run.h"

/* --slurm, --sbatch and --shards. It keeps their values for the functions below. */
extern const GOptionEntry cb_submit_entries[];

/* Sets `wanted` if --slurm was given. Its other options without it are CB_ERROR_INPUT. */
gboolean cb_submit_wanted(gboolean *wanted, GError **error);

/* Submits the sweep that `header` describes, or with `resume` its unfinished shards, and waits.
 * Returns the run's folder, even if shards were lost: cb_run_load() tells. Needs neither a GPU nor
 * nvcc here. Needs cb_shutdown_prepare().
 *
 * Each task is `run MATRIX --shard I/N --into FOLDER/shards/I`. With --into, `run` keeps its
 * journal in that folder, goes on from the one that is there, and leaves the archive alone. */
char *cb_submit_sweep(const CbArgs *args, const CbMatrix *matrix, const CbRunHeader *header,
                      gboolean resume, GError **error);

#endif
