/* Repairs: edits of preprocessed source that take one freedom away from the optimiser.
 *
 * A correct program means the same with any of them. They touch only the user's own code, and keep
 * every line where it is. */
#ifndef CUDABISECT_SOURCE_REPAIRS_H
#define CUDABISECT_SOURCE_REPAIRS_H

#include "cudabisect/model/edit.h"

typedef enum {
    CB_REPAIR_RESTRICT,     /* drops a __restrict__ */
    CB_REPAIR_ASM,          /* makes an asm statement volatile, with a memory clobber */
    CB_REPAIR_ZERO_LOCALS,  /* fills the variables of a declaration that have no initialiser */
    CB_REPAIR_POISON_LOCALS /* the same, with bytes that make a huge negative number */
} CbRepairKind;

/* An edit for each place in `text` that this kind applies to. The subject of an edit is the name of
 * the pointer, the template of the asm statement, or the names of the variables. */
CbEdits *cb_repairs_find(const char *text, CbRepairKind kind);

/* The lines (CbLineRange) of each function that `tokens` (CbToken) define. */
GArray *cb_source_functions(const GArray *tokens);

#endif
