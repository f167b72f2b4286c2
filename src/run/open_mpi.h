/* Makes up for Open MPI 4's mpirun, which now and then hangs or crashes as it cleans up after
 * MPI_Abort(). By then it has printed the status with which it should have ended. */
#ifndef CUDABISECT_RUN_OPEN_MPI_H
#define CUDABISECT_RUN_OPEN_MPI_H

#include "cudabisect/base/process.h"

/* What one run has shown of an abort. It starts as zero. */
typedef struct {
    gboolean is_announced, has_status;
    int status;
    gboolean broke_down; /* mpirun has crashed, or was killed since it hung */
    int mpirun;          /* the process that announced it, or -1; 0 until that is looked for */
    gint64 next_check_us;
    gboolean was_idle; /* at the last check, none of its ranks was left */
} CbMpiAbort;

/* Reads whole lines of the run's output. */
void cb_mpi_abort_read(CbMpiAbort *state, const char *text, gsize length);

/* Call it often while process `pid` runs. It kills an mpirun that has outlived the ranks of an
 * aborted job by some seconds. A script that started it goes on. */
void cb_mpi_abort_end_hang(CbMpiAbort *state, int pid);

#endif
