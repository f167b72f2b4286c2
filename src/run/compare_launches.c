#include "compare_launches.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/nvcc/unit.h"
#include "cudabisect/ptx/instructions.h"
#include "cudabisect/toolchain/module_ptx.h"

#include <math.h>
#include <string.h>

typedef struct {
    guint64 digest;
    CbWords *kernels; /* mangled: those that were launched */
    GBytes *image;
    GBytes *unfused; /* with no multiplication fused; the image again if that is the same */
    char *ptx;       /* or NULL */
} Module;

/* The modules whose kernels a run has launched, in the order of their loading. */
typedef GPtrArray Modules;

static void free_module(void *data)
{
    Module *module = data;
    g_ptr_array_unref(module->kernels);
    g_clear_pointer(&module->image, g_bytes_unref);
    g_clear_pointer(&module->unfused, g_bytes_unref);
    g_free(module->ptx);
    g_free(module);
}

/* Sets `unfused`, unless ptxas refuses the edited PTX. `assembly` lacks only that and its flags. */
static gboolean unfuse(Module *module, const CbModulePtx *ptx, CbAssembly assembly, GError **error)
{
    char *text = cb_ptx_unfuse(ptx->text);
    if (!text) {
        module->unfused = g_bytes_ref(module->image);
        return TRUE;
    }
    g_autoptr(GBytes) edited = g_bytes_new_take(text, strlen(text));
    assembly.ptx = edited;
    assembly.flags = cb_words_of(ptx->flags);
    g_autoptr(CbProcessResult) result =
        cb_assembly_run(&assembly, &module->unfused, &(gboolean){ FALSE }, error);
    return result != NULL;
}

static gboolean read_module(Module *module, const char *path, const CbExecution *execution,
                            CbAssembly assembly, GError **error)
{
    if (!(module->image = cb_bytes_load(path, error)))
        return FALSE;
    g_auto(CbModulePtx) ptx = cb_module_ptx_recall(assembly.dir, module->image);
    if (!ptx.text && !cb_module_ptx_read(path, execution->gpu->sm, assembly.tools_dir, &ptx, error))
        return FALSE;
    module->ptx = g_strdup(ptx.text);
    return !ptx.text || !assembly.ptxas || unfuse(module, &ptx, assembly, error);
}

/* For an execution whose hook has kept the images. `folder` is that of its build. */
static Modules *read_modules(const CbExecution *execution, const char *folder,
                             const char *cache_dir, GError **error)
{
    const CbToolkit *toolkit = execution->build->toolkit;
    g_autofree char *ptxas = toolkit ? cb_toolkit_find_tool(toolkit, "ptxas") : NULL;
    g_autofree char *tools_dir = g_path_get_dirname(ptxas ? ptxas : "/");
    CbAssembly assembly = { "unfused", .ptxas = ptxas, .dir = folder, .tools_dir = tools_dir,
                            .cache_dir = cache_dir };
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(free_module);
    CB_FOR_EACH (const CbHookEntry, entry, execution->report->modules) {
        g_autofree char *path = cb_hook_image(execution->report, entry->module);
        if (!path || entry->launches == 0)
            continue;
        Module *module = CB_NEW(Module, entry->module, .kernels = cb_words_new());
        g_ptr_array_add(modules, module);
        CB_FOR_EACH (const CbHookEntry, kernel, execution->report->kernels)
            if (kernel->module == entry->module)
                cb_words_add(module->kernels, kernel->name);
        if (!read_module(module, path, execution, assembly, error))
            return NULL;
    }
    return g_steal_pointer(&modules);
}

static gboolean were_all_launched(const Modules *modules, const CbHookReport *report)
{
    guint n_launched = 0;
    CB_FOR_EACH (const Module, module, modules)
        CB_FOR_EACH (const CbHookEntry, entry, report->modules)
            n_launched += entry->module == module->digest && entry->launches > 0;
    return n_launched == modules->len;
}

/* Several modules may have a kernel of one name, as an autotuner's do. They are paired in order. */
static const Module *take_counterpart(GPtrArray *others, const Module *own)
{
    CB_FOR_EACH (const Module, other, others)
        if (other->digest == own->digest)
            return g_ptr_array_remove_index(others, other_index);
    CB_FOR_EACH (const Module, other, others)
        if (cb_words_find(cb_words_view(other->kernels), cb_words_view(own->kernels)))
            return g_ptr_array_remove_index(others, other_index);
    return NULL;
}

/* A plan that compares every launch, for `budget_s` seconds or with 0 for ever. It is NULL if all
 * of `own` are the reference's too, or if none that differs can be compared. `why_not` is set to a
 * clause if some cannot. */
static CbHookPlan *plan_comparison(const Modules *own, const Modules *reference, double budget_s,
                                   const char **why_not)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    CB_FOR_EACH (Module, module, reference)
        g_ptr_array_add(others, module);
    CbHookPlan *plan = NULL;
    CB_FOR_EACH (const Module, module, own) {
        const Module *other = take_counterpart(others, module);
        if (other && other->digest == module->digest)
            continue;
        if (!other || !other->unfused || !module->unfused) {
            *why_not = other ? "its module holds no PTX that can be assembled for this GPU"
                             : "the baseline launches no kernel of that name";
            continue;
        }
        if (!plan)
            plan = cb_hook_plan_new(&(CbHookLimits){ .compares_all = TRUE, .budget_s = budget_s });
        g_autofree char *ptx = g_strconcat(module->ptx, other->ptx, NULL);
        CbHookRule rule = { module->digest,
                            CB_HOOK_COMPARE,
                            cb_words_view(module->kernels),
                            .ptx = ptx,
                            .own_length = strlen(module->ptx),
                            .images[CB_HOOK_OTHER] = other->image };
        if (module->unfused != module->image || other->unfused != other->image) {
            rule.images[CB_HOOK_UNFUSED_OWN] = module->unfused;
            rule.images[CB_HOOK_UNFUSED_OTHER] = other->unfused;
        }
        cb_hook_plan_add(plan, &rule);
    }
    return plan;
}

static CbJudgement leave_unjudged(const char *why_not)
{
    return (CbJudgement){ .reason = cb_intern_printf("a kernel could not be compared, since %s",
                                                     why_not) };
}

/* A failure if a launch in `report` differs; or else a reason, if some kernel could not be compared
 * at all. Sets `limit` to a clause if one could be only in part. */
static CbJudgement judge_report(const CbHookReport *report, const char **limit)
{
    CbJudgement judgement = { 0 };
    CB_FOR_EACH (const CbHookEntry, kernel, report->kernels) {
        const CbComparedLaunch *launch = &kernel->launch;
        if (launch->verdict == CB_LAUNCH_DIFFERS) {
            return (CbJudgement){ .failure = cb_failure_of(CB_FAILURE_LAUNCH),
                                  .detail = cb_intern_printf(
                                      "launch %" PRIu64
                                      " of %s gives another result than the baseline's",
                                      launch->number, kernel->name) };
        }
        if (launch->verdict == CB_LAUNCH_VARIES || launch->verdict == CB_LAUNCH_BOTH_VARY)
            *limit = "its result differs from itself, as with atomics or a race";
        else if (kernel->obstacle && kernel->compared > 0)
            *limit = cb_obstacle_describe(kernel->obstacle);
        else if (kernel->obstacle)
            judgement = leave_unjudged(cb_obstacle_describe(kernel->obstacle));
    }
    return judgement;
}

/* Makes a second run, in which each launch is also made with the reference's kernel. A third of the
 * time limit is spent on that. */
static gboolean run_comparing(const CbJob *job, CbExecution *first, const Modules *modules,
                              GError **error)
{
    const CbCase *c = job->runs->c;
    const char *why_not = NULL, *limit = NULL;
    double limit_s = cb_time_limit(job->runs->time_limits, job->trial.options, CB_WAIT_IN_FULL);
    g_autoptr(CbHookPlan) plan = plan_comparison(modules, job->runs->reference->modules,
                                                 isfinite(limit_s) ? limit_s / 3 : 0, &why_not);
    if (plan) {
        CbExecution second = { c, &job->trial, .gpu = first->gpu, .hook = plan };
        g_autoptr(CbProcessResult) process = cb_job_execute(job, &second, NULL, error);
        g_autoptr(CbHookReport) report = second.report;
        if (!process)
            return FALSE;
        first->judgement = judge_report(report, &limit);
        if (!cb_judgement_passed(&second.judgement) || !were_all_launched(modules, report))
            why_not = "the program did not run as before when its launches were compared";
    }
    if (why_not && cb_judgement_passed(&first->judgement))
        first->judgement = leave_unjudged(why_not);
    if (!limit)
        return TRUE;
    g_autofree char *note =
        g_strdup_printf("A kernel of %s was compared only in part, since %s.", c->name, limit);
    return cb_journal_add_note(job->runs->settings->journal, note, error);
}

/* The reference's first run gives the modules that all others are compared with. */
static gboolean compare_listed(const CbJob *job, CbExecution *execution, GError **error)
{
    g_autoptr(GPtrArray) modules =
        read_modules(execution, job->folder->path, job->runs->settings->cache_dir, error);
    if (!modules)
        return FALSE;
    if (modules->len == 0) {
        execution->judgement.reason = cb_intern("it launched no kernel that could be compared");
        return TRUE;
    }
    if (!cb_job_is_reference(job))
        return run_comparing(job, execution, modules, error);
    job->runs->reference->modules = g_steal_pointer(&modules);
    return TRUE;
}

gboolean cb_launches_compare(const CbJob *job, CbExecution *execution, GError **error)
{
    const CbReference *reference = job->runs->reference;
    if (!execution->hook) { /* An experiment has used the hook, perhaps to compare. */
        if (execution->report)
            execution->judgement = judge_report(execution->report, &(const char *){ NULL });
        return TRUE;
    }
    if (cb_job_is_reference(job) && reference->modules)
        return TRUE;
    if (cb_job_is_reference(job) || reference->modules)
        return compare_listed(job, execution, error);
    if (reference->outcome && !cb_outcome_judged(reference->outcome))
        execution->judgement.reason = cb_intern("the baseline has no launches to compare with");
    return TRUE;
}

CbHookPlan *cb_launches_plan_listing(const CbJob *job)
{
    const CbAlteration *alteration =
        job->trial.alteration ? job->trial.alteration : &(CbAlteration){ 0 };
    gboolean is_timed = job->numbers != NULL;
    gboolean is_sanitized = alteration->wrapper && !alteration->c; /* It would take far too long. */
    gboolean uses_hook = alteration->hook && cb_hook_plan_has_rules(alteration->hook);
    if (!job->runs->c->compare.launches || is_timed || is_sanitized || uses_hook)
        return NULL;
    return cb_hook_plan_new(&(CbHookLimits){ .keeps_images = TRUE });
}
