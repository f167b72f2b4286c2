/* The reaper: a process that waits for the tool to end, in whatever way, and cleans up after it. */
#ifndef CUDABISECT_BASE_REAPER_H
#define CUDABISECT_BASE_REAPER_H

#include <glib.h>
#include <sys/types.h>

/* Forks the reaper, which will call `clean_up` unless it is NULL, and then remove `scratch`. No
 * other thread may exist yet. */
gboolean cb_reaper_start(const char *scratch, void (*clean_up)(void), GError **error);

/* An environment entry by which the reaper knows the tool's descendants, even those that leave
 * their process group. NULL if there is no reaper. */
const char *cb_reaper_mark(void);

/* Lists a child's process group, for descendants that clear their environment. Forget it before
 * the child is reaped, which frees its number for reuse. */
void cb_reaper_watch(pid_t group);
void cb_reaper_forget(pid_t group);

/* Has the reaper clean up now, and waits for it. */
void cb_reaper_finish(void);

/* A descriptor that is readable while the work is called off; -1 before cb_shutdown_prepare(). */
int cb_shutdown_descriptor(void);

#endif
