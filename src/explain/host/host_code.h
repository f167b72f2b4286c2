/* Tells whether a flag of the host compiler, or a line of host code, has a part in the flip. */
#ifndef CUDABISECT_EXPLAIN_HOST_CODE_H
#define CUDABISECT_EXPLAIN_HOST_CODE_H

#include "../state.h"

/* For any run under ASan. The CUDA driver maps memory where ASan would keep a gap, and a leak makes
 * no program fail. */
#define CB_ASAN_OPTIONS "ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0"

/* Whether the two sides end alike once both have `flag`, such as "-fwrapv". Adds what was seen to
 * the evidence, or for CB_UNTESTED, the reason to what was not done under `what`. */
gboolean cb_host_code_test_flag(CbExplainState *state, const char *what, const char *flag,
                                CbAnswer *removes_flip, GError **error);

/* Whether `line` is in a source that is compiled by itself, and is known not to be guilty. */
gboolean cb_host_code_is_innocent(const CbExplainState *state, const CbSourceLine *line);

#endif
