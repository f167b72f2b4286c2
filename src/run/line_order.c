/* A run may print the reference's lines in another order. That is a failure only if the set's
 * options bring it about, so more runs of both must rule out chance. */
#include "measure.h"
#include "run_once.h"

/* The further runs of a set, and of the reference, before the set fails for the order of its lines.
 * Whatever the odds of each order, chance gets fewer than 1 set in 1,000 through them. Dear runs
 * get 2 of each, which makes that 1 in 64. */
enum { ORDER_REPEATS = 3, ORDER_CHECKS = 6 };

/* The same for the reference, where only some runs of the set have another order. Such a set counts
 * as flaky, so a search runs the reference many more times before it blames a flag. */
enum { RARE_ORDER_CHECKS = 20 };

/* Runs the reference until it shows that its order varies, or has had `wanted` such runs in all.
 * Its own set may be busy on another thread, so a spare one is run. */
static gboolean check_reference_order(CbCaseRuns *runs, guint wanted, GError **error)
{
    CbReference *reference = runs->reference;
    g_autoptr(CbOptions) options = cb_options_from_texts(reference->outcome->flags);
    CbJob *spare = cb_spare_job_new(runs, options);
    spare->set->is_reference = TRUE;
    gint corrections = g_atomic_int_get(&runs->corrections);
    gboolean ok = TRUE;
    cb_slots_take(runs->order_lock, 1, 0);
    for (; ok && reference->order_checks < wanted &&
           g_atomic_int_get(&runs->corrections) == corrections;
         reference->order_checks++)
        ok = cb_job_run_once(spare, &(CbRunResult){ 0 }, error);
    cb_slots_give(runs->order_lock, 1);
    cb_spare_job_free(spare);
    return ok;
}

static guint limit_order_runs(const CbCaseRuns *runs, guint wanted, double seconds)
{
    return runs->settings->searches ? MIN(wanted, cb_case_runs_share(runs, seconds)) : wanted;
}

/* Repeats an `execution` that failed only for the order of its lines, until it ends otherwise or
 * chance is ruled out. The last of these runs takes its place, and is judged after those of the
 * reference. */
static CbProcessResult *repeat_reordered(CbJob *job, CbExecution *execution, double seconds,
                                         GError **error)
{
    guint n_checks = limit_order_runs(job->runs, ORDER_CHECKS, seconds);
    for (guint left = limit_order_runs(job->runs, ORDER_REPEATS, seconds);; left--) {
        if (left == 1 && !check_reference_order(job->runs, n_checks, error))
            return NULL;
        g_autoptr(CbProcessResult) process = cb_job_run_again_alone(job, execution, error);
        if (!process || !execution->judgement.reordered)
            return g_steal_pointer(&process);
        if (left == 1) {
            job->set->order = CB_ORDER_OWN;
            return g_steal_pointer(&process);
        }
    }
}

CbProcessResult *cb_job_check_order(CbJob *job, CbExecution *execution, CbProcessResult *process,
                                    GError **error)
{
    g_autoptr(CbProcessResult) first = process;
    CbCaseRuns *runs = job->runs;
    if (job->set->order == CB_ORDER_UNKNOWN)
        return repeat_reordered(job, execution, first->seconds, error);
    gint corrections = g_atomic_int_get(&runs->corrections);
    if (!check_reference_order(runs, limit_order_runs(runs, RARE_ORDER_CHECKS, first->seconds),
                               error))
        return NULL;
    if (g_atomic_int_get(&runs->corrections) != corrections)
        return cb_job_run_again_alone(job, execution, error);
    job->set->order = CB_ORDER_OWN;
    return g_steal_pointer(&first);
}
