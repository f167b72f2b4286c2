/* Watches which files a command and all that it starts use, and stops the writes that it must not
 * make. A preloaded library does this, in each process that is linked dynamically.
 *
 * Needs cb_shutdown_prepare(). Different threads may use different watches. */
#ifndef CUDABISECT_CAPTURE_WATCH_H
#define CUDABISECT_CAPTURE_WATCH_H

#include "cudabisect/base/words.h"
#include "cudabisect/capture/watch_format.h"

typedef struct CbWatch CbWatch;

/* `rule` is for every file but devices and those in the scratch folder, which are free. */
CbWatch *cb_watch_new(CbWriteRule rule);
void cb_watch_free(CbWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbWatch, cb_watch_free)

/* Gives `folder`, and what is below it, another rule. */
void cb_watch_set_rule(CbWatch *watch, const char *folder, CbWriteRule rule);

/* Has CB_EVENT_MISSING or CB_EVENT_EXAMINED recorded too. */
void cb_watch_record_also(CbWatch *watch, CbEvent event);

/* The variables that put a command under `watch`. They go after its own, which are `env`, as in
 * CbCommand. A watch whose first rule stops writes has the kernel's help, where there is Landlock.
 * The caller frees them. */
char **cb_watch_variables(const CbWatch *watch, const char *const *env, GError **error);

/* How a file was used: a set of these. */
typedef enum {
    CB_USE_READ = 1 << 0,
    CB_USE_MISSING = 1 << 1,
    CB_USE_EXAMINED = 1 << 2,
    CB_USE_RUN = 1 << 3,
    CB_USE_WRITTEN = 1 << 4,
    CB_USE_SAVED = 1 << 5, /* always with CB_USE_WRITTEN, as is the next */
    CB_USE_MOVED_IN = 1 << 6,
    CB_USE_STOPPED = 1 << 7,
    CB_USE_AFTER_COMPILE = 1 << 8, /* it was first written after the compiler wrapper had started */
    CB_USE_SOUGHT_FIRST = 1 << 9,  /* it was missed before the compiler wrapper had started */
} CbUse;

typedef struct {
    char *path;  /* absolute, and free of links but where a link itself was written */
    char *named; /* absolute, through the links that its first user went by */
    guint uses;
} CbFileUse;

typedef struct {
    GPtrArray *files;    /* CbFileUse, each once, in the order of their first use */
    GHashTable *by_path; /* lends them */
    gint64 started_us;   /* by the calendar: no use came before this */
    gint64 ended_us;     /* or after this */
    gboolean only_reads; /* its user knows that the command wrote none of the user's files */
} CbFileRecord;

/* What has been used under `watch` since it was made, or since this was last called. */
CbFileRecord *cb_watch_take_record(CbWatch *watch);

/* The same files, which stay to be taken. */
CbFileRecord *cb_watch_read_record(const CbWatch *watch);

/* The records that nobody has taken, as one: what a tool that was killed has left behind. */
CbFileRecord *cb_watch_find_untaken(void);

/* Whether any watched command of this process has written `path`, even one that is still running.
 * The scratch folder does not count. */
gboolean cb_watch_has_written(const char *path);

/* Where the original of `path` is kept; see CB_ORIGINAL_ABSENT. The caller frees it. */
char *cb_watch_original(const char *path, const char *suffix);

void cb_file_record_free(CbFileRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbFileRecord, cb_file_record_free)

/* The uses of `path`, or 0. `record` may be NULL. */
guint cb_file_record_uses(const CbFileRecord *record, const char *path);

/* The first file that was run and whose last name matches one of `patterns`, or NULL. */
const char *cb_file_record_find_program(const CbFileRecord *record, const char *const *patterns);

/* ---- leftovers.c: Takes the compiled code that a watched command has written out of the user's
 * folders again, and puts back what was there. Its results and logs stay. */

typedef enum { CB_CODE_NONE, CB_CODE_HOST, CB_CODE_PTX, CB_CODE_GPU } CbCodeKind;

/* What the file holds. Machine code for a GPU counts wherever it is in the file, as in a library or
 * a database. */
CbCodeKind cb_code_kind_of(const char *path);

/* Whether `path` is hidden or has "cache" in it, apart from the folders that hold `dir` too. */
gboolean cb_path_is_of_cache(const char *dir, const char *path);

/* The saved files of `record` that hold compiled code, or did before. A new file of a cache counts
 * too if it came after a compile, since it may be compressed. `dir` is where the command started,
 * free of links. */
CbWords *cb_leftovers_find_code(const CbFileRecord *record, const char *dir);

/* Puts back the files `code`. A cache or a build folder makes sense only as a whole, so all that
 * `record` has saved in the same folders is put back with them, as are hidden files beside them. */
gboolean cb_leftovers_put_back(const CbFileRecord *record, const CbWords *code, const char *dir,
                               GError **error);

/* Does both for the commands that were running when the tool ended, and then calls
 * cb_result_files_clean_up(). It is for the reaper. */
void cb_leftovers_clean_up(void);

#endif
