/* What the files of this folder share: reading outcomes, trying sets, and confirming findings. */
#ifndef CUDABISECT_BISECT_INTERNAL_H
#define CUDABISECT_BISECT_INTERNAL_H

#include "cudabisect/bisect/bisect.h"
#include "cudabisect/search/set.h"

/* A change of verdict, apart from what causes it: a failure that is brought on or cured. */
typedef struct {
    CbFlipKind kind;
    const CbFailure *failure, *tolerated; /* as in CbSearchSettings */
    gboolean by_replays;                  /* likewise */
} CbFlip;

/* Where the case fails in various ways, all failures of a run are taken for one: a set that showed
 * another this time may show `failure` the next, and must not pass for innocent. */
CbFlip cb_flip_of(const CbBisect *bisect, CbFlipKind kind, const CbFailure *failure,
                  const CbFailure *tolerated);

/* What the runs of `outcome` say about `flip`. In the second, those of a set that is spared more
 * count for as many as would settle it. */
CbTally cb_flip_count(const CbBisect *bisect, const CbFlip *flip, const CbOutcome *outcome);
CbTally cb_flip_tally(const CbBisect *bisect, const CbFlip *flip, const CbOutcome *outcome);

/* Whether one try settles it, as it does for a failure to build; and for a broken limit, since
 * that try takes as many samples as it needs. */
gboolean cb_flip_is_certain(const CbFlip *flip);

/* The same, or replays rule out luck. */
gboolean cb_flip_takes_one_run(const CbFlip *flip);

/* Whether replays may rule out luck. */
gboolean cb_flip_may_replay(const CbBisect *bisect, const CbFlip *flip);

/* Runs `a` and `b` until the rates of their failure differ, or no longer look far apart, or have
 * had many runs. Sets `differ` in the first case. */
gboolean cb_flip_compare_rates(CbBisect *bisect, const CbFlip *flip, CbTrial *a, CbTrial *b,
                               gboolean *differ, GError **error);

/* Runs `trial` until the rate of its failure is known. */
gboolean cb_flip_measure(CbBisect *bisect, const CbFlip *flip, CbTrial *trial, GError **error);

/* For a trial whose outcome is to be none of the case's own. */
extern const CbAlteration cb_trial_apart;

/* The outcome of `options`, once they have been run `runs` times; 0 looks it up. */
const CbOutcome *cb_bisect_try(CbBisect *bisect, const CbOptions *options, guint runs,
                               GError **error);

/* An empty array of CbOptions, which it owns. */
GPtrArray *cb_bisect_new_sets(void);

/* The changes from the baseline to the set of outcome `id`. */
CbChanges *cb_bisect_changes_to(const CbBisect *bisect, guint id);

/* Runs each of `sets` (CbOptions) as often as the case asks, and appends the ids of the outcomes to
 * `ids`. */
gboolean cb_bisect_try_all(CbBisect *bisect, const GPtrArray *sets, GArray *ids, GError **error);

/* Gives a set that the user called bad many runs in which to fail. */
const CbOutcome *cb_bisect_repeat_until_failure(CbBisect *bisect, const CbOptions *options,
                                                GError **error);

guint cb_bisect_count_failed(const CbBisect *bisect, const GArray *ids);

/* Whether there is a cure for a baseline that fails, or a trigger for one that does not. */
gboolean cb_bisect_is_answered(const CbBisect *bisect);

/* If none of `ids` has failed, repeats the baseline until it does, since the user has seen a
 * failure. */
gboolean cb_bisect_rule_out_luck(CbBisect *bisect, const GArray *ids, GError **error);

/* If none of `ids` has failed, gives each more runs, as many as cost little, and notes how many. */
gboolean cb_bisect_repeat_passes(CbBisect *bisect, const GArray *ids, GError **error);

/* cb_bisect_search() over `changes`, which never enters an excluded combination. */
CbCauses *cb_bisect_search_changes(CbBisect *bisect, const CbFlip *flip, const CbChanges *changes,
                                   GError **error);

/* Fails with CB_ERROR_INPUT: `what`, which has `options`, is invalid for `reason`. */
gboolean cb_bisect_refuse(const CbBisect *bisect, const char *what, const CbOptions *options,
                          const char *reason, GError **error);

/* The options as one line, for a sentence. The caller frees it. */
char *cb_bisect_describe(const CbOptions *options);

/* Whether `options` differ from the baseline in nvcc's arguments, and not just in the environment
 * or the compiler. */
gboolean cb_bisect_changes_flags(const CbBisect *bisect, const CbOptions *options);

/* A minimal change that has been seen to flip, but is not confirmed. */
typedef struct {
    CbFlip flip;
    CbOptions *options; /* the baseline with the change made */
    CbChanges *changes; /* from the baseline to `options` */
} CbCandidate;

/* Sets `real` unless a timeout of `options` turns out to be mere slowness, which it notes. */
gboolean cb_confirm_hang(CbBisect *bisect, const CbFlip *flip, const CbOptions *options,
                         gboolean *real, GError **error);

/* Builds and runs both sides of each candidate (CbCandidate) again, and adds those that hold up to
 * the findings. */
gboolean cb_confirm_candidates(CbBisect *bisect, const GPtrArray *candidates, GError **error);

/* Sets `is_steady` if replays rule out that `changed` shows `flip` by luck. */
gboolean cb_confirm_by_replays(CbBisect *bisect, const CbFlip *flip, const CbOptions *changed,
                               gboolean *is_steady, GError **error);

/* Starts the builds that the control and the confirmation of `changed` will need. */
void cb_confirm_build_early(CbBisect *bisect, const CbOptions *changed);

/* Whether the passing side of `finding`, which was confirmed as `flip`, has had the runs that it
 * would be given now. Sets that were tried since may have shown that the failure can be rare. */
gboolean cb_confirm_still_holds(const CbBisect *bisect, const CbFlip *flip,
                                const CbFinding *finding);

/* Fills in what `finding` adds to the baseline and what it drops, which `changes` do. */
void cb_confirm_name_options(const CbBisect *bisect, const CbChanges *changes, CbFinding *finding);

/* The control: tries the baseline with an option that can change nothing, where `changed` has been
 * seen to show `flip`. If that flips too, the conclusion says that the test is at fault, and has no
 * findings. Sets `stands` if the flip of `changed` may be reported. */
gboolean cb_control_check(CbBisect *bisect, const CbFlip *flip, const CbOptions *changed,
                          gboolean *stands, GError **error);

/* The options with which that control is tried, as a new list. */
CbOptions *cb_control_options(const CbBisect *bisect, const CbOptions *changed);

/* Lets the search put aside sets that run long, unless their time is what the case measures. */
void cb_put_aside_allow(CbBisect *bisect);

/* Tries again the sets that were put aside: those that would now be given longer, or else one on
 * which the answer depends, with the full time limit. Appends to `ids` those that have ended. */
gboolean cb_put_aside_revisit(CbBisect *bisect, GArray *ids, GError **error);

/* Makes the first run of a case, which is that of `trial`, unless the user has set its time limit.
 * If it is long, another set may show in seconds that it need not be, and so spare a long wait for
 * a hang. */
gboolean cb_put_aside_first_run(CbBisect *bisect, CbTrial trial, GError **error);

/* Says, once, what the first build and run have taken, and what a search of about `n_sets` will.
 * With partial builds, the first call after a compile of device code adds the time of those. */
void cb_spending_estimate(CbBisect *bisect, const CbOutcome *first, guint n_sets);

/* How many runs a set that ought to fail gets in which to do so, however dear they are. */
guint cb_spending_runs_to_fail(const CbBisect *bisect, const CbOutcome *outcome);

/* Whether to leave `n_sets` untried, now that there is an answer without them. It notes that. */
gboolean cb_spending_leaves_out(CbBisect *bisect, guint n_sets);

/* Whether the budget is too small for both the parts of the finding's options and its explanation.
 * If so, a note says that the parts were not tried. */
gboolean cb_spending_leaves_out_parts(CbBisect *bisect, const CbFinding *finding);

/* Makes the runs of a failing baseline that every answer needs, unless replays may spare them. */
gboolean cb_rates_repeat_baseline(CbBisect *bisect, GError **error);

/* Where the baseline fails when it is run, makes enough runs of it to see whether it always does,
 * and looks among `ids` for changes that make that failure much more frequent or much rarer. The
 * first are added to the findings, and the second to the notes. */
gboolean cb_rates_examine(CbBisect *bisect, const GArray *ids, GError **error);

/* Where nothing was found, leaves the case unjudged if the options cannot have reached its test.
 * Otherwise notes what was not tried: `untried`, which is a sentence or NULL. */
gboolean cb_negative_check(CbBisect *bisect, const char *untried, GError **error);

/* Notes what a passing baseline prints or writes that would tell it from the other sets. */
gboolean cb_unjudged_output_note(CbBisect *bisect, GError **error);

/* Makes suspects of the changes in `ids`, or of all if that is NULL. */
void cb_bisect_add_suspects(CbBisect *bisect, const CbChanges *changes, const GArray *ids);

/* ---- build_error.c: Errors of a compile or a link. */

/* Whether `outcome` is such an error, and so no crash and no timeout. */
gboolean cb_build_error_stops(const CbOutcome *outcome);

/* Whether it is such an error, and its words say what is wrong. */
gboolean cb_build_error_is_known(const CbBisect *bisect, const CbOutcome *outcome);

/* Whether the build of `other` has printed the error of `failed`. Both are the case's own. */
gboolean cb_build_error_recurs(const CbBisect *bisect, const CbOutcome *failed,
                               const CbOutcome *other);

/* Where the baseline does not compile or link, makes a few builds that hold between them every
 * value of `space`. If all stop at the baseline's error, sets `unaffected` and notes it. */
gboolean cb_build_error_check(CbBisect *bisect, const CbSpace *space, gboolean *unaffected,
                              GError **error);

/* ---- build_cure.c: The search for a cure of such an error. */

/* The set that has got furthest in building. */
typedef struct {
    CbBisect *bisect;
    CbOptions *options;
    const CbOutcome *outcome;
    CbSuggestions *suggestions; /* of that outcome */
    gboolean has_put_back;      /* dropping all of the user's flags at once did not lead to it */
} CbAttempt;

/* Makes `options`, which gave `outcome`, that set. */
void cb_attempt_move(CbAttempt *attempt, const CbOptions *options, const CbOutcome *outcome);

/* Whether `outcome` has got past the attempt's error: it has built, or compiled and not linked. */
gboolean cb_attempt_is_passed(const CbAttempt *attempt, const CbOutcome *outcome);

/* Tries `options`, and moves to them if they build and may count as a cure. */
const CbOutcome *cb_attempt_try(CbAttempt *attempt, const CbOptions *options, GError **error);

/* The same for its own options with `more` on top. If those can reach no compiler of the case, or
 * change nothing, the outcome is the attempt's own. */
const CbOutcome *cb_attempt_add(CbAttempt *attempt, const CbOptions *more, GError **error);

/* Where the baseline has such an error, tries what is likeliest to cure it, up to the first cure.
 * Sets `done` if there is no need to go on to the catalogue. */
gboolean cb_build_cure_search(CbBisect *bisect, gboolean *done, GError **error);

/* ---- build_flags.c: Steps of that search which drop flags of the user's command or project. */

/* Drops those that the diagnostics point at; all that are not needed; and each by itself. */
gboolean cb_build_flags_drop_suspects(CbAttempt *attempt, GError **error);
gboolean cb_build_flags_drop_all(CbAttempt *attempt, GError **error);
gboolean cb_build_flags_drop_each(CbAttempt *attempt, GError **error);

/* ---- build_targets.c: The step of that search which tries other GPU targets. */

/* Builds each target alone, and then others. The conclusion gets a table of them. */
gboolean cb_build_targets_search(CbAttempt *attempt, GError **error);

/* The targets (CbTarget) that the build of `options` was asked for, by them or by the project. */
GArray *cb_build_targets_of(const CbBisect *bisect, const CbOptions *options);

/* ---- cure_check.c: A set that builds is no cure if it has put the error off, or left code out. */

/* Why `options` cannot cure the baseline's failure to build, as a clause; or NULL. */
const char *cb_cure_objection(const CbBisect *bisect, const CbOptions *options);

/* Whether the case only links objects, so that its targets choose which of their code is linked. */
gboolean cb_cure_only_links(const CbBisect *bisect);

/* Where `options` differ in a macro from a baseline that does not build, builds both once more.
 * Sets `lost` to a kernel that only the baseline has, interned, or to NULL. */
gboolean cb_cure_find_lost_kernel(CbBisect *bisect, const CbOptions *options, const char **lost,
                                  GError **error);

/* Sets `keeps` unless `options` build only by leaving out a kernel. That is then an objection to
 * all sets with the same macros. */
gboolean cb_cure_check_kernels(CbBisect *bisect, const CbOptions *options, gboolean *keeps,
                               GError **error);

/* Notes the limits that builds exceed, the sets that built and are no cure, and what each cure
 * gives up or leaves to do. */
void cb_cure_note_findings(CbBisect *bisect);

/* ---- The catalogue */

/* A matrix whose flags are the baseline, and whose axes hold those options of the catalogue that
 * the case and its nvcc accept, and any that nvcc's warnings suggest. */
CbMatrix *cb_catalogue_matrix(CbBisect *bisect, GError **error);

/* Tries the catalogue, as far as this nvcc accepts it, once the baseline is set; examines that
 * together with the outcomes already in `ids`. */
gboolean cb_bisect_catalogue(CbBisect *bisect, GArray *ids, GError **error);

/* ---- other_flips.c: What `explain` still tries of the catalogue, once it has a flip. */

/* Sets `expected` of `bisect` to the sets of `space` that would be replayed. */
void cb_other_flips_expect(CbBisect *bisect, const CbSpace *space);

/* Whether there is a flip to explain, so that the whole catalogue is not needed. */
gboolean cb_other_flips_suffice(const CbBisect *bisect);

/* Tries those sets of `space` that may tell more, and examines them with the outcomes in `ids`. */
gboolean cb_other_flips_try(CbBisect *bisect, const CbSpace *space, GArray *ids, GError **error);

/* ---- project.c: What the searches do for a project: its own flags, its host compiler and its
 * build types. For a case whose compiler calls are not recorded, each of these does nothing. */

/* Tries the baseline without each of the project's own flags that it builds without, and appends
 * the ids of the outcomes to `ids`. */
gboolean cb_project_try_removals(CbBisect *bisect, GArray *ids, GError **error);

/* Where examining `ids` has found nothing, goes on to the removals, if the baseline fails; and then
 * to the same changes in the files of the host compiler, if they did not reach those, or in a
 * command's prebuilt modules. */
gboolean cb_project_search_further(CbBisect *bisect, const GArray *ids, GError **error);

/* Adds to each of `sets` (CbOptions) the removal of every flag of the project's that one of them
 * cannot work beside. */
void cb_project_remove_obstacles(CbBisect *bisect, const GPtrArray *sets);

/* Builds a set again that was judged before --resume, since only a build shows the project's own
 * flags. */
gboolean cb_project_recall_flags(CbBisect *bisect, const CbOptions *options, GError **error);

/* Whether the builds of the two gave every file the same flags. */
gboolean cb_project_compiles_alike(const CbBisect *bisect, const CbOptions *a, const CbOptions *b);

/* Where the ends differ in a build type or a variable, the project turns that into flags. This
 * replaces `good` by a set that passes, has the build type and variables of `bad`, and differs from
 * it by those flags, so that a search can name them. If there is no such set, `good` stays. */
gboolean cb_project_restate_good_end(CbBisect *bisect, CbOptions **good, const CbOptions *bad,
                                     GError **error);

/* ---- partial_builds.c: What the searches do where builds are partial. */

/* Whether builds with `options` are. */
gboolean cb_bisect_is_partial(const CbBisect *bisect, const CbOptions *options);

/* Tells the builder of the sets that `explain` will need, whichever kernel is guilty. */
void cb_bisect_expect_ends(const CbBisect *bisect, const CbOptions *good, const CbOptions *bad);

/* Runs the bad end, and has its guilty kernels looked for, before the good end is run. If they are
 * found, the good end is then the bad one with only those replaced. */
gboolean cb_bisect_try_bad_end_first(CbBisect *bisect, const CbOptions *good, const CbOptions *bad,
                                     GError **error);

/* For a search with no hint, whose baseline fails: tries -G in that way, or -Xcicc -O0 if -G
 * fails in a way of its own. If that cures it, adds the outcomes to `ids`, which is empty. */
gboolean cb_bisect_device_cures(CbBisect *bisect, GArray *ids, GError **error);

/* Where nothing was found, says what the options did not reach. */
void cb_bisect_note_reach(CbBisect *bisect);

/* ---- project_notes.c: Tells the user how the findings of a project bear on its build. */

/* Notes where the build files set each flag that a finding removes on one side, and whether a
 * finding needs its options to reach the host compiler. */
void cb_project_note_findings(CbBisect *bisect);

#endif
