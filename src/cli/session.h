/* The life of a command that tries things: from a matrix to a stored run. */
#ifndef CUDABISECT_CLI_SESSION_H
#define CUDABISECT_CLI_SESSION_H

#include "cli.h"
#include "cudabisect/bisect/bisect.h"

/* Works on one case, on a thread of its own. */
typedef gboolean (*CbBisectFunc)(CbBisect *bisect, void *data, GError **error);

typedef struct {
    const CbArgs *args;
    CbMatrix *matrix;       /* the options in `args` that override it are applied to it */
    const CbOptions *extra; /* options that may be tried although the matrix lacks them; or NULL */
    CbRunHeader header;     /* the session fills in the matrix's and the machine's part */

    /* The run's folder, whose journal is continued if it has one; NULL for a new one in the
     * archive. */
    const char *folder;

    CbBisectFunc plan; /* called for every case, in order, before any `work`; or NULL */
    CbBisectFunc work; /* or NULL, if nothing is to be built or run */
    void *data;
} CbSession;

/* Returns the run as it was stored. If a fault of the machine stopped it early, that has been shown
 * and the run is not complete. Bad input and interrupts give NULL. */
CbRun *cb_session_run(CbSession *session, GError **error);

/* Loads the matrix that is the one operand of `command`, with the cases that --case selects. Fails
 * if a report would be written over one of its files. */
CbMatrix *cb_session_load_matrix(const CbArgs *args, const char *command, GError **error);

#endif
