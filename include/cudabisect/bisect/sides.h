/* The two sides of a failure: the options with which a case passes, and those with which it fails.
 */
#ifndef CUDABISECT_BISECT_SIDES_H
#define CUDABISECT_BISECT_SIDES_H

#include "cudabisect/bisect/bisect.h"

typedef enum { CB_PASSING, CB_FAILING, CB_N_SIDES } CbSide;

typedef struct {
    CbBisect *bisect; /* builds and runs the case */
    const CbCase *c;
    CbFinding *finding; /* where no flag matters, one that stands for the baseline's failure */
    const CbOutcome *failure;              /* of the failing side */
    CbOptions *options[CB_N_SIDES];        /* where no flag matters, the passing side's is NULL */
    const CbToolkit *toolkits[CB_N_SIDES]; /* likewise; and NULL for a script with no nvcc */
    char *folder;                          /* for files that are removed with the sides */
} CbSides;

/* Borrows `bisect` and `finding`, which has a passing side only if it `flips`. */
CbSides *cb_sides_new(CbBisect *bisect, CbFinding *finding, gboolean flips, GError **error);
void cb_sides_free(CbSides *sides);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSides, cb_sides_free)

/* "passing" or "failing". */
const char *cb_side_name(CbSide side);

/* Runs each of `trials` until it shows the failure or is cleared of it. */
gboolean cb_sides_test(const CbSides *sides, CbTrial *trials, guint n_trials, CbReproduced *seen,
                       GError **error);

#endif
