/* Runs a launch with both sides' kernels on the same memory, and judges how their results differ.
 * The own kernel always runs last, so the program goes on with its own result.
 *
 * A kernel may end the context or never end. So before each runs, the report is made to say what
 * that would mean, and this is taken back afterwards. */
#include "hook.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* REPEATS more runs of each side tell a steady difference from one that comes and goes. Launches
 * that may well be innocent are recorded only until they add up to MAX_SPARE_BYTES. */
enum { REPEATS = 3, MAX_SPARE_BYTES = 32 << 20 };

typedef struct {
    CbLaunch *launch;
    CbHookEntry *entry;
    CbSnapshot snapshot;
    CbComparedLaunch result;
    CbRecording *recording;
    double normal_s;
    int error;        /* the first; nothing is run after it */
    bool own_failed;  /* the error is the own kernel's */
    bool is_restored; /* the memory is as in the snapshot */
} Comparison;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Open MPI sets the first variable, and MPICH the second; Slurm sets either. */
static uint32_t rank_from_1(void)
{
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    return rank ? (uint32_t)strtoul(rank, NULL, 10) + 1 : 0;
}

static CbLaunchShape shape_of(const CbLaunchConfig *config)
{
    CbLaunchShape shape = { 0 };
    memcpy(&shape, config, offsetof(CbLaunchShape, cluster));
    for (uint32_t i = 0; i < config->n_attributes; i++) {
        if (config->attributes[i].id == CB_CU_COOPERATIVE)
            shape.is_cooperative = config->attributes[i].value[0];
        if (config->attributes[i].id == CB_CU_CLUSTER)
            memcpy(shape.cluster, config->attributes[i].value, sizeof shape.cluster);
    }
    return shape;
}

static void restore(Comparison *c)
{
    if (!c->is_restored && !c->error)
        c->error = cb_snapshot_check(&c->snapshot, true, &(uint64_t){ 0 });
    c->is_restored = true;
}

/* Runs a side on the memory of the snapshot, and returns a digest of its result. That stays in the
 * memory if it is to be `kept`. */
static uint64_t run(Comparison *c, CbHookSide side, bool is_kept)
{
    restore(c);
    if (c->error)
        return 0;
    CbComparedLaunch reported = c->entry->launch;
    CbObstacle obstacle = c->entry->obstacle;
    if (side == CB_HOOK_OWN) {
        c->entry->launch = c->result;
        c->entry->launch.verdict = CB_LAUNCH_DOES_NOT_END;
    } else {
        c->entry->obstacle = CB_OBSTACLE_OTHER_FAILS;
    }
    double start_s = now_s();
    c->error = cb_side_run(c->launch, side);
    double took_s = now_s() - start_s;
    c->normal_s = took_s > c->normal_s ? took_s : c->normal_s;
    c->own_failed = c->error && side == CB_HOOK_OWN;
    c->entry->launch = reported;
    if (c->error)
        return 0;
    c->entry->obstacle = obstacle;
    uint64_t digest;
    c->error = cb_snapshot_check(&c->snapshot, !is_kept, &digest);
    c->is_restored = !is_kept;
    return digest;
}

static void close_recording(Comparison *c)
{
    if (c->recording)
        munmap(c->recording, c->recording->size);
    c->recording = NULL;
}

/* Adds the snapshot's size to `used`, unless that would then pass `limit`. */
static bool afford(const Comparison *c, uint64_t *used, uint64_t limit)
{
    uint64_t size = c->launch->kernel->only_launch ? 0 : c->snapshot.size;
    if (*used + size > limit)
        return false;
    *used += size;
    return true;
}

static bool afford_spare(const Comparison *c)
{
    static uint64_t used;
    return afford(c, &used, MAX_SPARE_BYTES);
}

static bool afford_suspect(const Comparison *c)
{
    static uint64_t used;
    return afford(c, &used, cb_limits()->max_bytes);
}

/* The memory must hold the passing side's result. */
static void record(Comparison *c)
{
    close_recording(c);
    cb_recorder_remove(&c->result);
    if (!c->error)
        c->recording =
            cb_recorder_write(&c->snapshot, c->launch->kernel->name, c->normal_s, &c->result);
}

static void describe_difference(Comparison *c)
{
    CbReplay replay;
    if (c->recording && !c->error && c->result.difference.bytes == 0 &&
        !cb_recording_compare(c->recording, NULL, cb_cu.MemcpyDtoH_v2, &replay))
        c->result.difference = replay.difference;
}

/* For a pair of sides whose results, `own` and `other`, differ. */
static CbLaunchVerdict repeat(Comparison *c, uint64_t own, uint64_t other)
{
    CbHookSide own_side = c->result.is_unfused ? CB_HOOK_UNFUSED_OWN : CB_HOOK_OWN;
    CbHookSide other_side = c->result.is_unfused ? CB_HOOK_UNFUSED_OTHER : CB_HOOK_OTHER;
    bool own_varies = false, other_varies = false;
    for (int i = 0; i < REPEATS; i++)
        other_varies |= run(c, other_side, i == REPEATS - 1) != other;
    bool is_alone = c->launch->functions[other_side] == c->launch->functions[own_side];
    if (other_varies && !is_alone ? afford_spare(c) : afford_suspect(c))
        record(c);
    for (int i = 0; i < REPEATS; i++) {
        own_varies |= run(c, own_side, true) != own;
        describe_difference(c);
    }
    if (other_varies && !is_alone)
        return CB_LAUNCH_BOTH_VARY;
    return own_varies || is_alone ? CB_LAUNCH_VARIES : CB_LAUNCH_DIFFERS;
}

static bool has_unfused_pair(CbLaunch *launch)
{
    return cb_module_has_side(launch->kernel->module, CB_HOOK_UNFUSED_OTHER) &&
           !cb_side_prepare(launch, CB_HOOK_UNFUSED_OWN) &&
           !cb_side_prepare(launch, CB_HOOK_UNFUSED_OTHER);
}

static bool is_early(const CbLaunch *launch)
{
    return (launch->number & (launch->number - 1)) == 0;
}

/* Most kernels round in different ways on the two sides. The one whose results drift furthest apart
 * is the likeliest to matter, and the launch where they do is the one to replay. A new recording of
 * a kernel replaces its last, so only the first counts against the limit on bytes. */
static void measure_rounding(Comparison *c)
{
    static double spent_s;
    static uint64_t used;
    const CbHookLimits *limits = cb_limits();
    if (c->recording || !is_early(c->launch) || !limits->measures_drift ||
        spent_s > limits->budget_s / 2 ||
        (!*c->entry->launch.recording && !afford(c, &used, limits->max_bytes)))
        return;
    double start_s = now_s();
    run(c, CB_HOOK_OTHER, true);
    record(c);
    run(c, CB_HOOK_OWN, true);
    describe_difference(c);
    spent_s += now_s() - start_s;
}

static CbLaunchVerdict judge(Comparison *c)
{
    /* After a fault the memory cannot be read, so this is the only chance to record one. */
    bool records_ahead =
        (c->launch->number == 1 || c->launch->kernel->only_launch) && afford_spare(c);
    uint64_t other = run(c, CB_HOOK_OTHER, records_ahead);
    if (records_ahead)
        record(c);
    uint64_t own = run(c, CB_HOOK_OWN, true);
    if (own == other || c->error)
        return CB_LAUNCH_SAME;
    describe_difference(c);
    if (!has_unfused_pair(c->launch))
        return repeat(c, own, other);

    other = run(c, CB_HOOK_UNFUSED_OTHER, false);
    own = run(c, CB_HOOK_UNFUSED_OWN, false);
    CbLaunchVerdict verdict = CB_LAUNCH_ROUNDING;
    if (own != other) {
        close_recording(c);
        cb_recorder_remove(&c->result);
        c->result.difference = (CbDifference){ 0 };
        c->result.is_unfused = true;
        verdict = repeat(c, own, other);
    } else {
        measure_rounding(c);
    }
    run(c, CB_HOOK_OWN, true);
    return verdict;
}

static bool is_worse(const CbComparedLaunch *launch, const CbComparedLaunch *other)
{
    if (launch->verdict == CB_LAUNCH_ROUNDING && other->verdict == CB_LAUNCH_ROUNDING)
        return cb_launch_weight(launch) > cb_launch_weight(other);
    return launch->verdict > other->verdict;
}

/* Returns whether the launch has been made for the program. */
static bool compare(Comparison *c, int *error)
{
    CbLaunch *launch = c->launch;
    c->result = (CbComparedLaunch){ .number = launch->number,
                                    .time_s = now_s(),
                                    .rank_from_1 = rank_from_1(),
                                    .shape = shape_of(&launch->config) };
    c->is_restored = true;
    cb_last_launched = c->entry;
    c->result.verdict = judge(c);
    close_recording(c);

    bool faulted = cb_driver_is_fault(cb_note_fault(c->error));
    if (c->own_failed) {
        c->result.verdict = faulted ? CB_LAUNCH_FAULTS : CB_LAUNCH_REFUSED;
    } else if (c->error) {
        c->result.verdict = CB_LAUNCH_SAME;
        c->entry->obstacle = CB_OBSTACLE_OTHER_FAILS;
    }
    bool is_judged = c->own_failed || !c->error;
    c->entry->compared += is_judged;
    if (is_judged && (is_worse(&c->result, &c->entry->launch) || launch->kernel->only_launch)) {
        cb_recorder_remove(&c->entry->launch);
        c->entry->launch = c->result;
    } else {
        cb_recorder_remove(&c->result);
    }
    /* The program learns of a fault when it next waits. */
    *error = faulted ? 0 : c->error;
    return is_judged || faulted;
}

static bool is_chosen(const CbLaunch *launch)
{
    const CbKernel *kernel = launch->kernel;
    if (cb_limits()->only_rank && cb_limits()->only_rank != rank_from_1())
        return false;
    if (kernel->only_launch)
        return launch->number == kernel->only_launch;
    return kernel->entry->launch.verdict <= CB_LAUNCH_ROUNDING &&
           kernel->entry->obstacle != CB_OBSTACLE_OTHER_FAILS &&
           (cb_limits()->compares_all || is_early(launch));
}

static CbObstacle find_obstacle(CbLaunch *launch, double spent_s)
{
    double budget_s = cb_limits()->budget_s;
    if (launch->kernel->obstacle > CB_OBSTACLE_HOST_MEMORY) /* That one is for the snapshot. */
        return launch->kernel->obstacle;
    if (!cb_cu.FuncGetParamInfo)
        return CB_OBSTACLE_OLD_DRIVER;
    if (cb_captures)
        return CB_OBSTACLE_GRAPH;
    if (budget_s > 0 && spent_s > budget_s && launch->number > 1 && !launch->kernel->only_launch)
        return CB_OBSTACLE_BUDGET;
    return cb_side_prepare(launch, CB_HOOK_OTHER);
}

bool cb_compare(CbLaunch *launch, int *error)
{
    /* These are guarded by the lock. The first is too large for some threads' stacks. */
    static Comparison comparison;
    static double spent_s;
    if (!is_chosen(launch))
        return false;
    bool is_made = false;
    pthread_rwlock_wrlock(&cb_memory_lock);
    CbObstacle obstacle = find_obstacle(launch, spent_s);
    if (!obstacle && !cb_note_fault(cb_cu.CtxSynchronize())) {
        double start_s = now_s();
        memset(&comparison, 0, sizeof comparison);
        comparison.launch = launch;
        comparison.entry = launch->kernel->entry;
        obstacle = cb_snapshot_take(&comparison.snapshot, launch);
        is_made = !obstacle && compare(&comparison, error);
        cb_scratch_trim();
        spent_s += now_s() - start_s;
    }
    cb_report_obstacle(launch->kernel->entry, obstacle);
    pthread_rwlock_unlock(&cb_memory_lock);
    return is_made;
}
