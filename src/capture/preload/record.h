/* Writes the record of the files that this process uses; see watch_format.h.
 *
 * Everything here, and in guard.h, may be called from a signal handler or between vfork() and
 * exec(), so it allocates nothing and takes no lock. It leaves errno as it was. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_RECORD_H
#define CUDABISECT_CAPTURE_PRELOAD_RECORD_H

#include "cudabisect/capture/watch_format.h"

#include <limits.h>

/* The variables of ours that this process started with, as a list that ends in NULL, and the value
 * of one, or NULL. They stay the same whatever the program does to its environment. */
char *const *cb_start_variables(void);
const char *cb_start_value(const char *name);

/* The library's own calls must go straight to the C library. So it makes them between these two,
 * and does no watching if the first returns false: it is at work already, or is not to watch. */
bool cb_watching_begin(void);
void cb_watching_end(void);

/* Sets `absolute` to what `path` names under the open folder `dir`, which may be AT_FDCWD. Links
 * and ".." stay as they are. */
bool cb_absolute_path(char absolute[PATH_MAX], int dir, const char *path);

/* Call it between cb_watching_begin() and cb_watching_end(). */
void cb_record_event(CbEvent event, const char *absolute);

/* Records a use that changes nothing, unless it is one of those that are left out. */
void cb_record_use(CbEvent event, int dir, const char *path);

#endif
