/* What goes to standard error while the tool works: messages, and a line of progress. */
#ifndef CUDABISECT_CLI_PROGRESS_H
#define CUDABISECT_CLI_PROGRESS_H

#include <glib.h>

/* Routes g_message() and, if `verbose`, g_info() to standard error, unless `quiet`. g_warning() is
 * always shown. */
void cb_progress_setup(gboolean quiet, gboolean verbose);

typedef struct {
    guint done, asked, failed;
    guint width;       /* how many are worked on at once */
    gboolean may_grow; /* a search asks for more as it goes */
} CbProgress;

/* Calls `read` now and then, on a thread of its own, and shows the counts, the time left and the
 * current activity (base/activity.h): on a terminal as one line that is redrawn, elsewhere as a
 * plain line at growing intervals. */
void cb_progress_start(CbProgress (*read)(void *data), void *data);
void cb_progress_stop(void);

#endif
