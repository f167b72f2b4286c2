#include "cudabisect/capture/watch.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/libraries.h"

#include <unistd.h>

struct CbWatch {
    char *record; /* the path of the file */
    GString *rules, *extra_events;
    gint64 started_us;
};

/* The paths that the records which have been taken say were written. */
static GHashTable *written;
static GMutex written_lock;

static char *path_under(const char *folder, const char *name)
{
    return g_build_filename(cb_shutdown_scratch(), folder, name, NULL);
}

char *cb_watch_original(const char *path, const char *suffix)
{
    char name[CB_ORIGINAL_NAME_SIZE];
    cb_watch_original_name(name, path, suffix);
    return path_under("watched", name);
}

CbWatch *cb_watch_new(CbWriteRule rule)
{
    static gint n_watches;
    g_autofree char *name = g_strdup_printf("%d.record", g_atomic_int_add(&n_watches, 1));
    CbWatch *watch = CB_NEW(CbWatch, path_under("watched", name), g_string_new(NULL),
                            g_string_new(NULL), g_get_real_time());
    g_string_printf(watch->rules, "%c" CB_WATCH_RULE_END, rule);
    for (const char *const *free = CB_WORDS("/dev", "/proc", "/sys", cb_shutdown_scratch()); *free;
         free++)
        g_string_append_printf(watch->rules, "%c%s" CB_WATCH_RULE_END, CB_WRITES_FREE, *free);
    return watch;
}

void cb_watch_free(CbWatch *watch)
{
    g_free(watch->record);
    g_string_free(watch->rules, TRUE);
    g_string_free(watch->extra_events, TRUE);
    g_free(watch);
}

void cb_watch_set_rule(CbWatch *watch, const char *folder, CbWriteRule rule)
{
    const char *real = cb_path_real_once(folder);
    g_string_append_printf(watch->rules, "%c%s" CB_WATCH_RULE_END, rule, real[1] ? real : "");
}

void cb_watch_record_also(CbWatch *watch, CbEvent event)
{
    g_string_append_c(watch->extra_events, (char)event);
}

char **cb_watch_variables(const CbWatch *watch, const char *const *env, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(watch->record);
    char *preload =
        cb_folder_make(folder, error) ? cb_library_preload(CB_LIBRARY_PRELOAD, env, error) : NULL;
    if (!preload)
        return NULL;
    CbWords *variables = cb_words_new();
    g_ptr_array_add(variables, preload);
    /* The library sets this default too, but a program may have defaults of its own. */
    g_ptr_array_add(variables, cb_variable_append(env, "ASAN_OPTIONS", "verify_asan_link_order=0"));
    cb_words_add_printf(variables, CB_WATCH_RECORD_VARIABLE "=%s", watch->record);
    cb_words_add_printf(variables, CB_WATCH_RULES_VARIABLE "=%s", watch->rules->str);
    cb_words_add_printf(variables, CB_WATCH_EXTRA_VARIABLE "=%s", watch->extra_events->str);
    if (watch->rules->str[0] == CB_WRITES_STOPPED)
        cb_words_add(variables, CB_WATCH_LANDLOCK_VARIABLE "=1");
    return cb_words_finish(variables);
}

/* ---- Records */

static void free_file(void *data)
{
    CbFileUse *file = data;
    g_free(file->path);
    g_free(file->named);
    g_free(file);
}

static CbFileRecord *record_new(void)
{
    return CB_NEW(CbFileRecord, .files = g_ptr_array_new_with_free_func(free_file),
                  .by_path = g_hash_table_new(g_str_hash, g_str_equal));
}

void cb_file_record_free(CbFileRecord *record)
{
    g_hash_table_unref(record->by_path);
    g_ptr_array_unref(record->files);
    g_free(record);
}

static CbFileUse *find_or_add(CbFileRecord *record, const char *path, const char *named)
{
    CbFileUse *file = g_hash_table_lookup(record->by_path, path);
    if (!file) {
        file = CB_NEW(CbFileUse, g_strdup(path), g_strdup(named), 0);
        g_ptr_array_add(record->files, file);
        g_hash_table_insert(record->by_path, file->path, file);
    }
    return file;
}

guint cb_file_record_uses(const CbFileRecord *record, const char *path)
{
    const CbFileUse *file = record ? g_hash_table_lookup(record->by_path, path) : NULL;
    return file ? file->uses : 0;
}

const char *cb_file_record_find_program(const CbFileRecord *record, const char *const *patterns)
{
    CB_FOR_EACH (const CbFileUse, file, record->files)
        if ((file->uses & CB_USE_RUN) && cb_word_matches(basename(file->named), patterns))
            return file->named;
    return NULL;
}

static guint use_of(CbEvent event)
{
    switch (event) {
    case CB_EVENT_READ:
        return CB_USE_READ;
    case CB_EVENT_MISSING:
        return CB_USE_MISSING;
    case CB_EVENT_EXAMINED:
        return CB_USE_EXAMINED;
    case CB_EVENT_RUN:
        return CB_USE_RUN;
    case CB_EVENT_WRITTEN:
        return CB_USE_WRITTEN;
    case CB_EVENT_SAVED:
        return CB_USE_WRITTEN | CB_USE_SAVED;
    case CB_EVENT_MOVED_IN:
        return CB_USE_WRITTEN | CB_USE_MOVED_IN;
    case CB_EVENT_STOPPED:
        return CB_USE_STOPPED;
    }
    return 0;
}

/* The library gives the real path of what is written. Of the rest it gives the name that was used,
 * which costs it less. An event that a killed process has left unfinished is passed over. */
static void read_events(CbFileRecord *record, const char *path)
{
    g_autofree char *events = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &events, &size, NULL))
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *wrapper = cb_process_self();
    gboolean compiling = FALSE;
    for (char *event = events; event + strlen(event) < events + size; event += strlen(event) + 1) {
        guint use = use_of((CbEvent)*event);
        if (!use || event[1] != '/' || !g_hash_table_add(seen, event))
            continue;
        g_autofree char *real =
            use & (CB_USE_WRITTEN | CB_USE_STOPPED) ? NULL : cb_path_real(NULL, event + 1);
        CbFileUse *file = find_or_add(record, real ? real : event + 1, event + 1);
        if (compiling && (use & CB_USE_WRITTEN) && !(file->uses & CB_USE_WRITTEN))
            use |= CB_USE_AFTER_COMPILE;
        if (use == CB_USE_MISSING && !compiling)
            use |= CB_USE_SOUGHT_FIRST;
        file->uses |= use;
        compiling |= use == CB_USE_RUN && g_strcmp0(file->path, wrapper) == 0;
    }
}

CbFileRecord *cb_watch_read_record(const CbWatch *watch)
{
    CbFileRecord *record = record_new();
    read_events(record, watch->record);
    return record;
}

CbFileRecord *cb_watch_take_record(CbWatch *watch)
{
    CbFileRecord *record = cb_watch_read_record(watch);
    record->started_us = watch->started_us;
    record->ended_us = watch->started_us = g_get_real_time();

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&written_lock);
    if (!written)
        written = cb_table_new(NULL);
    CB_FOR_EACH (const CbFileUse, file, record->files)
        if ((file->uses & CB_USE_WRITTEN) && !cb_path_below(cb_shutdown_scratch(), file->path))
            g_hash_table_add(written, g_strdup(file->path));
    unlink(watch->record);
    return record;
}

CbFileRecord *cb_watch_find_untaken(void)
{
    CbFileRecord *record = record_new();
    g_autofree char *folder = path_under("watched", NULL);
    g_autoptr(CbWords) paths = cb_folder_list(folder, "*.record", NULL);
    CB_FOR_EACH (const char, path, paths)
        read_events(record, path);
    return record;
}

gboolean cb_watch_has_written(const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&written_lock);
    if (written && g_hash_table_contains(written, path))
        return TRUE;
    g_autoptr(CbFileRecord) running = cb_watch_find_untaken();
    return (cb_file_record_uses(running, path) & CB_USE_WRITTEN) != 0;
}
