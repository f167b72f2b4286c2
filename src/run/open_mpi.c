#include "open_mpi.h"

#include "cudabisect/base/words.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { CHECK_US = 3 * G_USEC_PER_SEC / 2 };

static const char *find_end(const char *text, gsize length, const char *part)
{
    const char *at = memmem(text, length, part, strlen(part));
    return at ? at + strlen(part) : NULL;
}

void cb_mpi_abort_read(CbMpiAbort *state, const char *text, gsize length)
{
    if (find_end(text, length, "MPI_ABORT was invoked on rank "))
        *state = (CbMpiAbort){ .is_announced = TRUE };
    if (!state->is_announced)
        return;
    const char *code = find_end(text, length, "with errorcode ");
    if (code) {
        state->has_status = TRUE;
        state->status = (guchar)strtol(code, NULL, 10);
    }
    state->broke_down |= find_end(text, length, "(orte_finalize+") != NULL; /* in a backtrace */
}

void cb_mpi_abort_end_hang(CbMpiAbort *state, int pid)
{
    gint64 now_us = g_get_monotonic_time();
    if (!state->has_status || state->mpirun < 0 || now_us < state->next_check_us)
        return;
    state->next_check_us = now_us + CHECK_US;
    gboolean is_idle = FALSE;
    int found = cb_process_find(pid, CB_WORDS("mpirun*", "mpiexec*", "orterun"), &is_idle);
    gboolean is_first_check = state->mpirun == 0;
    state->mpirun = is_first_check || found == state->mpirun ? found : -1;
    if (state->mpirun > 0 && is_idle && state->was_idle)
        state->broke_down |= kill(state->mpirun, SIGKILL) == 0;
    state->was_idle = is_idle && !is_first_check;
}
