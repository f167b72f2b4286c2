/* What goes to standard error while the tool works: messages, and a line of progress. */
#ifndef CUDABISECT_CLI_PROGRESS_H
#define CUDABISECT_CLI_PROGRESS_H

#include <glib.h>

/* Routes g_message() and, if `verbose`, g_info() to standard error, unless `quiet`. g_warning() is
 * always shown. */
void cb_progress_setup(gboolean quiet, gboolean verbose);

typedef struct {
    guint done, asked, failed;
} CbProgress;

/* Calls `read` now and then, on a thread of its own, and shows the counts and the time left: on a
 * terminal as one line that is redrawn, elsewhere as a plain line at growing intervals. */
void cb_progress_start(CbProgress (*read)(void *data), void *data);
void cb_progress_stop(void);

#endif
