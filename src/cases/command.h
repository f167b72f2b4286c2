/* What the builder keeps for `command` cases. */
#ifndef CUDABISECT_CASES_COMMAND_H
#define CUDABISECT_CASES_COMMAND_H

#include <glib.h>

/* A new table for what the runs of each case have compiled, by the case's name. */
GHashTable *cb_command_table_new(void);

#endif
