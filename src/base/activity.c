#include "cudabisect/base/activity.h"
#include "cudabisect/base/path.h"

#include <unistd.h>

#define SUFFIX ".activity"

struct CbActivity {
    char *text;   /* NULL if it is imported */
    char *folder; /* that it is imported from, or NULL */
    char *file;   /* that it is exported as, or NULL */
    GList link;   /* in `activities` */
};

static GMutex lock;
static GQueue activities; /* newest first */
static const char *export_folder;
static guint n_exported;

static CbActivity *add(char *text, const char *folder)
{
    CbActivity *activity = g_new0(CbActivity, 1);
    activity->text = text;
    activity->folder = g_strdup(folder);
    activity->link.data = activity;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_queue_push_head_link(&activities, &activity->link);
    if (export_folder && text) {
        activity->file =
            g_strdup_printf("%s/%ld-%u" SUFFIX, export_folder, (long)getpid(), n_exported++);
        g_file_set_contents(activity->file, text, -1, NULL); /* Progress can do without it. */
    }
    return activity;
}

CbActivity *cb_activity_begin(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return add(text, NULL);
}

CbActivity *cb_activity_import(const char *folder)
{
    return add(NULL, folder);
}

void cb_activity_end(CbActivity *activity)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_queue_unlink(&activities, &activity->link);
    if (activity->file)
        unlink(activity->file);
    g_free(activity->text);
    g_free(activity->folder);
    g_free(activity->file);
    g_free(activity);
}

void cb_activity_export(const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    export_folder = g_intern_string(folder);
}

static char *read_exported(const char *folder)
{
    g_autoptr(CbWords) paths = cb_folder_list(folder, "*" SUFFIX, NULL);
    char *text;
    CB_FOR_EACH (const char, path, paths)
        if (g_file_get_contents(path, &text, NULL, NULL))
            return text;
    return NULL;
}

char *cb_activity_current(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (const GList *link = activities.head; link; link = link->next) {
        const CbActivity *activity = link->data;
        char *text = activity->text ? g_strdup(activity->text) : read_exported(activity->folder);
        if (text)
            return text;
    }
    return NULL;
}
