/* One run of a program: waits for its turn, starts it, and has it judged. */
#include "compare.h"
#include "cudabisect/error.h"
#include "cudabisect/intern.h"
#include "cudabisect/words.h"
#include "trial.h"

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
    guint cores;
} Claim;

static Claim claim(CbSubject *subject, gboolean alone)
{
    const CbCase *c = subject->c;
    CbLab *lab = subject->lab;
    Claim held = { .turn = !c->parallel };
    if (held.turn)
        cb_slots_take(subject->turn, 1, 0);
    if (c->gpu)
        held.gpu = cb_devices_take(lab->devices, subject->gpu);
    if (alone)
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
    if (held->gpu)
        cb_devices_give(subject->lab->devices, held->gpu);
    if (held->turn)
        cb_slots_give(subject->turn, 1);
}

static CbProcessResult *execute(const CbJob *job, const CbBuild *build, const CbGpu *gpu,
                                gboolean patient, CbJudgement *judgement, GError **error)
{
    const CbCase *c = job->subject->c;
    const CbVariant *variant = job->trial.variant ? job->trial.variant : &(CbVariant){ 0 };

    /* The case's own environment comes later, so that it can ask for several GPUs. */
    g_autofree char *device = gpu ? g_strconcat("CUDA_VISIBLE_DEVICES=", gpu->id, NULL) : NULL;
    g_auto(GStrv) own_env = cb_words_concat(CB_WORDS(device), (const char *const *)build->env);
    g_auto(GStrv) env = cb_words_concat((const char *const *)own_env, variant->env);
    g_auto(GStrv) argv = cb_words_concat(variant->wrapper, (const char *const *)build->argv);

    g_autoptr(CbJudge) judge = cb_judge_new(c);
    CbCommand command = {
        .argv = (const char *const *)argv,
        .dir = build->dir,
        .env = (const char *const *)env,
        .timeout_s = c->timeout_s * (patient ? PATIENCE : 1) *
                     (variant->timeout_factor > 0 ? variant->timeout_factor : 1),
        .keep_bytes = c->compare.enabled ? COMPARED_BYTES : LOGGED_BYTES,
        .watch = cb_judge_watch,
        .watch_data = judge,
    };
    CbProcessResult *result = cb_process_run(&command, error);
    if (result)
        *judgement = cb_judge_decide(judge, result);
    return result;
}

/* Judges a run that has passed so far. The reference is run before all else, and alone. */
static CbJudgement compare(const CbJob *job, const CbProcessResult *result)
{
    CbSubject *subject = job->subject;
    gboolean is_reference = job->entry == subject->reference;
    if (result->truncated)
        return (CbJudgement){ .reason = cb_intern("its output is too long to compare") };
    if (is_reference && !subject->reference_output)
        subject->reference_output = g_string_new_len(result->out->str, (gssize)result->out->len);
    if (!subject->reference_output && subject->reference &&
        !cb_outcome_judged(subject->reference->outcome))
        return (CbJudgement){ .reason = cb_intern("the baseline gave no output to compare with") };
    if (!subject->reference_output)
        return (CbJudgement){ 0 };

    g_autofree char *difference =
        cb_compare_outputs(&subject->c->compare, subject->reference_output, result->out);
    if (!difference)
        return (CbJudgement){ 0 };
    if (is_reference)
        g_atomic_pointer_set(&subject->instability, cb_intern(difference));
    else if (g_atomic_pointer_get(&subject->instability))
        return (CbJudgement){ .reason = cb_intern("the baseline's output differs from itself") };
    return (CbJudgement){
        .signature = cb_intern(CB_SIGNATURE_OUTPUT),
        .detail = cb_intern(difference),
    };
}

CbProcessResult *cb_launch(const CbJob *job, const CbBuild *build, gboolean patient,
                           CbJudgement *judgement, GError **error)
{
    CbSubject *subject = job->subject;
    CbLab *lab = subject->lab;
    Claim held = claim(subject, patient);
    g_autoptr(CbProcessResult) result = execute(job, build, held.gpu, patient, judgement, error);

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
        *judgement = compare(job, result);
    return g_steal_pointer(&result);
}
