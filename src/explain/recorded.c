#include "recorded.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

/* Each process has its own copy of the recorded memory. */
enum { MAX_BYTES_SIDE_BY_SIDE = 256 << 20 };

/* Where the sides differ only in fused multiplications, a result is matched to a side by its drift.
 * It is like the passing side's if that is under this part of the failing side's drift, and like
 * the failing side's if the two drifts agree to within this part. */
#define NEARLY 0.001

struct CbRecorded {
    const CbLocation *location;
    CbCaseRunner *runner;
    GHashTable *replayed; /* CbReplayed, by the digest of an image and the words of its wrapper */
    GHashTable *meanings; /* CbResult, by ending */
    const char *endings[CB_N_SIDES];
    const char *rounded_pass; /* the first that differs from the passing side's only in rounding */
    CbReplay sides[CB_N_SIDES];
};

static void free_replayed(void *data)
{
    g_ptr_array_unref(((CbReplayed *)data)->output.runs);
    g_free(data);
}

void cb_recorded_free(CbRecorded *recorded)
{
    cb_runner_stop_replays(recorded->runner);
    g_hash_table_unref(recorded->replayed);
    g_hash_table_unref(recorded->meanings);
    g_free(recorded);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbRecorded, cb_recorded_free)

static CbReplayed *find_replayed(CbRecorded *recorded, GBytes *image, const char *const *wrapper)
{
    g_autofree char *words = wrapper ? g_strjoinv(" ", (char **)wrapper) : g_strdup("");
    g_autofree char *key =
        g_strdup_printf("%" G_GUINT64_FORMAT " %s", cb_hook_digest(image), words);
    CbReplayed *replayed = g_hash_table_lookup(recorded->replayed, key);
    if (!replayed) {
        replayed = g_new0(CbReplayed, 1);
        replayed->output.runs =
            g_ptr_array_new_with_free_func((GDestroyNotify)cb_process_result_free);
        g_hash_table_insert(recorded->replayed, g_steal_pointer(&key), replayed);
    }
    return replayed;
}

static CbReplayTrial make_trial(const CbRecorded *recorded, GBytes *image)
{
    const CbLocation *location = recorded->location;
    return (CbReplayTrial){ location->recording, location->sides->options[CB_FAILING],
                            .module = image };
}

/* Takes the trial's process. */
static void add_replay(CbReplayed *replayed, CbReplayTrial *trial, const char *ending)
{
    g_autoptr(CbProcessResult) process = g_steal_pointer(&trial->process);
    if (replayed->count++ > 0) {
        replayed->varies |= ending != replayed->ending;
        return;
    }
    replayed->ending = ending;
    replayed->drift = trial->result.difference.drift;
    if (process)
        g_ptr_array_add(replayed->output.runs, g_steal_pointer(&process));
}

static const char *ending_of(const CbReplayTrial *trial)
{
    const CbReplay *result = &trial->result;
    if (trial->reason || result->outcome == CB_REPLAY_UNUSABLE)
        return NULL;
    g_autofree char *text = g_strdup_printf("%s%" G_GUINT64_FORMAT, result->error, result->digest);
    return cb_intern(result->outcome == CB_REPLAY_HANGS ? CB_ENDING_HANGS : text);
}

/* Replays `image` once more, as `trial`, and returns all that has come of it. */
static CbReplayed *run_once(CbRecorded *recorded, GBytes *image, CbReplayTrial *trial,
                            GError **error)
{
    CbReplayed *replayed = find_replayed(recorded, image, NULL);
    *trial = make_trial(recorded, image);
    gboolean made = cb_runner_replay(recorded->runner, trial, 1, error);
    add_replay(replayed, trial, ending_of(trial));
    replayed->is_fatal |=
        trial->result.outcome == CB_REPLAY_FAULTS || trial->result.outcome == CB_REPLAY_HANGS;
    return made ? replayed : NULL;
}

const CbReplayed *cb_recorded_run(CbRecorded *recorded, GBytes *image, guint count, GError **error)
{
    const CbReplayed *replayed = find_replayed(recorded, image, NULL);
    while (replayed && replayed->count < count && !replayed->varies &&
           (replayed->ending || !replayed->count))
        replayed = run_once(recorded, image, &(CbReplayTrial){ 0 }, error);
    return replayed;
}

const CbResult *cb_recorded_meaning(const CbRecorded *recorded, const char *ending)
{
    return g_hash_table_lookup(recorded->meanings, ending);
}

/* A replay that is ended for a hang may only be slow, and the next such may not be. And where the
 * launch varies, code that fails in the program may have been lucky in its replay. */
void cb_recorded_learn(CbRecorded *recorded, const char *ending, CbResult result)
{
    if (g_str_equal(ending, CB_ENDING_HANGS) && !cb_failure_is(result.failure, CB_FAILURE_TIMEOUT))
        return;
    if (cb_location_launch_varies(recorded->location) && result.seen != CB_NOT_REPRODUCED)
        return;
    CbResult *meaning = CB_NEW(CbResult, result.seen, .failure = result.failure);
    g_hash_table_insert(recorded->meanings, (char *)ending, meaning);
}

/* A recording of the unfused pair has the result of neither side. Nor has one of a passing kernel
 * that reads what its last run left on the stack. */
static gboolean ends_as_recorded(const CbComparedLaunch *launch, CbSide side,
                                 const CbReplay *replay)
{
    static const CbReplayOutcome of_failing[] = {
        [CB_LAUNCH_ROUNDING] = CB_REPLAY_DIFFERS,   [CB_LAUNCH_DIFFERS] = CB_REPLAY_DIFFERS,
        [CB_LAUNCH_REFUSED] = CB_REPLAY_REFUSED,    [CB_LAUNCH_FAULTS] = CB_REPLAY_FAULTS,
        [CB_LAUNCH_DOES_NOT_END] = CB_REPLAY_HANGS,
    };
    if (side == CB_FAILING && launch->verdict == CB_LAUNCH_VARIES)
        return replay->outcome == CB_REPLAY_DIFFERS;
    if (launch->is_unfused || launch->verdict == CB_LAUNCH_BOTH_VARY)
        return replay->outcome <= CB_REPLAY_DIFFERS;
    return replay->outcome == (side == CB_PASSING ? CB_REPLAY_SAME : of_failing[launch->verdict]);
}

/* A failing kernel that differed from itself in the program, as one with a race does, has no single
 * ending. It must never leave the recorded result. It is replayed unfused if that result is, or
 * rounding would hide a replay in which it was lucky. */
static gboolean replay_side(CbRecorded *recorded, CbSide side, const char **why_not, GError **error)
{
    const CbLocation *location = recorded->location;
    const CbComparedLaunch *launch = &location->launch->launch;
    const CbFinding *finding = location->sides->finding;
    const CbImage *image = location->images->pdata[0];
    gboolean may_vary = side == CB_FAILING && cb_location_launch_varies(location);
    CbHookSide own = may_vary && launch->is_unfused ? CB_HOOK_UNFUSED_OWN : CB_HOOK_OWN;
    GBytes *bytes = image->bytes[side == CB_PASSING ? CB_HOOK_OTHER : own];
    CbResult meaning = side == CB_PASSING
                           ? (CbResult){ .seen = CB_NOT_REPRODUCED }
                           : (CbResult){ CB_REPRODUCED, .failure = finding->failure };
    guint count = finding->by_replays && finding->confirmed ? 1 : CB_ODDS_STREAK;
    for (guint i = 0; i < count && !*why_not; i++) {
        CbReplayTrial trial;
        const CbReplayed *replayed = run_once(recorded, bytes, &trial, error);
        if (!replayed)
            return FALSE;
        recorded->endings[side] = ending_of(&trial);
        recorded->sides[side] = trial.result;
        if (trial.reason)
            *why_not = trial.reason;
        else if (replayed->varies && !may_vary)
            *why_not = "the launch does not always end alike when it is replayed";
        else if (!ends_as_recorded(launch, side, &trial.result) ||
                 recorded->endings[side] == recorded->endings[!side])
            *why_not = "the launch does not end in a replay as it did in the program";
        else
            cb_recorded_learn(recorded, recorded->endings[side], meaning);
    }
    return TRUE;
}

static void learn_from(CbRecorded *recorded, const CbRecorded *earlier)
{
    const CbFinding *own = recorded->location->sides->finding;
    const CbFinding *other = earlier->location->sides->finding;
    if (own->passing != other->passing || own->failing != other->failing ||
        own->failure != other->failure ||
        !g_str_equal(recorded->location->recording, earlier->location->recording))
        return;
    CB_FOR_EACH_ENTRY (ending, meaning, earlier->meanings)
        cb_recorded_learn(recorded, ending, *(const CbResult *)meaning);
    recorded->rounded_pass = earlier->rounded_pass;
}

CbRecorded *cb_recorded_new(const CbLocation *location, const CbRecorded *earlier,
                            const char **why_not, GError **error)
{
    g_autoptr(CbRecorded) recorded =
        CB_NEW(CbRecorded, location, location->sides->bisect->runner, cb_table_new(free_replayed),
               .meanings = g_hash_table_new_full(NULL, NULL, NULL, g_free));
    for (CbSide side = 0; side < CB_N_SIDES && !*why_not; side++)
        if (!replay_side(recorded, side, why_not, error))
            return NULL;
    if (*why_not)
        g_hash_table_remove_all(recorded->meanings);
    else if (earlier)
        learn_from(recorded, earlier);
    return g_steal_pointer(&recorded);
}

/* ---- Endings that differ from a side's only in rounding */

/* Gives `ending`, which is that of the failing kernel unfused, its meaning from a whole run. */
static gboolean test_unfused(CbRecorded *recorded, const char *ending, GError **error)
{
    const CbLocation *location = recorded->location;
    g_autoptr(CbHookPlan) hook = cb_hook_plan_new(NULL);
    CB_FOR_EACH (const CbImage, image, location->images)
        cb_image_replace(image,
                         image->bytes[image_index == 0 ? CB_HOOK_UNFUSED_OWN : CB_HOOK_OTHER], NULL,
                         hook);
    CbAlteration alteration = { .hook = hook, .must_replace = TRUE };
    CbTrial trial = cb_location_trial(location, CB_BASE_FAILING, &alteration);
    CbResult result = { 0 };
    if (!cb_sides_try(location->sides, &trial, 1, CB_ONCE, &result.seen, error))
        return FALSE;
    result.failure = trial.outcome->failure;
    if (!cb_outcome_reason(trial.outcome))
        cb_recorded_learn(recorded, ending, result);
    return TRUE;
}

static void copy_meaning(CbRecorded *recorded, const char *from, CbReproduced only, const char *to)
{
    const CbResult *meaning = cb_recorded_meaning(recorded, from);
    if (meaning && meaning->seen == only)
        cb_recorded_learn(recorded, to, *meaning);
}

static void learn_rounded_pass(CbRecorded *recorded, const char *ending)
{
    if (!cb_recorded_meaning(recorded, recorded->rounded_pass))
        recorded->rounded_pass = ending;
    copy_meaning(recorded, recorded->rounded_pass, CB_NOT_REPRODUCED, ending);
}

/* Two kernels differ only in rounding if they end alike once both are unfused. The failing one must
 * then still fail; and of the endings that are like the passing side's, the first must pass. */
static gboolean learn_unfused(CbRecorded *recorded, const CbCompilation *made, const char *ending,
                              GError **error)
{
    const CbLocation *location = recorded->location;
    CbImage *image = location->images->pdata[0];
    g_autoptr(GBytes) bytes = NULL;
    if (!cb_image_read_unfused(location, image, made, &bytes, error))
        return FALSE;
    if (!bytes)
        return TRUE;
    const CbReplayed *unfused = cb_recorded_run(recorded, bytes, 1, error);
    const CbReplayed *failing =
        unfused ? cb_recorded_run(recorded, image->bytes[CB_HOOK_UNFUSED_OWN], 1, error) : NULL;
    const CbReplayed *passing =
        failing ? cb_recorded_run(recorded, image->bytes[CB_HOOK_UNFUSED_OTHER], 1, error) : NULL;
    if (!passing || !unfused->ending || passing->ending == failing->ending)
        return passing != NULL;

    if (unfused->ending == failing->ending) {
        if (!cb_recorded_meaning(recorded, failing->ending) &&
            !test_unfused(recorded, failing->ending, error))
            return FALSE;
        copy_meaning(recorded, failing->ending, CB_REPRODUCED, ending);
    } else if (unfused->ending == passing->ending) {
        learn_rounded_pass(recorded, ending);
    }
    return TRUE;
}

gboolean cb_recorded_learn_rounded(CbRecorded *recorded, const CbVariant *variant,
                                   const CbCompilation *made, const CbReplayed *replayed,
                                   GError **error)
{
    const CbComparedLaunch *launch = &recorded->location->launch->launch;
    if (launch->is_unfused && launch->verdict == CB_LAUNCH_DIFFERS)
        return learn_unfused(recorded, made, replayed->ending, error);
    if (launch->verdict != CB_LAUNCH_ROUNDING)
        return TRUE;
    /* It is not a number if both are infinite, which says nothing. */
    double part = replayed->drift / recorded->sides[CB_FAILING].difference.drift;
    if (part < NEARLY && replayed->drift <= CB_USUAL_DRIFT)
        learn_rounded_pass(recorded, replayed->ending);
    /* Until a result with far less drift has passed, the failing side's drift may be ordinary
     * rounding, which any result could equal. Edits are left out: one may cure the failure and
     * still leave the greatest drift, if that is in an array that does not matter. */
    const CbResult *rounded = cb_recorded_meaning(recorded, recorded->rounded_pass);
    if (fabs(part - 1) < NEARLY && !variant->files && rounded && rounded->seen == CB_NOT_REPRODUCED)
        copy_meaning(recorded, recorded->endings[CB_FAILING], CB_REPRODUCED, replayed->ending);
    return TRUE;
}

/* ---- Replays under a tool */

/* Under a tool the memory is elsewhere, so a result is only told from the passing side's. */
static const char *ending_under_tool(const CbRecorded *recorded, const CbProcessResult *process)
{
    if (!process || (!process->timed_out && process->exit_code != 0 && process->exit_code != 1))
        return NULL;
    if (process->timed_out)
        return cb_intern(CB_ENDING_HANGS);
    g_autofree char *digest = g_strdup_printf(CB_REPLAY_DIGEST, recorded->sides[CB_PASSING].digest);
    return recorded->endings[strstr(process->out->str, digest) ? CB_PASSING : CB_FAILING];
}

const CbReplayed *cb_recorded_watch(CbRecorded *recorded, GBytes *image, const CbAlteration *tools,
                                    guint n_tools, GError **error)
{
    const CbReplayed *first = find_replayed(recorded, image, tools->wrapper);
    if (first->count > 0)
        return first;
    GStatBuf file;
    if (g_stat(recorded->location->recording, &file) < 0 || file.st_size > MAX_BYTES_SIDE_BY_SIDE)
        n_tools = 1;
    g_autofree CbReplayTrial *trials = g_new(CbReplayTrial, n_tools);
    for (guint i = 0; i < n_tools; i++) {
        trials[i] = make_trial(recorded, image);
        trials[i].wrapper = tools[i].wrapper;
        trials[i].timeout_s = recorded->location->sides->c->timeout_s * tools[i].timeout_factor;
    }
    gboolean made = cb_runner_replay(recorded->runner, trials, n_tools, error);
    for (guint i = 0; i < n_tools; i++)
        add_replay(find_replayed(recorded, image, tools[i].wrapper), &trials[i],
                   ending_under_tool(recorded, trials[i].process));
    return made ? first : NULL;
}
