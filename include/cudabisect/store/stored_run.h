/* A stored run, as read from its journal: what every report is made from. */
#ifndef CUDABISECT_STORE_STORED_RUN_H
#define CUDABISECT_STORE_STORED_RUN_H

#include "cudabisect/base/words.h"
#include "cudabisect/model/conclusion.h"
#include "cudabisect/model/outcome.h"

/* What a run says about itself when it starts. Strings are interned; those not known are NULL. */
typedef struct {
    const char *command;       /* "run", "bisect", "ladder", "explain" or "plan" */
    const char *matrix;        /* the file's absolute path */
    const char *matrix_digest; /* of the file */
    const char *selection;     /* the command-line options that decide cells and verdicts */
    gboolean build_only;
    guint cover;           /* 2 with --cover 2, else 0 */
    guint shard, n_shards; /* from 1; both 0 for a whole run; `shard` 0 if it only submits them */
    const char *nvcc, *host_compiler, *driver; /* versions */
    const char **gpus;                         /* their names; NULL-terminated, or NULL */
} CbRunHeader;

/* Its strings are interned. */
typedef struct {
    const char *name;
    const char **values; /* labels; NULL-terminated */
} CbRunAxis;

typedef struct {
    guint position; /* among all cells of the case, in matrix order, over all shards */
    guint *values;  /* for each axis, an index into its values */
    CbOutcome *outcome;
} CbCell;

/* Rises when other kinds of file count as inputs. A file that only the list of one version has does
 * not count as changed. */
enum { CB_INPUTS_VERSION = 3 };

/* In place of the digest of a file that was looked for and is not there. */
#define CB_INPUT_ABSENT "absent"

typedef struct {
    const char *name;
    const char *dir;          /* the folder in which its commands are run */
    GArray *axes;             /* CbRunAxis; empty unless the run has cells */
    GHashTable *inputs;       /* path of each named file or toolkit to its digest; interned */
    GHashTable *opened;       /* the same, for the other files that its builds and runs opened */
    guint inputs_version;     /* CB_INPUTS_VERSION of the release that listed them */
    const char *doubt;        /* why the options may not have reached its code, or NULL */
    GPtrArray *outcomes;      /* CbOutcome, by id: every set that was planned or tried */
    GArray *cells;            /* CbCell, by position; empty for a search, which shows `outcomes` */
    CbOutcome *baseline;      /* NULL if the run stopped before it had one */
    CbConclusion *conclusion; /* empty or unfinished until `concluded` */
    gboolean concluded;
    gboolean swept; /* of a `run` or `plan`; then `cells` is shown, even if a shard has none */
} CbRunCase;

typedef struct {
    guint builds, runs;
    double seconds;
    guint replays;
} CbRunStats;

/* Owns all that it points to. */
typedef struct {
    char *id;
    char *folder; /* NULL for a plan */
    CbRunHeader header;
    GPtrArray *cases; /* CbRunCase, in the matrix's order */
    GPtrArray *notes; /* sentences about the whole run */
    CbRunStats stats; /* summed over resumptions and shards */
    gboolean complete;
    char *stopped;          /* why it is not complete, or NULL if it never said */
    GArray *missing_shards; /* guint; shards that were not among those merged, or did not finish */
} CbRun;

/* Reads the run in `folder`. A torn last line is dropped. A run that submitted shards is read as
 * the merger of the runs in its folders "shards/I", for each I from 1. Damaged records are passed
 * over; then the run is not complete, and `stopped` names the line. */
CbRun *cb_run_load(const char *folder, GError **error);

/* Reads only the ends of the journal, for `id`, `header`, `complete` and `missing_shards`. */
CbRun *cb_run_peek(const char *folder, GError **error);

/* Moves the results of `shards` (CbRun, at least one) into a new run; afterwards they can only be
 * freed. Runs that are not distinct shards of one sweep are CB_ERROR_INPUT. A lone shard keeps its
 * index. */
CbRun *cb_run_merge(GPtrArray *shards, GError **error);

/* For putting a run together. Each starts empty; a run frees its cases. */
CbRun *cb_run_new(void);
CbRunCase *cb_run_case_new(const char *name);
void cb_run_add_stats(CbRun *run, const CbRunStats *stats);
void cb_run_case_sort_cells(CbRunCase *c); /* by position, keeping the last cell of each */

void cb_run_case_free(CbRunCase *c);
void cb_run_free(CbRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbRun, cb_run_free)

/* The case of that name, or NULL. */
const CbRunCase *cb_run_find_case(const CbRun *run, const char *name);

/* Drops all cases but those in `names`, unless that is NULL, from `run` and from `other`, which may
 * be NULL. A name that neither has is CB_ERROR_INPUT. */
gboolean cb_run_select_cases(CbRun *run, CbRun *other, const char *const *names, GError **error);

/* What a report lists for a case: its cells; or for a search, each set that was tried, with NULL
 * `values`. An array of CbCell, which the caller unrefs and must not change. */
GArray *cb_run_case_cells(const CbRunCase *c);

/* Whether the case says nothing about how its program behaves: it has no verdict, or only failed
 * builds beside skipped sets, or its test is at fault. */
gboolean cb_run_case_is_unjudged(const CbRunCase *c);
gboolean cb_run_has_unjudged_case(const CbRun *run);

guint cb_run_axis_length(const CbRunAxis *axis);

/* The label of the value that `cell` has on an axis. */
const char *cb_run_case_label(const CbRunCase *c, const CbCell *cell, guint axis);

gboolean cb_run_is_plan(const CbRun *run);

/* Where the log of `outcome` is, or NULL if it has none. The caller frees it. */
char *cb_run_log_path(const CbRun *run, const CbOutcome *outcome);

/* Adds the inputs, named or opened, that both cases have under one name and with other content.
 * What only one has opened tells nothing, since the two may have tried other sets. */
void cb_run_case_add_differing(CbWords *names, const CbRunCase *a, const CbRunCase *b);

#endif
