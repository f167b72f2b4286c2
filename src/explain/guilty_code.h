/* The PTX and the source of the guilty kernels, with what they call.
 *
 * Where the guilty kernels are not known, all kernels count as guilty. */
#ifndef CUDABISECT_EXPLAIN_GUILTY_CODE_H
#define CUDABISECT_EXPLAIN_GUILTY_CODE_H

#include "cudabisect/nvcc/unit.h"
#include "cudabisect/ptx/instructions.h"
#include "state.h"

/* A file of PTX for the GPU in use that holds guilty code. */
typedef struct {
    const CbUnit *unit;
    const char *name;
    GBytes *text;
    GPtrArray *instructions; /* CbPtxInstruction: the guilty ones */
    const char *source;      /* the name of the preprocessed file that cicc made it from, or NULL */
} CbGuiltyPtx;

/* Those files (CbGuiltyPtx) of `units`, which they borrow from. */
GPtrArray *cb_guilty_ptx(const CbExplainState *state, const GPtrArray *units, GError **error);

/* The guilty instructions of all those files, lent by them. */
GPtrArray *cb_guilty_instructions(const GPtrArray *files);

/* Whether a line of `unit` is in a function that the guilty kernels have no code from. */
gboolean cb_guilty_excludes(const CbExplainState *state, const CbUnit *unit, CbFileLine place);

#endif
