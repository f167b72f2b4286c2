/* What `explain` shares with `bisect`. */
#ifndef CUDABISECT_CLI_BISECT_H
#define CUDABISECT_CLI_BISECT_H

#include "workload.h"

extern const GOptionEntry cb_cli_side_entries[]; /* --good and --bad */

/* Bisects the cases that the command line describes, lets `then` add to the conclusion of each,
 * shows the run, and returns the exit status. `command` is the name that the run is stored with. */
CbExit cb_cli_bisect_then(const CbArgs *args, const char *command, CbBisectFunc then, void *data,
                          GError **error);

#endif
