/* The life of a command that tries things: from a matrix to a finished journal. */
#ifndef CUDABISECT_CLI_SESSION_H
#define CUDABISECT_CLI_SESSION_H

#include "cli.h"
#include "cudabisect/hunt.h"

/* The options that describe a case and its ends, for `bisect`, `ladder` and `explain`. */
extern const GOptionEntry cb_query_case_entries[];
extern const GOptionEntry cb_query_end_entries[]; /* --good, --bad */

/* Adds to the conclusion of a hunt, on that case's thread, before it is stored. */
typedef gboolean (*CbHuntFunc)(CbHunt *hunt, void *data, GError **error);

/* All of `bisect`: finds the flips of the cases that the command line describes, calls `then` for
 * each case, shows the run, and chooses the exit status. `command` is what the run is stored as. */
CbExit cb_query_bisect(const CbArgs *args, const char *command, CbHuntFunc then, void *data,
                       GError **error);

#endif
