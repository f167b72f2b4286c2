/* The command line of `bisect`, `ladder` and `explain`: a case, and what is known of its ends. */
#ifndef CUDABISECT_CLI_QUERY_H
#define CUDABISECT_CLI_QUERY_H

#include "session.h"

/* They keep their values for the functions below. */
extern const GOptionEntry cb_query_case_entries[];
extern const GOptionEntry cb_query_end_entries[]; /* --good, --bad */

/* Finds the flips of the cases that the command line describes, lets `then` add to the conclusion
 * of each, shows the run, and chooses the exit status. `command` is what the run is stored as. */
CbExit cb_query_bisect(const CbArgs *args, const char *command, CbBisectFunc then, void *data,
                       GError **error);

/* The same, but climbs the ladders. */
CbExit cb_query_ladder(const CbArgs *args, GError **error);

#endif
