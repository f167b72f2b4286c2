/* Chooses the cells of a matrix for `run` and `plan`. */
#ifndef CUDABISECT_CLI_CELLS_H
#define CUDABISECT_CLI_CELLS_H

#include "workload.h"

/* --cover and --shard, whose values the functions below use. */
extern const GOptionEntry cb_cells_entries[];

/* Records the choice in the workload's header, and sets its `plan`. Refuses too many cells. */
gboolean cb_cells_choose(CbWorkload *workload, GError **error);

/* Sets `n_cells` to the number of cells in all shards. */
gboolean cb_cells_count(const CbMatrix *matrix, guint *n_cells, GError **error);

/* A workload's `work`, which tries the chosen cells. */
gboolean cb_cells_sweep(CbBisect *bisect, void *data, GError **error);

#endif
