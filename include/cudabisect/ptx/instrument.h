/* Adds code to the kernels of a PTX module, and to all that they call.
 *
 * What that code does is chosen by settings in constant memory. So the machine code is the same for
 * all settings, and a result that follows them does not come from a difference in compiling. */
#ifndef CUDABISECT_PTX_INSTRUMENT_H
#define CUDABISECT_PTX_INSTRUMENT_H

#include "cudabisect/ptx/instructions.h"

typedef struct {
    guint32 marks; /* 1 if memory that holds no value is filled with marks; 0 for zeros */
    guint32 stops; /* 1 if a thread ends once it has used a mark of 32 bits or more */

    /* The warps that are delayed: bit N is warp N of an even block, and bit 16 + N of an odd one.
     */
    guint32 warps;
    guint32 first_place, last_place; /* only these and the places between them delay those warps */
    guint32 delay_ns;
} CbPtxSettings;

/* An instrumented module with its settings, ready to be assembled. The caller frees it. */
char *cb_ptx_with_settings(const char *instrumented, const CbPtxSettings *settings);

/* The two functions below instrument `instructions`, which were read from `ptx`. Each has the
 * kernels fill their shared memory. It adds to `places` an edit for each instruction that it
 * instruments, whose index there is the place's number. The caller frees the new module. */

/* ---- marks.c: Marks memory that holds no value, and reports the instructions that meet a mark. */

typedef enum {
    CB_MARK_SHARED, /* shared memory that was never set */
    CB_MARK_LOCAL,  /* local memory that was never set */
    CB_MARK_DEAD,   /* the frame of a function that has returned */
    CB_N_MARKS,
} CbMark;

/* A report is this line with a number, printed once. It is 0 when a kernel starts. Otherwise it is
 * (1 + a place's number) * CB_PTX_REPORT_STEP + a CbMark, plus CB_PTX_REPORT_USED if the
 * instruction does more than copy the mark. */
#define CB_PTX_REPORT "cudabisect-mark: "
enum { CB_PTX_REPORT_USED = 4, CB_PTX_REPORT_STEP = 8 };

char *cb_ptx_add_marks(const char *ptx, const GPtrArray *instructions, CbEdits *places);

/* ---- delays.c: Makes some warps sleep where they use memory that other threads can reach. */

char *cb_ptx_add_delays(const char *ptx, const GPtrArray *instructions, CbEdits *places);

#endif
