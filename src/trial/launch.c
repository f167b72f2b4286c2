/* One run of a program: waits for its turn, starts it, and has it judged. */
#include "compare.h"
#include "cudabisect/error.h"
#include "cudabisect/intern.h"
#include "cudabisect/shutdown.h"
#include "cudabisect/words.h"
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

static Claim claim(CbSubject *subject, const CbLaunch *launch)
{
    const CbCase *c = subject->c;
    CbLab *lab = subject->lab;
    Claim held = { .turn = !c->parallel };
    if (held.turn)
        cb_slots_take(subject->turn, 1, 0);
    if (launch->gpu)
        held.gpu = cb_devices_take(lab->devices, launch->gpu);
    gboolean alone = launch->alone || launch->patient || g_atomic_int_get(&subject->runs_alone);
    held.run_slots = alone ? cb_slots_size(lab->run_slots) : 1;
    cb_slots_take(lab->run_slots, held.run_slots, 0);
    if (launch->patient)
        held.cores = cb_slots_size(lab->cores);
    else if (!c->gpu || c->kind == CB_CASE_SCRIPT)
        held.cores = 1;
    if (held.cores)
        cb_slots_take(lab->cores, held.cores, RUN_PRIORITY);
    return held;
}

static void release(CbSubject *subject, const Claim *held)
{
    cb_slots_give(subject->lab->cores, held->cores);
    cb_slots_give(subject->lab->run_slots, held->run_slots);
    if (held->gpu)
        cb_devices_give(subject->lab->devices, held->gpu);
    if (held->turn)
        cb_slots_give(subject->turn, 1);
}

static CbProcessResult *execute(const CbJob *job, CbLaunch *launch, const CbGpu *gpu,
                                GError **error)
{
    CbLab *lab = job->subject->lab;
    const CbBuild *build = launch->piece->build;
    const CbCase *c = job->subject->c;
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
        .timeout_s = c->timeout_s * (launch->patient ? PATIENCE : 1) *
                     (variant->timeout_factor > 0 ? variant->timeout_factor : 1),
        .keep_bytes = c->compare.enabled ? COMPARED_BYTES : LOGGED_BYTES,
        .watch = cb_judge_watch,
        .watch_data = judge,
    };
    int started = g_atomic_int_add(&lab->runs_started, 1);
    launch->overlapped = g_atomic_int_get(&lab->runs_ended) != started;
    CbProcessResult *result = cb_process_run(&command, error);
    launch->overlapped |= g_atomic_int_get(&lab->runs_started) != started + 1;
    g_atomic_int_inc(&lab->runs_ended);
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
static void note_instability(CbSubject *subject, const char *folder, const char *difference)
{
    gboolean rebuilt = !g_str_equal(folder, subject->reference_folder);
    g_autofree char *text = g_strdup_printf("between two %s of the same flags, %s",
                                            rebuilt ? "builds" : "runs", difference);
    if (!cb_subject_instability(subject))
        g_atomic_pointer_set(&subject->instability, cb_intern(text));
}

/* Judges a run that has passed so far. The reference is run before all else, and alone. */
static CbJudgement compare(const CbJob *job, const CbLaunch *launch, const CbProcessResult *result)
{
    CbSubject *subject = job->subject;
    gboolean is_reference = job->entry == subject->reference;
    if (result->truncated)
        return (CbJudgement){ .reason = cb_intern("its output is too long to compare") };
    g_autofree char *folder = private_folder(launch->piece);
    g_autoptr(GString) output = cb_compare_mask(result->out, folder, "/BUILD");
    if (is_reference && !subject->reference_output) {
        subject->reference_output = g_steal_pointer(&output);
        subject->reference_folder = g_steal_pointer(&folder);
        return (CbJudgement){ 0 };
    }
    if (!subject->reference_output && subject->reference &&
        !cb_outcome_judged(subject->reference->outcome))
        return (CbJudgement){ .reason = cb_intern("the baseline gave no output to compare with") };
    if (!subject->reference_output)
        return (CbJudgement){ 0 };

    g_autofree char *difference =
        cb_compare_outputs(&subject->c->compare, subject->reference_output, output);
    if (!difference)
        return (CbJudgement){ 0 };
    if (is_reference && !launch->overlapped)
        note_instability(subject, folder, difference);
    if (!is_reference && cb_subject_instability(subject))
        return (CbJudgement){ .reason = cb_intern("the baseline's output differs from itself") };
    return (CbJudgement){
        .signature = cb_intern(CB_SIGNATURE_OUTPUT),
        .detail = cb_intern(difference),
    };
}

CbProcessResult *cb_launch(const CbJob *job, CbLaunch *launch, GError **error)
{
    CbSubject *subject = job->subject;
    CbLab *lab = subject->lab;
    CbJudgement *judgement = &launch->judgement;
    Claim held = claim(subject, launch);
    g_autoptr(CbProcessResult) result = execute(job, launch, held.gpu, error);

    g_autoptr(GError) fault = NULL;
    if (result && held.gpu && (judgement->signature || judgement->reason) &&
        !cb_devices_check(lab->devices, held.gpu, judgement->gpu_suspect, &fault)) {
        g_autofree char *flags = g_strjoinv(" ", (char **)job->entry->outcome->flags);
        g_prefix_error(&fault, "after running %s with '%s': ", subject->c->name, flags);
        cb_lab_abandon(lab, fault); /* before the next in line can have the GPU */
    }
    release(subject, &held);
    if (!result || !cb_lab_check(lab, error))
        return NULL;

    g_atomic_int_inc(&lab->runs);
    if (subject->c->compare.enabled && !judgement->signature && !judgement->reason)
        *judgement = compare(job, launch, result);
    return g_steal_pointer(&result);
}
