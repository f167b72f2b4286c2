/* Puts the classification into words: the sentence that the answer leads with, its lines, the fix.
 */
#ifndef CUDABISECT_EXPLAIN_ANSWER_H
#define CUDABISECT_EXPLAIN_ANSWER_H

#include "state.h"

/* Completes the state's explanation, once all the experiments have been made. */
void cb_explain_answer(CbExplainState *state);

#endif
