/* What `explain` shares with `bisect`. */
#ifndef CUDABISECT_CLI_BISECT_H
#define CUDABISECT_CLI_BISECT_H

#include "workload.h"

extern const GOptionEntry cb_cli_side_entries[]; /* --good, --bad and --resume */

/* Bisects the cases that the command line describes, lets `then` add to the conclusion of each,
 * shows the run, and returns the exit status. `args` were parsed from `argv`. `first`, unless it is
 * NULL, is called before each search. */
CbExit cb_cli_bisect_then(const CbArgs *args, char **argv, void (*first)(CbBisect *bisect),
                          CbBisectFunc then, void *data, GError **error);

#endif
