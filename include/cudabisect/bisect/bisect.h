/* A bisection: turns differences between the outcomes of one case into confirmed findings. */
#ifndef CUDABISECT_BISECT_BISECT_H
#define CUDABISECT_BISECT_BISECT_H

#include "cudabisect/matrix/space.h"
#include "cudabisect/run/executor.h"

typedef enum {
    CB_REPRODUCED,     /* the failure was seen */
    CB_NOT_REPRODUCED, /* it was not, in enough runs to rule out luck */
    CB_INCONCLUSIVE    /* it could not be judged, or failed in another way */
} CbReproduced;

typedef struct CbBisect CbBisect;

/* Tests `options` on one recorded launch, often enough to rule out luck. `flip` has been seen in
 * one run of each side, and is where such a launch is looked for. If that cannot be done, `seen` is
 * CB_INCONCLUSIVE. */
typedef gboolean (*CbReplayFunc)(CbBisect *bisect, const CbFinding *flip, const CbOptions *options,
                                 CbReproduced *seen, GError **error);

/* Borrows the first group of fields; owns the rest. */
struct CbBisect {
    CbCaseRunner *runner;
    const CbSpace *space;
    const CbCase *c;
    const CbExecutorSettings *execution;
    CbBuilder *builder;
    const CbOutcome *baseline_outcome; /* NULL until cb_bisect_start() */
    gboolean only_builds;              /* a pass means no more than that it builds */
    gboolean puts_aside; /* its search does not wait for slow sets unless it needs them */

    CbOptions *baseline; /* NULL until cb_bisect_start() */
    CbOptions *given;    /* the user's starting point, which is never blamed; or NULL */
    CbConclusion *conclusion;
    GHashTable *hangs;  /* the outcomes that failed even alone, with three times the limit */
    CbWords *announced; /* the findings that the user has been told of, as sentences */

    /* If this is not NULL, a search makes one run of each set, and then asks it to rule out luck.
     */
    CbReplayFunc replay;
    void *replay_data; /* that function's own, or NULL */
    GDestroyNotify free_replay_data;
    double comparing_budget_s; /* of launches; chosen once, since it is part of a trial's key */
};

CbBisect *cb_bisect_new(CbCaseRunner *runner, const CbSpace *space);
void cb_bisect_free(CbBisect *bisect);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbBisect, cb_bisect_free)

/* Makes `baseline` the set that findings are changes to, and drops those of any earlier one.
 * Returns its outcome, which this leaves as it was. A resumed `command` case is run once, to see
 * which compilers it uses. */
const CbOutcome *cb_bisect_start(CbBisect *bisect, const CbOptions *baseline, GError **error);

/* Runs the baseline, whose output is the one to compare with unless another's already is. If it is
 * invalid, that is CB_ERROR_INPUT. `no_image_fails` is as in CbTrial. */
gboolean cb_bisect_try_baseline(CbBisect *bisect, gboolean no_image_fails, GError **error);

/* Finds, confirms and adds to the conclusion the minimal changes behind each way in which these
 * outcomes (ids, as guint) differ from the baseline's. Earlier findings stay if they still hold. */
gboolean cb_bisect_examine(CbBisect *bisect, const GArray *outcomes, GError **error);

/* Turns a set of ids into a trial: fills in `options`, and `plan` or `alteration`, of `trial`.
 * Whatever it allocates for that it hands to cb_trial_data_add(). FALSE rules the set out. */
typedef struct CbTrialData CbTrialData;
typedef gboolean (*CbPrepareFunc)(CbTrialData *store, const GArray *set, CbTrial *trial,
                                  void *data);

/* Frees `thing` once the trials are done, and returns it. */
void *cb_trial_data_add(CbTrialData *store, void *thing, GDestroyNotify free_thing);

/* What an id stands for is up to `prepare`: an option, a file, a kernel. */
typedef struct {
    CbFlipKind kind;
    const CbFailure *failure;   /* NULL for any failure to build; then nothing is run */
    const CbFailure *tolerated; /* another failure that counts as clean, or NULL */
    guint n_ids;
    gboolean first;      /* stop at one cause */
    gboolean serial;     /* try only the sets that are needed, even if cores are idle */
    gboolean by_replays; /* replays rule out luck, so one run settles a set */
    CbPrepareFunc prepare;
    void *data;
} CbSearchSettings;

/* cb_search_causes(), with each set of ids built and run by the case runner. */
CbCauses *cb_bisect_search(CbBisect *bisect, const CbSearchSettings *settings, GError **error);

/* Runs the trials in parallel, each until it shows the failure of `finding` or is cleared of it. It
 * sets their `runs` and `until`. `seen` has a place for each trial. */
gboolean cb_bisect_test_all(CbBisect *bisect, const CbFinding *finding, CbTrial *trials,
                            guint n_trials, CbReproduced *seen, GError **error);

/* Confirms by runs each finding that rests on replays, once those have proved to be no guide. */
gboolean cb_bisect_distrust_replays(CbBisect *bisect, GError **error);

#endif
