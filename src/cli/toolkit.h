/* The options --toolkits and --fetch, which ladder and explain share. */
#ifndef CUDABISECT_CLI_TOOLKIT_H
#define CUDABISECT_CLI_TOOLKIT_H

#include <glib.h>

extern const GOptionEntry cb_cli_toolkit_entries[];

/* Sets `terms` as cb_versions_parse() does, or to NULL without --toolkits. Fetches if that was
 * asked for, then checks that each term stands for something that is here. */
gboolean cb_cli_toolkits_prepare(char ***terms, GError **error);

#endif
