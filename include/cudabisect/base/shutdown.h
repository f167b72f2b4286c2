/* How the tool ends: whatever ends it, its children and its scratch folder go with it. */
#ifndef CUDABISECT_BASE_SHUTDOWN_H
#define CUDABISECT_BASE_SHUTDOWN_H

#include <glib.h>

/* Catches SIGINT, SIGTERM and SIGHUP, makes the scratch folder, and forks a reaper that cleans up
 * even after SIGKILL. Call it before any thread starts; later calls do nothing. Children can be run
 * without it, but are then not guarded. */
gboolean cb_shutdown_prepare(GError **error);

/* Has the reaper call `clean_up` once all children are dead, before it removes the scratch folder.
 * It sees this process's memory as it was at cb_shutdown_prepare(), which must come after this. */
void cb_shutdown_set_clean_up(void (*clean_up)(void));

/* A private folder under $TMPDIR that lasts as long as the process. Needs cb_shutdown_prepare(). */
const char *cb_shutdown_scratch(void);

/* Calls off all work, as a caught signal does: running children are killed, and cb_process_run()
 * fails with CB_ERROR_INTERRUPTED from then on. */
void cb_shutdown_request(void);

/* Lets children run again, to undo something outside the tool on the way out. */
void cb_shutdown_allow_children(void);

/* FALSE, with CB_ERROR_INTERRUPTED, once the work is called off. */
gboolean cb_shutdown_check(GError **error);

/* Sleeps, but fails as cb_shutdown_check() does as soon as the work is called off. */
gboolean cb_shutdown_sleep(double seconds, GError **error);

/* Waits for the reaper to clean up. If a signal was caught, dies by it. */
void cb_shutdown_finish(void);

#endif
