/* What each cure costs, for those who will ship it. */
#ifndef CUDABISECT_BISECT_COST_H
#define CUDABISECT_BISECT_COST_H

#include "cudabisect/bisect/bisect.h"

/* Fills in the `cost` of each cure, if the case has metrics or its runs are long enough to time. */
gboolean cb_cost_measure_cures(CbBisect *bisect, GError **error);

#endif
