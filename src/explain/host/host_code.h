/* Tells whether a host compiler's flag, a macro or a line of host code has a part in the flip. */
#ifndef CUDABISECT_EXPLAIN_HOST_CODE_H
#define CUDABISECT_EXPLAIN_HOST_CODE_H

#include "../experiment.h"

/* For any run under ASan. The CUDA driver maps memory where ASan would keep a gap, and a leak makes
 * no program fail. */
#define CB_ASAN_OPTIONS "ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0"

/* Makes `record` tied if the two sides end alike once both have the host compiler's `flag`, such as
 * "-fwrapv", and clear if they do not. Otherwise it lists the experiment as not done. */
gboolean cb_host_code_test_flag(CbExplainState *state, const char *flag, CbRecord *record,
                                GError **error);

/* Whether `line` is in a source that is compiled by itself, and is known not to be guilty. */
gboolean cb_host_code_is_innocent(const CbSides *sides, const CbSourceLine *line);

/* Whether the options that differ define `macro`, which is a pattern, on `side`, or take it from
 * the other side. */
gboolean cb_host_code_defines(const CbSides *sides, CbSide side, const char *macro);

/* Other text is other code for the optimiser, so it can hide a failure that is not in the text. So
 * `record`, a sign against the failing side's text, becomes a doubt if that text passes with -G,
 * and a hint if that cannot be judged. */
gboolean cb_host_code_test_unoptimised(CbExplainState *state, CbRecord *record, GError **error);

/* A source as the host's compiler gets it. It borrows from its unit. */
typedef struct {
    const CbUnit *unit;
    const char *name;         /* as in CbBuild.files */
    const CbNvccStage *stage; /* the first that reads it as C++ */
    const char *kept;         /* the name of its preprocessed text; NULL unless it is CUDA */
} CbHostSource;

/* The sources (CbHostSource) of a side; none if it has no units. Of a partial build, only those
 * whose host code was preprocessed. */
GArray *cb_host_code_list(const CbLocation *location, CbSide side);

/* Its preprocessed text, followed by a zero byte; empty if it can no longer be preprocessed. */
GBytes *cb_host_code_read(const CbHostSource *source, GError **error);

#endif
