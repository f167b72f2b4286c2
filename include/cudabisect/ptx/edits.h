/* Edits of PTX, each of which takes away one freedom and keeps what the code means. */
#ifndef CUDABISECT_PTX_EDITS_H
#define CUDABISECT_PTX_EDITS_H

#include "cudabisect/ptx/instructions.h"

typedef enum {
    CB_PTX_KEEP_DENORMALS, /* drops .ftz */
    CB_PTX_UNFUSE,         /* splits fma, and rounds each mul and add so that ptxas cannot fuse */
    CB_PTX_EXACT,          /* replaces an approximate instruction */
    CB_PTX_VOLATILE,       /* makes a load or a store of global or shared memory volatile */
    CB_PTX_OPAQUE,         /* hides an instruction's result from ptxas, by xor with a loaded zero */
} CbPtxEditKind;

/* CB_PTX_EXACT turns `OP.approx.f32` into a call of this prefix and OP: sin, cos, ex2, lg2, tanh
 * or rsqrt. The caller adds these functions, from float to float, to the edits' prologue. */
#define CB_PTX_EXACT_PREFIX "__cudabisect_"

/* An edit for each of `instructions`, which were read from `ptx`, that this kind applies to. */
CbEdits *cb_ptx_edits(const char *ptx, const GPtrArray *instructions, CbPtxEditKind kind);

/* `ptx` with every edit of CB_PTX_UNFUSE, or NULL if it has none. The caller frees it. */
char *cb_ptx_unfuse(const char *ptx);

#endif
