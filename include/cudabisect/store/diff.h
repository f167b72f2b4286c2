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

/* One cell that is news. */
typedef struct {
    const CbRunCase *c;         /* the new run's; the old run's if the new never got to the cell */
    CbCell cell;                /* of `c` */
    const CbOutcome *old, *new; /* NULL where that run has no such cell */
} CbDiffCell;

/* Cells of one case that changed in one way, and the fewest options that they have in common. With
 * no `flags` and no `without`, the baseline is among them. */
typedef struct {
    const CbDiffCell *example;
    GPtrArray *flags, *without; /* texts: options beyond the baseline's, and those that are gone */
    gboolean scattered;         /* these are the cells left over, which share nothing */
    guint n_cells;
} CbDiffGroup;

/* Something other than the flags that differs between the runs. */
typedef struct {
    const char *key; /* "nvcc", "host_compiler", "driver" or "gpus" */
    char *old, *new; /* NULL for none */
} CbDiffSetting;

/* Borrows both runs. */
typedef struct {
    const CbRun *old, *new;
    GArray *news[CB_DIFF_KINDS];      /* CbDiffCell, in the new run's order */
    GPtrArray *groups[CB_DIFF_KINDS]; /* CbDiffGroup */
    guint n_compared, n_added, n_removed;
    guint n_flaky; /* cells whose verdicts differ no more than known flakiness explains */
    GArray *settings_changed; /* CbDiffSetting */
    GPtrArray *sources;       /* interned paths of the inputs that changed, came or went; sorted */
    gboolean matrix_changed;
} CbDiff;

/* Cells are matched by the name of their case and the meaning of their options. CB_ERROR_INPUT if
 * only one run is `build_only`. */
CbDiff *cb_diff_new(const CbRun *old, const CbRun *new, GError **error);
void cb_diff_free(CbDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbDiff, cb_diff_free)

/* "broken", as in JSON. */
const char *cb_diff_kind_name(CbDiffKind kind);

#endif
