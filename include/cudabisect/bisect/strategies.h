/* The ways to bisect: each chooses the sets to try, and has their outcomes examined. */
#ifndef CUDABISECT_BISECT_STRATEGIES_H
#define CUDABISECT_BISECT_STRATEGIES_H

#include "cudabisect/bisect/bisect.h"

/* Sets the baseline and stores the cells, untried: those of `rows` at `positions` (guint), or all
 * if that is NULL. Returns the ids of their outcomes, as guint. */
GArray *cb_sweep_plan(CbBisect *bisect, const CbRows *rows, const GArray *positions,
                      GError **error);

/* Tries the baseline and every planned cell that has no verdict yet. */
gboolean cb_sweep(CbBisect *bisect, const GArray *planned, GError **error);

/* Searches the axes of the matrix, or the catalogue if it has none: each value alone, then
 * each pair of values that do nothing alone. The catalogue's pairs are tried only if need be. */
gboolean cb_bisect_axes(CbBisect *bisect, GError **error);

/* Searches between two ends, each of which is layered on the matrix's baseline. With a `bad` end,
 * for triggers from the `good` one; with only a `good` one, for cures within it. */
gboolean cb_bisect_ends(CbBisect *bisect, const CbOptions *good, const CbOptions *bad,
                        GError **error);

/* Searches the options of a failing command for triggers; if it fails without them too, the
 * catalogue for cures. */
gboolean cb_bisect_command(CbBisect *bisect, const CbOptions *command, GError **error);

typedef struct {
    gboolean targets;            /* every GPU target, in place of the levels */
    const char *const *toolkits; /* these versions too (see cb_versions_parse()); or NULL */
} CbLadderSettings;

/* Measures every ptxas level and every cicc level, or what `settings` ask for. */
gboolean cb_ladder_measure(CbBisect *bisect, const CbLadderSettings *settings, GError **error);

#endif
