/* One run of a program: waits for its turn, starts it, and has it judged. */
#include "compare.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "trial.h"

#include <string.h>

enum {
    RUN_PRIORITY = 1000000, /* above every build, so that results come early */
    PATIENCE = 3,
    LOGGED_BYTES = 64 << 10,
    COMPARED_BYTES = 256 << 20,
};

/* What a run holds, in the order in which all take them. */
typedef struct {
    gboolean turn;
    const CbGpu *gpu;
    guint run_slots, cores;
} Claim;

static Claim claim(CbCaseRunner *runner, const CbLaunch *launch)
{
    const CbCase *c = runner->c;
    CbExecutor *executor = runner->executor;
    Claim held = { .turn = !c->parallel };
    if (held.turn)
        cb_slots_take(runner->turn, 1, 0);
    if (launch->gpu)
        held.gpu = cb_devices_take(executor->devices, launch->gpu);
    gboolean alone = launch->alone || launch->retry_alone || g_atomic_int_get(&runner->runs_alone);
    held.run_slots = alone ? cb_slots_size(executor->run_slots) : 1;
    cb_slots_take(executor->run_slots, held.run_slots, 0);
    if (launch->retry_alone)
        held.cores = cb_slots_size(executor->cores);
    else if (!c->gpu || cb_case_traits(c)->builds_as_it_runs)
        held.cores = 1;
    if (held.cores)
        cb_slots_take(executor->cores, held.cores, RUN_PRIORITY);
    return held;
}

static void release(CbCaseRunner *runner, const Claim *held)
{
    cb_slots_give(runner->executor->cores, held->cores);
    cb_slots_give(runner->executor->run_slots, held->run_slots);
    if (held->gpu)
        cb_devices_give(runner->executor->devices, held->gpu);
    if (held->turn)
        cb_slots_give(runner->turn, 1);
}

static CbProcessResult *execute(const CbJob *job, CbLaunch *launch, const CbGpu *gpu,
                                GError **error)
{
    CbExecutor *executor = job->runner->executor;
    const CbBuild *build = launch->piece->build;
    const CbCase *c = job->runner->c;
    const CbVariant *variant = job->trial.variant ? job->trial.variant : &(CbVariant){ 0 };

    /* A case that chooses its own GPUs, as one that needs several must, keeps its choice. */
    gboolean lends_gpu = gpu && !g_environ_getenv(build->env, CB_GPU_VISIBLE);
    g_auto(GStrv) selection = lends_gpu ? cb_gpu_environment(gpu) : NULL;
    g_auto(GStrv) own_env =
        cb_words_concat((const char *const *)build->env, (const char *const *)selection);
    g_auto(GStrv) env = cb_words_concat((const char *const *)own_env, variant->env);
    g_auto(GStrv) argv = cb_words_concat(variant->wrapper, (const char *const *)build->argv);

    g_autoptr(CbJudge) judge = cb_judge_new(c);
    CbCommand command = {
        .argv = (const char *const *)argv,
        .dir = variant->dir ? variant->dir : build->dir,
        .env = (const char *const *)env,
        .timeout_s = c->timeout_s * (launch->retry_alone ? PATIENCE : 1) *
                     (variant->timeout_factor > 0 ? variant->timeout_factor : 1),
        .keep_bytes = c->compare.enabled ? COMPARED_BYTES : LOGGED_BYTES,
        .watch = cb_judge_watch,
        .watch_data = judge,
    };
    int started = g_atomic_int_add(&executor->runs_started, 1);
    launch->overlapped = g_atomic_int_get(&executor->runs_ended) != started;
    CbProcessResult *result = cb_process_run(&command, error);
    launch->overlapped |= g_atomic_int_get(&executor->runs_started) != started + 1;
    g_atomic_int_inc(&executor->runs_ended);
    if (result)
        launch->judgement = cb_judge_decide(judge, result);
    return result;
}

/* The part of the program's path that is new with each build, such as "cell-Xy12Ab". */
static char *private_folder(const CbWorkpiece *piece)
{
    const char *scratch = cb_shutdown_scratch();
    const char *program = piece->build->argv[0];
    g_autofree char *folder =
        g_str_has_prefix(program, scratch) ? g_path_get_dirname(program) : g_strdup(piece->folder);
    return g_strdup(folder + strlen(scratch));
}

/* Keeps the first difference between the reference's runs. */
static void note_instability(CbCaseRunner *runner, const char *folder, const char *difference)
{
    gboolean rebuilt = !g_str_equal(folder, runner->reference_folder);
    g_autofree char *text = g_strdup_printf("between two %s of the same flags, %s",
                                            rebuilt ? "builds" : "runs", difference);
    if (!cb_runner_instability(runner))
        g_atomic_pointer_set(&runner->instability, cb_intern(text));
}

/* Judges a run that has passed so far. The reference is run before all else, and alone. */
static CbJudgement compare(const CbJob *job, const CbLaunch *launch, const CbProcessResult *result)
{
    CbCaseRunner *runner = job->runner;
    gboolean is_reference = job->entry == runner->reference;
    if (result->truncated)
        return (CbJudgement){ .reason = cb_intern("its output is too long to compare") };
    g_autofree char *folder = private_folder(launch->piece);
    g_autoptr(GString) output = cb_compare_mask(result->out, folder, "/BUILD");
    if (is_reference && !runner->reference_output) {
        runner->reference_output = g_steal_pointer(&output);
        runner->reference_folder = g_steal_pointer(&folder);
        return (CbJudgement){ 0 };
    }
    if (!runner->reference_output && runner->reference &&
        !cb_outcome_judged(runner->reference->outcome))
        return (CbJudgement){ .reason = cb_intern("the baseline gave no output to compare with") };
    if (!runner->reference_output)
        return (CbJudgement){ 0 };

    g_autofree char *difference =
        cb_compare_outputs(&runner->c->compare, runner->reference_output, output);
    if (!difference)
        return (CbJudgement){ 0 };
    if (is_reference && !launch->overlapped)
        note_instability(runner, folder, difference);
    if (!is_reference && cb_runner_instability(runner))
        return (CbJudgement){ .reason = cb_intern("the baseline's output differs from itself") };
    return (CbJudgement){
        .failure = cb_failure_of(CB_FAILURE_OUTPUT),
        .detail = cb_intern(difference),
    };
}

CbProcessResult *cb_launch(const CbJob *job, CbLaunch *launch, GError **error)
{
    CbCaseRunner *runner = job->runner;
    CbExecutor *executor = runner->executor;
    CbJudgement *judgement = &launch->judgement;
    Claim held = claim(runner, launch);
    g_autoptr(CbProcessResult) result = execute(job, launch, held.gpu, error);

    g_autoptr(GError) fault = NULL;
    if (result && held.gpu && (judgement->failure || judgement->reason) &&
        !cb_devices_check(executor->devices, held.gpu, judgement->gpu_suspect, &fault)) {
        g_autofree char *flags = g_strjoinv(" ", (char **)job->entry->outcome->flags);
        g_prefix_error(&fault, "after running %s with '%s': ", runner->c->name, flags);
        cb_executor_abandon(executor, fault); /* before the next in line can have the GPU */
    }
    release(runner, &held);
    if (!result || !cb_executor_check(executor, error))
        return NULL;

    g_atomic_int_inc(&executor->runs);
    if (runner->c->compare.enabled && !judgement->failure && !judgement->reason)
        *judgement = compare(job, launch, result);
    return g_steal_pointer(&result);
}
