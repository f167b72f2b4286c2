/* The ways to hunt: each chooses the sets to try, and has their outcomes examined. */
#ifndef CUDABISECT_STRATEGIES_H
#define CUDABISECT_STRATEGIES_H

#include "cudabisect/hunt.h"

/* Starts the hunt and stores its cells, untried: those of `rows` at `positions` (guint), or all if
 * that is NULL. Returns the ids of their outcomes, as guint. */
GArray *cb_sweep_plan(CbHunt *hunt, const CbRows *rows, const GArray *positions, GError **error);

/* Tries the baseline and every planned cell that has no verdict yet. */
gboolean cb_sweep(CbHunt *hunt, const GArray *planned, GError **error);

/* Searches the axes of the hunt's matrix, or the catalogue if it has none: each value alone, then
 * each pair of values that do nothing alone. The catalogue's pairs are tried only if need be. */
gboolean cb_survey(CbHunt *hunt, GError **error);

/* Searches between two ends, each of which is layered on the matrix's baseline. With a `bad` end,
 * for triggers from the `good` one; with only a `good` one, for cures within it. */
gboolean cb_bisect_ends(CbHunt *hunt, const CbOptions *good, const CbOptions *bad, GError **error);

/* Searches the options of a failing command for triggers; if it fails without them too, the
 * catalogue for cures. */
gboolean cb_bisect_command(CbHunt *hunt, const CbOptions *command, GError **error);

/* Measures every ptxas level and every cicc level. */
gboolean cb_ladder_climb(CbHunt *hunt, GError **error);

#endif
