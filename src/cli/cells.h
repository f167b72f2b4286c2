/* The part of a session that `run` and `plan` share: which cells there are. */
#ifndef CUDABISECT_CLI_CELLS_H
#define CUDABISECT_CLI_CELLS_H

#include "session.h"

/* --cover and --shard. It keeps their values for the functions below. */
extern const GOptionEntry cb_cells_entries[];

/* Fills in the session's choice of cells, its `plan` and its `data`. Free that with
 * cb_cells_clear(). Too many cells are refused here, before a run is begun. */
gboolean cb_cells_choose(CbSession *session, GError **error);
void cb_cells_clear(CbSession *session);

/* A session's `work`, which sweeps the cells that were chosen. */
gboolean cb_cells_sweep(CbBisect *bisect, void *data, GError **error);

#endif
