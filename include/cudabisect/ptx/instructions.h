/* Reads the instructions of a PTX module, with the source lines that its .loc directives give. */
#ifndef CUDABISECT_PTX_INSTRUCTIONS_H
#define CUDABISECT_PTX_INSTRUCTIONS_H

#include "cudabisect/model/edit.h"

typedef struct {
    gsize start, end;     /* in the module's text, from its guard to just after its semicolon */
    const char *function; /* the kernel or function that it is in; mangled and interned */
    gsize body;           /* just after the brace that opens that function */
    gboolean is_in_kernel;
    char *guard;       /* "@%p1", or "" */
    char *opcode;      /* "fma.rn.f32" */
    char **operands;   /* a vector, "{%r1, %r2}", is one */
    guint result_bits; /* the size of its first operand, if that is a numbered register; or 0 */
    GArray *lines;     /* as in CbEdit; empty without -lineinfo */
} CbPtxInstruction;

/* The instructions (CbPtxInstruction) of those kernels and functions whose names are in the set
 * `functions`, or of all if that is NULL. */
GPtrArray *cb_ptx_instructions(const char *ptx, GHashTable *functions);

/* "add.s32 %r3, %r1, %r2". The caller frees it. */
char *cb_ptx_instruction_text(const CbPtxInstruction *instruction);

/* The first of `instructions` whose opcode matches the regular expression `pattern`; or NULL. */
const CbPtxInstruction *cb_ptx_find_opcode(const GPtrArray *instructions, const char *pattern);

/* Those of `instructions` (lent) for which the same source line of `others` has no like: no other
 * instruction with that opcode that is not already the like of an earlier one. */
GPtrArray *cb_ptx_unmatched(const GPtrArray *instructions, const GPtrArray *others);

/* Those of `instructions` (lent) that have no part in the address of any load with .nc. */
GPtrArray *cb_ptx_apart_from_read_only(const GPtrArray *instructions);

/* ---- edits.c: Edits of PTX, each of which takes away one freedom. */

/* Adds an edit that puts `text`, which it takes, in place of `instruction`. */
CbEdit *cb_ptx_replace(CbEdits *edits, const CbPtxInstruction *instruction, char *text);

typedef enum {
    CB_PTX_KEEP_DENORMALS, /* drops .ftz */
    CB_PTX_UNFUSE,         /* splits fma, and rounds each mul and add so that ptxas cannot fuse */
    CB_PTX_EXACT,          /* replaces an approximate instruction */
    CB_PTX_COHERENT,     /* drops .nc from a load, which promises that its memory is not written */
    CB_PTX_VOLATILE,     /* makes a load or a store of global or shared memory volatile */
    CB_PTX_OPAQUE,       /* hides an instruction's result from ptxas, by xor with a loaded zero */
    CB_PTX_INTEGER_SUMS, /* has an atomic add a digest of its float; those add up alike in any order
                          */
} CbPtxEditKind;

/* CB_PTX_EXACT turns `OP.approx.TYPE` into a call of this prefix and OP_TYPE. The caller adds these
 * functions, which take and give the bits of that type, to the edits' prologue. */
#define CB_PTX_EXACT_PREFIX "__cudabisect_"

/* An edit for each of `instructions`, which were read from `ptx`, that this kind applies to. */
CbEdits *cb_ptx_edits(const char *ptx, const GPtrArray *instructions, CbPtxEditKind kind);

/* `ptx` with every edit of CB_PTX_UNFUSE, or NULL if it has none. The caller frees it. */
char *cb_ptx_unfuse(const char *ptx);

#endif
