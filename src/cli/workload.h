/* Works through the cases of a matrix, and stores the results as a run. */
#ifndef CUDABISECT_CLI_WORKLOAD_H
#define CUDABISECT_CLI_WORKLOAD_H

#include "cli.h"
#include "cudabisect/bisect/bisect.h"

typedef gboolean (*CbBisectFunc)(CbBisect *bisect, void *data, GError **error);

/* The cases that a command works on, and what it does with each. */
typedef struct {
    const CbArgs *args;
    const CbMatrix *matrix;
    const CbOptions *extra_options; /* may be tried although the matrix lacks them; or NULL */
    CbRunHeader header;
    const char *folder; /* of the run, which is continued if it exists; NULL for a new run */
    CbBisectFunc plan;  /* called for every case, in order, before any `work`; or NULL */
    CbBisectFunc work;  /* called for each case on its own thread; NULL to build and run nothing */
    void *data;
} CbWorkload;

/* Loads the matrix that is the one operand of `command`, with the cases that --case selects. Fails
 * if a report would be written over one of its files. */
CbMatrix *cb_workload_load_matrix(const CbArgs *args, const char *command, GError **error);

/* A workload that borrows `matrix`, after applying --timeout, --build-timeout and --repeat to it.
 */
CbWorkload cb_workload_of(const CbArgs *args, const char *command, CbMatrix *matrix);

/* Returns the run as it was stored. If a fault of the machine stopped it early, a warning has been
 * shown and the run is not complete. Bad input and interrupts give NULL. */
CbRun *cb_workload_execute(const CbWorkload *workload, GError **error);

/* Gives each case the metrics and limits of the command line. A matrix that was loaded has them. */
gboolean cb_workload_apply_limits(const CbArgs *args, CbMatrix *matrix, GError **error);

/* Adds the options that would give them again. */
void cb_workload_add_limit_words(const CbArgs *args, CbWords *words);

#endif
