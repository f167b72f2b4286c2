/* What the commands have in common: their entry points, and reading a command line. */
#ifndef CUDABISECT_CLI_H
#define CUDABISECT_CLI_H

#include "cudabisect/base/error.h"
#include "cudabisect/matrix/matrix.h"

#define CB_VERSION_LINE "cudabisect " CB_VERSION

/* A command gets its own name as argv[0]. If it sets `error`, main() prints that and takes the exit
 * status from it, whatever is returned. */
typedef CbExit CbCommandFunc(char **argv, GError **error);

/* As cb_fail(), for a command that was called wrongly. */
#define cb_fail_usage(error, ...) (cb_fail(error, CB_ERROR_INPUT, __VA_ARGS__), CB_EXIT_INPUT)

CbCommandFunc cb_cli_bisect, cb_cli_cache, cb_cli_cell, cb_cli_diff, cb_cli_doctor, cb_cli_explain,
    cb_cli_init, cb_cli_ladder, cb_cli_plan, cb_cli_report, cb_cli_run, cb_cli_toolkit;

/* The shared options that a command takes, beyond --quiet, --verbose, --help and --version. */
typedef enum {
    CB_TAKES_JSON = 1 << 0,
    CB_TAKES_OUT = 1 << 1,
    CB_TAKES_CASE = 1 << 2,
    CB_TAKES_MACHINE = 1 << 3,   /* --nvcc, --gpus */
    CB_TAKES_CACHE = 1 << 4,     /* --cache-dir */
    CB_TAKES_EXECUTION = 1 << 5, /* -j, --timeout, --build-timeout, --repeat, --no-cache */
    CB_TAKES_LIMITS = 1 << 6,    /* --limit, --metric */
    CB_TAKES_ALL = (1 << 7) - 1,
} CbOptionGroups;

typedef struct {
    const char *operands; /* "MATRIX" */
    const char *summary;
    const char *example; /* a whole command line */
    CbOptionGroups takes;
    const GOptionEntry *entries[6]; /* the command's own tables; unused ones are NULL */
    const char *unlisted[12];       /* shared options that do not apply, and so are not in --help */
} CbUsage;

/* A parsed command line. Options that were not given have their defaults. */
typedef struct {
    char **operands;
    char **after_dashes; /* the words after "--"; NULL if there is none */
    gboolean json, quiet, verbose, no_cache;
    char *out_dir;   /* absolute */
    char *cache_dir; /* absolute */
    char **cases;    /* or NULL */
    char *nvcc;      /* or NULL */
    char *gpus;      /* or NULL */
    guint jobs;
    gboolean jobs_given;
    double timeout_s, build_timeout_s; /* negative if not given */
    guint repeat;                      /* 0 if not given */
    char **metrics, **limits;          /* as typed; or NULL */
} CbArgs;

/* Exits after --help or --version. Errors are CB_ERROR_INPUT. From here on g_message() goes to
 * standard error unless --quiet, and g_info() does with --verbose. Give text options the type
 * G_OPTION_ARG_FILENAME, which leaves their bytes alone whatever the locale. */
CbArgs *cb_args_parse(char **argv, const CbUsage *usage, GError **error);
void cb_args_free(CbArgs *args);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbArgs, cb_args_free)

/* Read the value of a command's own `option`. With no `text`, the result is left as it is. */
gboolean cb_args_read_count(const char *option, const char *text, guint max, guint *count,
                            GError **error);
gboolean cb_args_read_seconds(const char *option, const char *text, double *seconds,
                              GError **error);

/* Whether `text` is a number from 0 to `max`, and nothing else. */
gboolean cb_args_parse_number(const char *text, double max, double *number);

/* ---- help.c */

/* Adds `entries` (GOptionEntry): a few as one list, and many in sections, the common ones first. */
void cb_help_add_options(GOptionContext *context, const GArray *entries);

/* ---- progress.c: What goes to standard error while the tool works: messages, and a line of
 * progress. */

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

/* ---- toolkit.c: The options --toolkits and --fetch, which ladder and explain share. */

extern const GOptionEntry cb_cli_toolkit_entries[];

/* Sets `terms` as cb_versions_parse() does, or to NULL without --toolkits. Fetches if that was
 * asked for, then checks that each term stands for something that is here. */
gboolean cb_cli_toolkits_prepare(char ***terms, GError **error);

/* ---- case_args.c: Turns the description of a case on the command line into a matrix. */

extern const GOptionEntry cb_case_args_entries[]; /* --flags, --script, --cmake and so on */

/* Reads the operands and those options. For a pasted nvcc command, `pasted` gets its options, which
 * are not put in the matrix; otherwise it is left alone. */
CbMatrix *cb_case_args_matrix(const CbArgs *args, CbOptions **pasted, GError **error);

/* Whether --build-only was given. */
gboolean cb_case_args_build_only(void);

/* The options in all the `values` given to `option`, which may be none. */
CbOptions *cb_case_args_flags(const char *option, char **values, const char *dir, GError **error);

#endif
