/* Builds the program with the guilty kernels compiled by clang, and all else by nvcc.
 *
 * clang compiles the guilty sources to PTX, and the guilty kernels are moved from that into nvcc's
 * PTX. So the host code, the link and the project's build stay as they are. */
#ifndef CUDABISECT_EXPLAIN_CLANG_CODE_H
#define CUDABISECT_EXPLAIN_CLANG_CODE_H

#include "../state.h"

/* Sets `plan`, which goes with the state's `traced_options`, to one in which clang was given
 * `flags`. If that cannot be done, lists `what` as not done and leaves `plan` NULL. With
 * a plan, `units` is set, unless it is NULL, to those of the build in whose folders clang ran. */
gboolean cb_clang_code_plan(CbExplainState *state, const char *what, const char *const *flags,
                            CbBuildPlan **plan, GPtrArray **units, GError **error);

/* Starts the runs of clang that cb_clang_code_plan() will make with these `flags`. Any error is
 * left for that to report. */
void cb_clang_code_start(CbExplainState *state, const char *const *flags);

#endif
