/* What the tool is doing now, in words for the line of progress. Any thread may call these. */
#ifndef CUDABISECT_BASE_ACTIVITY_H
#define CUDABISECT_BASE_ACTIVITY_H

#include <glib.h>

typedef struct CbActivity CbActivity;

/* Declares an activity that lasts to the end of the scope. */
#define CB_ACTIVITY G_GNUC_UNUSED g_autoptr(CbActivity)

/* The text reads as in "compiling src/runner.cu". */
CbActivity *cb_activity_begin(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Stands for the activities of the child processes that export theirs to `folder`. */
CbActivity *cb_activity_import(const char *folder);

void cb_activity_end(CbActivity *activity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbActivity, cb_activity_end)

/* From now on, each activity of this process is also a file in `folder` while it lasts. */
void cb_activity_export(const char *folder);

/* The text of the newest activity that has not ended, or NULL. The caller frees it. */
char *cb_activity_current(void);

#endif
