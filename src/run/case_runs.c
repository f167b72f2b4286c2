#include "nan.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/result_file.h"

#include <math.h>

/* A set's share of the cost is a part of the budget, and at least the fewest runs. With no budget,
 * it has no limit unless its runs are dear, and is then the fewest. */
enum { SHARES_OF_TIME = 10, SHARES_OF_RUNS = 6, FEWEST_RUNS = 2, DEAR_RUN_S = 2 };

CbCaseRuns *cb_case_runs_new(CbExecutor *executor, const CbCase *c, CbInputs *inputs,
                             const CbGpu *gpu, CbReference *reference)
{
    CbCaseRuns *runs = g_new(CbCaseRuns, 1);
    *runs = (CbCaseRuns){
        .executor = executor,
        .settings = cb_executor_settings(executor),
        .c = c,
        .inputs = inputs,
        .gpu = gpu,
        .reference = reference,
        .run_lock = cb_slots_new(1),
        .recheck_lock = cb_slots_new(1),
        .order_lock = cb_slots_new(1),
        .early_builds = cb_early_builds_new(executor, c),
        .shared_runs = cb_shared_runs_new(),
        .time_limits = cb_time_limits_new(c, cb_executor_settings(executor)->searches),
    };
    return runs;
}

void cb_case_runs_free(CbCaseRuns *runs)
{
    cb_slots_free(runs->run_lock);
    cb_slots_free(runs->recheck_lock);
    cb_slots_free(runs->order_lock);
    cb_early_builds_free(runs->early_builds);
    cb_shared_runs_free(runs->shared_runs);
    cb_time_limits_free(runs->time_limits);
    g_clear_pointer(&runs->usual_lines, g_hash_table_unref);
    g_clear_pointer(&runs->labels, cb_nan_labels_free);
    g_free(runs);
}

guint cb_case_runs_share(const CbCaseRuns *runs, double seconds)
{
    CbBudget budget = runs->settings->budget;
    double share = budget.runs ? budget.runs / SHARES_OF_RUNS : G_MAXINT;
    if (budget.seconds > 0 && seconds > 0)
        share = MIN(share, ceil(budget.seconds / SHARES_OF_TIME / seconds));
    else if (!budget.runs && seconds >= DEAR_RUN_S)
        share = FEWEST_RUNS;
    return MAX((guint)share, MAX(runs->c->repeat, FEWEST_RUNS));
}

gboolean cb_case_runs_misjudged(const CbCaseRuns *runs, const CbSet *set)
{
    if (set->corrections == runs->corrections || (set->rebuilt && set->order != CB_ORDER_OWN))
        return FALSE;
    return set->has_nan || cb_outcome_count(set->outcome, cb_failure_of(CB_FAILURE_NAN)) > 0 ||
           (runs->c->compare.enabled &&
            cb_outcome_count(set->outcome, cb_failure_of(CB_FAILURE_OUTPUT)) > 0);
}

gboolean cb_job_is_reference(const CbJob *job)
{
    return job->set->is_reference != 0;
}

char *cb_job_private_folder(const CbJob *job)
{
    const char *scratch = cb_shutdown_scratch();
    const char *program = job->folder->build->argv[0];
    g_autofree char *folder = g_str_has_prefix(program, scratch) ? g_path_get_dirname(program)
                                                                 : g_strdup(job->folder->path);
    return g_strdup(folder + strlen(scratch));
}

const char *cb_job_find_written_file(const CbJob *job)
{
    const CbBuild *build = job->folder->build;
    const GPtrArray *files = build->run_record ? build->run_record->files : NULL;
    g_autofree char *dir = cb_path_real(NULL, build->dir);
    const char *last = NULL;
    CB_FOR_EACH (const CbFileUse, file, files) {
        const char *name = cb_path_below(dir, file->path);
        if (name && (file->uses & CB_USE_WRITTEN) && !(file->uses & CB_USE_RUN) &&
            g_file_test(file->path, G_FILE_TEST_IS_REGULAR) &&
            !cb_path_is_of_cache(dir, file->path) && !g_str_has_prefix(name, "Testing/") &&
            !cb_code_kind_of(file->path))
            last = name;
    }
    return cb_intern(last);
}

void cb_job_note_pass(const CbJob *job, const CbProcessResult *process)
{
    CbCaseRuns *runs = job->runs;
    CbSet *set = job->set;
    if (!set->own)
        return;
    GHashTable *lines =
        g_atomic_pointer_get(&runs->usual_lines) ? NULL : cb_complaint_list_lines(process);
    if (lines && !g_atomic_pointer_compare_and_exchange(&runs->usual_lines, NULL, lines))
        g_hash_table_unref(lines);
    const CbCompare *compare = &runs->c->compare;
    gboolean may_miss_file = compare->enabled ? compare->files->len == 0 : runs->labels != NULL;
    if (may_miss_file && set->outcome->id == 0 && set->outcome->runs == 0)
        g_atomic_pointer_set(&runs->written_file, cb_job_find_written_file(job));
    if (!runs->labels)
        return;
    g_autofree char *folder = cb_job_private_folder(job);
    set->steady = set->steady ? set->steady : cb_steady_output_new();
    cb_steady_output_add(set->steady, process, folder);
}

/* Adds to `held` a CbResultFile for each file that the job's case compares. */
static gboolean hold_files(const CbJob *job, GPtrArray *held, GError **error)
{
    const CbAlteration *alteration = job->trial.alteration;
    const CbCase *c = alteration && alteration->c ? alteration->c : job->runs->c;
    const char *dir = alteration && alteration->dir ? alteration->dir : job->folder->build->dir;
    CB_FOR_EACH (const char, name, c->compare.files) {
        CbResultFile *file = cb_result_file_hold(dir, name, error);
        if (!file)
            return FALSE;
        g_ptr_array_add(held, file);
    }
    return TRUE;
}

static gboolean read_files(const GPtrArray *held, GPtrArray *contents, GError **error)
{
    g_ptr_array_set_size(contents, 0);
    g_ptr_array_set_size(contents, (int)held->len);
    CB_FOR_EACH (const CbResultFile, file, held)
        if (!cb_result_file_read(file, (GBytes **)&contents->pdata[file_index], error))
            return FALSE;
    return TRUE;
}

CbProcessResult *cb_job_execute(const CbJob *job, CbExecution *execution, GPtrArray *files,
                                GError **error)
{
    CbCaseRuns *runs = job->runs;
    /* The partial builds of a project all run in one folder. */
    gboolean takes_turns = !runs->c->parallel || job->folder->build->base;
    if (takes_turns)
        cb_slots_take(runs->run_lock, 1, 0);
    execution->build = job->folder->build;
    execution->time_limits = runs->time_limits;
    execution->alone |= g_atomic_int_get(&runs->runs_alone);
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    g_autoptr(CbProcessResult) process =
        hold_files(job, held, error) ? cb_executor_run(runs->executor, execution, error) : NULL;
    gboolean may_have_failed = !cb_judgement_passed(&execution->judgement) ||
                               runs->c->compare.enabled || runs->c->compare.launches;
    gboolean ok = process && (!files || read_files(held, files, error)) &&
                  cb_builder_end_run(runs->executor->builder, runs->c, job->folder->build,
                                     may_have_failed, error);
    CB_FOR_EACH (CbResultFile, file, held)
        ok &= cb_result_file_release(file, ok ? error : NULL);
    if (takes_turns)
        cb_slots_give(runs->run_lock, 1);
    return ok ? g_steal_pointer(&process) : NULL;
}
