/* What the answer of `explain` says about versions of the toolkit. */
#ifndef CUDABISECT_EXPLAIN_TOOLKITS_H
#define CUDABISECT_EXPLAIN_TOOLKITS_H

#include "../state.h"

/* Once the class is known, adds to the answer which version brought the failure and which fixed it.
 * If no others were tried though they are here, advises trying them. */
void cb_explain_answer_versions(CbExplainState *state);

#endif
