/* A bisection: turns differences between the outcomes of one case into confirmed findings. */
#ifndef CUDABISECT_BISECT_BISECT_H
#define CUDABISECT_BISECT_BISECT_H

#include "cudabisect/matrix/space.h"
#include "cudabisect/nvcc/diagnosis.h"
#include "cudabisect/run/executor.h"
#include "cudabisect/toolchain/installed.h"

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
    gboolean puts_aside;    /* its search does not wait for slow sets unless it needs them */
    gboolean has_estimated; /* the user has been told what the whole will take */
    double estimate_s;      /* what that was, if it still lacks the compiles of device code; or 0 */
    gboolean explains;      /* one finding is to be explained, which matters more than others do */

    CbOptions *baseline; /* NULL until cb_bisect_start() */
    CbOptions *given;    /* the user's starting point, which is never blamed; or NULL */
    CbConclusion *conclusion;
    GHashTable *hangs;  /* the outcomes that failed even alone, with a longer limit */
    CbWords *announced; /* the findings that the user has been told of, as sentences */

    /* For each change of macros that was checked, a kernel that it leaves out, or NULL. Interned.
     */
    GHashTable *lost_kernels;

    /* From an earlier part of this run. */
    GPtrArray *resumed;            /* CbFinding: those that the search has not yet met again */
    gboolean resumes_confirmation; /* the next one may have been begun */

    /* If this is not NULL, a search makes one run of each set, and then asks it to rule out luck.
     */
    CbReplayFunc replay;
    void *replay_data; /* that function's own, or NULL */
    GDestroyNotify free_replay_data;
    GPtrArray *expected; /* CbOptions: sets that it is likely to be asked about */
};

CbBisect *cb_bisect_new(CbCaseRunner *runner, const CbSpace *space);
void cb_bisect_free(CbBisect *bisect);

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
    gboolean first;         /* stop at one cause */
    gboolean serial;        /* try only the sets that are needed, even if cores are idle */
    gboolean takes_one_run; /* of each set: luck is ruled out in another way */
    CbPrepareFunc prepare;
    void *data;
} CbSearchSettings;

/* cb_search_causes(), with each set of ids built and run by the case runner. */
CbCauses *cb_bisect_search(CbBisect *bisect, const CbSearchSettings *settings, GError **error);

/* Runs the trials in parallel, each until it shows the failure of `finding` or is cleared of it. It
 * sets their `runs` and `until`. `seen` has a place for each trial. */
gboolean cb_bisect_test_all(CbBisect *bisect, const CbFinding *finding, CbTrial *trials,
                            guint n_trials, CbReproduced *seen, GError **error);

/* The `may_put_aside` of a trial that is to show whether it fails as `finding` does. */
gboolean cb_bisect_may_put_aside(const CbBisect *bisect, const CbFinding *finding,
                                 const CbTrial *trial);

/* Confirms by runs each finding that rests on replays, once those have proved to be no guide. */
gboolean cb_bisect_distrust_replays(CbBisect *bisect, GError **error);

/* ---- announce.c: Tells the user of each finding as soon as it is confirmed, through g_message().
 */

/* "solver: confirmed: -Xptxas -O1 cures the failure (exit 1)". Each is said once. */
void cb_announce_finding(CbBisect *bisect, const CbFinding *finding);

/* Names those that were announced but are not in the conclusion: later runs may show that the
 * baseline is flaky, or that fewer options are enough. Call it when the case is done. */
void cb_announce_withdrawals(const CbBisect *bisect);

/* ---- build_error.c: What a failed build of the case's own has printed. */

/* The conclusion's note on the `excess` of CbSuggestions. */
#define CB_EXCESS_NOTE "Over a limit: %s."

/* The caller frees it. */
char *cb_build_error_log(const CbBisect *bisect, const CbOutcome *outcome);
CbSuggestions *cb_build_error_suggestions(const CbBisect *bisect, const CbOutcome *outcome);

/* ---- cost.c: What each cure costs, for those who will ship it. */

/* Fills in the `cost` of each cure, if the case has metrics or its runs are long enough to time. */
gboolean cb_cost_measure_cures(CbBisect *bisect, GError **error);

/* ---- spending.c: The builds and runs that a search takes, and the doubt that saves some. */

/* Notes what the runs that were spared, and the time limits that were learnt, cannot rule out. */
void cb_spending_note(CbBisect *bisect);

/* ---- unfinished.c: The conclusion of a search that has not ended. */

/* Stores the conclusion as it is now, in such a way that --resume goes on with the case. */
gboolean cb_unfinished_store(CbBisect *bisect, GError **error);

/* The same for a search that was stopped, with notes on what is known and what is left. */
gboolean cb_unfinished_conclude(CbBisect *bisect, GError **error);

/* Takes the findings out of such a conclusion, so that they need not be confirmed again. */
void cb_unfinished_resume(CbBisect *bisect, CbConclusion *earlier);

/* ---- files.c: Narrows a finding to the source files that need it. */

/* Sets `files` and `workaround` of `finding`, by building some files on its passing side and the
 * rest on its failing side. Where that cannot be done, leaves them and sets `why_not` to a sentence
 * that the caller frees. A case of one file costs no build. */
gboolean cb_files_narrow(CbBisect *bisect, CbFinding *finding, char **why_not, GError **error);

/* The same, where the failure is known to go with the kernels of the `guilty` files (char *). */
gboolean cb_files_blame(CbBisect *bisect, CbFinding *finding, GPtrArray *guilty, GError **error);

/* ---- removals.c: Tells the user of an option without=FLAG that removed nothing, as when the flag
 * is mistyped. */

/* Call it once the case's builds are done. `given` is every option that the user gave the case. */
void cb_removals_note_unused(CbBisect *bisect, const CbOptions *given);

/* ---- The ways to bisect: each chooses the sets to try, and has their outcomes
 * examined. */

/* Sets the baseline and stores the cells, untried: those of `rows` at `positions` (guint), or all
 * if that is NULL. Returns the ids of their outcomes, as guint. */
GArray *cb_sweep_plan(CbBisect *bisect, const CbRows *rows, const GArray *positions,
                      GError **error);

/* Tries the baseline and every planned cell that has no verdict yet. */
gboolean cb_sweep(CbBisect *bisect, const GArray *planned, GError **error);

/* Searches the axes of the matrix, or the catalogue if it has none: each value alone, then
 * each pair of values that do nothing alone. The catalogue's pairs are tried only if need be. */
gboolean cb_bisect_axes(CbBisect *bisect, GError **error);

/* Searches between two ends, each of which is layered on the matrix's baseline. With a `bad` end,
 * for triggers from the `good` one; with only a `good` one, for cures within it. */
gboolean cb_bisect_ends(CbBisect *bisect, const CbOptions *good, const CbOptions *bad,
                        GError **error);

/* Searches the options of a failing command for triggers; if it fails without them too, the
 * catalogue for cures. */
gboolean cb_bisect_command(CbBisect *bisect, const CbOptions *command, GError **error);

typedef struct {
    gboolean targets;            /* every GPU target, in place of the levels */
    const char *const *toolkits; /* these versions too (see cb_versions_parse()); or NULL */
} CbLadderSettings;

/* Measures every ptxas level and every cicc level, or what `settings` ask for. */
gboolean cb_ladder_measure(CbBisect *bisect, const CbLadderSettings *settings, GError **error);

/* ---- series.c: Ladders over a series, the oldest first: of toolkits, of versions of ptxas, or of
 * GPU targets.
 *
 * No order of verdicts is assumed: a series may pass, fail and pass again. So every rung is tried,
 * and the answer is a list of spans, each of neighbouring rungs that ended alike. */

/* Whether another version of `tool` would reach the case: a command may never start it. */
gboolean cb_series_can_swap(const CbBisect *bisect, CbTool tool);

/* Each returns a ladder whose rungs are `base` with one change, not yet tried. The first has a rung
 * for each version of `tool` that is here and that `terms` (see cb_versions_parse()) stand for;
 * the second for each target that the toolkit lists. */
CbLadder *cb_series_of_versions(CbBisect *bisect, const CbOptions *base, CbTool tool,
                                const char *const *terms, GError **error);
CbLadder *cb_series_of_targets(CbBisect *bisect, const CbOptions *base, GError **error);

typedef struct {
    const CbRung *first, *last;
    const CbFailure *failure; /* NULL if they pass */
} CbSpan;

/* The spans (CbSpan) of the rungs that could be judged. */
GArray *cb_series_spans(const CbBisect *bisect, const CbLadder *ladder);

/* A new summary: "passes up to 12.4.131; fails from 12.6.85 to 13.2.51, the newest tried". */
char *cb_series_summarise(const CbBisect *bisect, const CbLadder *ladder);

#endif
