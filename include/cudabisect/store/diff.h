/* What changed between two runs. */
#ifndef CUDABISECT_STORE_DIFF_H
#define CUDABISECT_STORE_DIFF_H

#include "cudabisect/store/stored_run.h"

typedef enum {
    CB_DIFF_BROKEN,   /* it fails, and did not */
    CB_DIFF_CHANGED,  /* it fails in another way */
    CB_DIFF_UNJUDGED, /* it was judged, and now could not be */
    CB_DIFF_FIXED,    /* it failed, and passes */
    CB_DIFF_ADDED,    /* it fails, and the old run has no such cell */
    CB_DIFF_KINDS
} CbDiffKind;

/* A cell whose result changed. */
typedef struct {
    const CbRunCase *c;         /* the new run's; the old run's if the new never got to the cell */
    CbCell cell;                /* of `c` */
    const CbOutcome *old, *new; /* NULL where that run has no such cell */
} CbDiffCell;

/* Cells of one case that changed in the same way, and the options that they share. If `flags` and
 * `without` are both empty, the baseline is among them. */
typedef struct {
    const CbDiffCell *example;
    CbWords *flags, *without; /* options added to the baseline, and dropped from it */
    gboolean is_rest;         /* the cells that fit no earlier group; they share no options */
    guint n_cells;
} CbDiffGroup;

/* A tool or GPU that differs between the runs. */
typedef struct {
    const char *key;       /* "nvcc", "host_compiler", "driver" or "gpus" */
    const char *old, *new; /* interned; NULL for none */
} CbDiffTool;

/* A number of a cell that changed: an exact one at all, a noisy one by more than noise explains. */
typedef struct {
    CbDiffCell where;
    const char *metric;
    double old, new;
} CbDiffNumber;

/* Borrows both runs. */
typedef struct {
    const CbRun *old, *new;
    GArray *changes[CB_DIFF_KINDS];   /* CbDiffCell, in the new run's order */
    GPtrArray *groups[CB_DIFF_KINDS]; /* CbDiffGroup */
    guint n_compared, n_added, n_removed;
    guint n_flaky;   /* cells whose verdicts differ no more than known flakiness explains */
    GArray *numbers; /* CbDiffNumber, in the new run's order */
    GArray *tools;   /* CbDiffTool */
    CbWords *inputs; /* paths of those that changed, came or went; sorted */
    gboolean matrix_changed;
    GPtrArray *earlier; /* CbRun: those before `old` that had to be read, newest first; or NULL */
} CbDiff;

/* Cells are matched by the name of their case and the meaning of their options. CB_ERROR_INPUT if
 * only one run is `build_only`. */
CbDiff *cb_diff_new(const CbRun *old, const CbRun *new, GError **error);

/* The same, but a cell that only `new` could judge is compared with the first run among `earlier`
 * that did. Those are the folders of runs before `old`, newest first, or NULL. */
CbDiff *cb_diff_new_with_earlier(const CbRun *old, const char *const *earlier, const CbRun *new,
                                 GError **error);
void cb_diff_free(CbDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbDiff, cb_diff_free)

#endif
