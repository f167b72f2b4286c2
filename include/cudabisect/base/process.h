/* Child processes, each with a process group, a time limit and a cap on kept output. */
#ifndef CUDABISECT_BASE_PROCESS_H
#define CUDABISECT_BASE_PROCESS_H

#include <glib.h>

typedef enum { CB_STDOUT, CB_STDERR } CbStream;

/* Sees every byte that a child writes, kept or not, on the thread that runs it. */
typedef void (*CbOutputFunc)(CbStream stream, const char *bytes, gsize length, void *data);

/* Only `argv` is required. Standard input is empty. */
typedef struct {
    const char *const *argv; /* argv[0] is a path, or a name on the tool's own PATH */
    const char *dir;         /* where it starts; NULL for the current folder */
    const char *const *env;  /* NAME=value over the tool's environment; a bare NAME unsets */
    double timeout_s;        /* 0 for none */
    gsize keep_bytes;        /* of each stream, half from its start, half from its end; 0: 1 MiB */
    gboolean leaves_daemon;  /* the reaper spares what it starts through a daemon, as sbatch does */
    CbOutputFunc watch;
    void (*poll)(int pid, void *data); /* called often while it runs, with `watch_data` */
    void *watch_data;
} CbCommand;

typedef struct {
    int exit_code; /* -1 if a signal ended it */
    int signal;    /* 0 if it exited */
    gboolean timed_out;
    const char *running; /* interned: if so, the names of its processes then, one to a line */
    gboolean truncated;  /* the middle of `out` is missing */
    GString *out, *err;  /* bytes as written: not necessarily text */
    double seconds;
} CbProcessResult;

/* Runs `command` to its end, then kills what is left of its process group. Any thread may call it.
 * How the child ended is a result; NULL means that it could not be started (CB_ERROR_SYSTEM) or
 * that the work was called off (CB_ERROR_INTERRUPTED). */
CbProcessResult *cb_process_run(const CbCommand *command, GError **error);

/* A result that says "exit 0, no output", for those who stand in for a process. */
CbProcessResult *cb_process_result_new(void);
void cb_process_result_free(CbProcessResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbProcessResult, cb_process_result_free)

gboolean cb_process_succeeded(const CbProcessResult *result);

/* Standard output, then standard error, as valid UTF-8. The caller frees it. */
char *cb_process_text(const CbProcessResult *result);

/* The interned names of the descendants of process `pid`, and last its own, one to a line. */
const char *cb_process_list_tree(int pid);

/* The id of process `pid` or of its first descendant whose name matches one of the globs `names`,
 * or -1. Sets `is_idle` to whether all the children of that process have ended. */
int cb_process_find(int pid, const char *const *names, gboolean *is_idle);

/* The absolute path of the running program, for starting its internal commands. */
const char *cb_process_self(void);

#endif
