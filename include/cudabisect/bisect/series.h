/* Ladders over a series, the oldest first: of toolkits, of versions of ptxas, or of GPU targets.
 *
 * No order of verdicts is assumed: a series may pass, fail and pass again. So every rung is tried,
 * and the answer is a list of spans, each of neighbouring rungs that ended alike. */
#ifndef CUDABISECT_BISECT_SERIES_H
#define CUDABISECT_BISECT_SERIES_H

#include "cudabisect/bisect/bisect.h"
#include "cudabisect/toolchain/installed.h"

/* Whether another version of `tool` would reach the case: a command may never start it. */
gboolean cb_series_can_swap(const CbBisect *bisect, CbTool tool);

/* Each returns a ladder whose rungs are `base` with one change, not yet tried. The first has a rung
 * for each version of `tool` that is here and that `terms` (see cb_versions_parse()) stand for;
 * the second for each target that the toolkit lists. */
CbLadder *cb_series_of_versions(CbBisect *bisect, const CbOptions *base, CbTool tool,
                                const char *const *terms, GError **error);
CbLadder *cb_series_of_targets(CbBisect *bisect, const CbOptions *base, GError **error);

typedef struct {
    const CbRung *first, *last;
    const CbFailure *failure; /* NULL if they pass */
} CbSpan;

/* The spans (CbSpan) of the rungs that could be judged. */
GArray *cb_series_spans(const CbBisect *bisect, const CbLadder *ladder);

/* Sets the summary: "passes up to 12.4.131; fails from 12.6.85 to 13.2.51, the newest tried". */
void cb_series_summarise(const CbBisect *bisect, CbLadder *ladder);

#endif
