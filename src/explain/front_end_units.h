/* The units of a program that compiles as it runs. Most are a framework's own, and innocent. */
#ifndef CUDABISECT_EXPLAIN_FRONT_END_UNITS_H
#define CUDABISECT_EXPLAIN_FRONT_END_UNITS_H

#include "state.h"

/* Removes from `units` (CbUnit, or NULL) those that the search among files has cleared. For other
 * kinds of case it does nothing, since their units are linked into one program. */
void cb_front_end_units_drop_innocent(const CbExplainState *state, GPtrArray *units);

/* Keeps for a bundle what the compilers of the guilty units were given on each side, which exists
 * nowhere once the program has ended. */
void cb_front_end_units_keep_inputs(CbExplainState *state);

#endif
