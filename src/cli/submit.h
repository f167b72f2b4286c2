/* Reads the options of `run --slurm`, and hands the sweep to slurm/. */
#ifndef CUDABISECT_CLI_SUBMIT_H
#define CUDABISECT_CLI_SUBMIT_H

#include "workload.h"

/* --slurm, --sbatch and --shards. The functions below use their values. */
extern const GOptionEntry cb_submit_entries[];

/* Sets `wanted` if --slurm was given. Its other options without it are CB_ERROR_INPUT. */
gboolean cb_submit_wanted(gboolean *wanted, GError **error);

/* Submits the sweep, or with `resume` its unfinished shards, and waits. Returns the stored run,
 * even if some shards did not finish. Needs cb_shutdown_prepare(), but neither a GPU nor nvcc here.
 */
CbRun *cb_submit_sweep(const CbWorkload *workload, gboolean resume, GError **error);

#endif
