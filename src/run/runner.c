/* The case runner: remembers each set of options that was tried, and runs it as often as asked. */
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "measure.h"
#include "nan.h"

enum {
    REFERENCE_RUNS = 2,   /* of its first build */
    CLOCK_LAG_US = 20000, /* time() reads a clock that moves only with the kernel's ticks */
    CELLS_PER_CORE = 16,  /* so that cores find work while cells wait for shared stages */
    MOST_AT_ONCE = 256,
};

struct CbCaseRunner {
    CbExecutor *executor;
    const CbExecutorSettings *settings;
    const CbCase *c;
    const CbGpu *gpu;
    int number; /* tells its recent builds from those of other runners */
    CbCaseRuns *runs;
    CbLimitCheck *limits;
    CbReplays replays;
    GHashTable *sets; /* CbSet, by key_of() */
    GPtrArray *own;   /* CbSet, by the id of its outcome */
    CbReference reference;
    gint distrusts_cache, fails_variously, comes_and_goes, fewest_spared; /* atomic */
    gint corrections; /* those of `runs` that the sets have been judged again for */
};

static gint n_runners; /* atomic */

/* The jobs of a batch that can share one build. One thread does them, one after another. */
typedef struct {
    CbCaseRunner *runner;
    char *build_key;
    GArray *jobs; /* CbJob */
} JobGroup;

static void free_set(gpointer data)
{
    CbSet *set = data;
    cb_outcome_free(set->outcome);
    g_free(set->saved_in);
    g_clear_pointer(&set->kept, cb_build_folder_unref);
    g_clear_pointer(&set->steady, cb_steady_output_free);
    if (set->output) {
        g_free(set->output->log);
        g_free(set->output->nvcc_output);
        g_ptr_array_unref(set->output->runs);
        g_ptr_array_unref(set->output->reports);
        g_free(set->output);
    }
    g_free(set);
}

CbCaseRunner *cb_runner_new(CbExecutor *executor, const CbCase *c, CbInputs *inputs,
                            const CbGpu *gpu)
{
    CbCaseRunner *runner = g_new0(CbCaseRunner, 1);
    runner->executor = executor;
    runner->c = c;
    runner->settings = cb_executor_settings(executor);
    runner->number = g_atomic_int_add(&n_runners, 1);
    runner->runs = cb_case_runs_new(executor, c, inputs, gpu, &runner->reference);
    runner->limits = cb_limit_check_new(runner->settings, c, runner->runs);
    runner->gpu = gpu;
    runner->replays = (CbReplays){ executor, .model = gpu };
    runner->sets = cb_table_new(free_set);
    runner->own = g_ptr_array_new();
    if (runner->settings->searches)
        cb_saved_sets_keep_launched(runner->runs);
    return runner;
}

void cb_runner_free(CbCaseRunner *runner)
{
    cb_replays_stop(&runner->replays);
    g_hash_table_unref(runner->sets);
    g_ptr_array_unref(runner->own);
    cb_limit_check_free(runner->limits);
    cb_case_runs_free(runner->runs);
    g_clear_pointer(&runner->reference.results, g_array_unref);
    g_free(runner->reference.folder);
    g_clear_pointer(&runner->reference.modules, g_ptr_array_unref);
    g_free(runner);
}

CbExecutor *cb_runner_executor(const CbCaseRunner *runner)
{
    return runner->executor;
}

const CbCase *cb_runner_case(const CbCaseRunner *runner)
{
    return runner->c;
}

CbInputs *cb_runner_inputs(const CbCaseRunner *runner)
{
    return runner->runs->inputs;
}

const CbGpu *cb_runner_gpu(const CbCaseRunner *runner)
{
    return runner->gpu;
}

const char *cb_runner_instability(const CbCaseRunner *runner)
{
    return g_atomic_pointer_get(&runner->reference.instability);
}

gboolean cb_runner_fails_variously(const CbCaseRunner *runner)
{
    return g_atomic_int_get(&runner->fails_variously);
}

gboolean cb_runner_is_flaky(const CbCaseRunner *runner, const CbFailure *failure)
{
    CB_FOR_EACH_ENTRY (key, set, runner->sets) {
        const CbOutcome *outcome = ((const CbSet *)set)->outcome;
        if (outcome->verdict == CB_VERDICT_FLAKY && cb_outcome_count(outcome, failure) > 0)
            return TRUE;
    }
    return FALSE;
}

gboolean cb_runner_distrusts_cache(const CbCaseRunner *runner)
{
    return g_atomic_int_get(&runner->distrusts_cache);
}

guint cb_runner_count(const CbCaseRunner *runner)
{
    return runner->own->len;
}

const CbOutcome *cb_runner_outcome(const CbCaseRunner *runner, guint id)
{
    return ((const CbSet *)runner->own->pdata[id])->outcome;
}

CbOptions *cb_runner_options(const CbCaseRunner *runner, guint id)
{
    return cb_options_from_texts(cb_runner_outcome(runner, id)->flags);
}

/* A digest, since a sweep keeps one for every cell. */
static char *key_of(const CbTrial *trial, const CbAlteration *alteration)
{
    g_autofree char *options = cb_options_key(trial->options);
    g_autofree char *plan = trial->plan ? cb_plan_key(trial->plan) : NULL;
    GChecksum *sum = cb_digest_start(options);
    cb_digest_add(sum, plan);
    if (alteration) {
        cb_digest_add(sum, alteration->c ? alteration->c->dir : NULL);
        cb_digest_add(sum, alteration->c ? alteration->c->build : NULL);
        cb_digest_add(sum, alteration->dir);
        cb_digest_add_all(sum, alteration->wrapper);
        cb_digest_add_all(sum, alteration->env);
        cb_digest_add_number(sum, (gint64)(alteration->timeout_factor * G_USEC_PER_SEC));
        cb_digest_add_number(sum, alteration->keeps_output);
        g_autofree char *hook = alteration->hook ? cb_hook_plan_key(alteration->hook) : NULL;
        cb_digest_add(sum, hook);
        cb_digest_add_number(sum, alteration->must_replace);
    }
    return g_strdup(cb_digest_finish(sum).hex);
}

/* Takes `key`. */
static CbSet *add_set(CbCaseRunner *runner, char *key, const CbOptions *options, gboolean own)
{
    CbSet *set = g_new0(CbSet, 1);
    set->own = own != FALSE;
    set->outcome = cb_outcome_new(own ? runner->own->len : G_MAXUINT, cb_options_texts(options));
    g_hash_table_insert(runner->sets, key, set);
    if (own)
        g_ptr_array_add(runner->own, set);
    return set;
}

/* Whether the trial needs files of a build that this process has not made. */
static gboolean lacks_files(const CbSet *set, const CbTrial *trial)
{
    const char *keep_dir = trial->plan ? trial->plan->keep_dir : NULL;
    g_autoptr(CbWords) units = keep_dir ? cb_folder_list(keep_dir, "*", NULL) : NULL;
    return (trial->keeps_build && !set->kept) || (keep_dir && (!units || units->len == 0));
}

static gboolean may_be_cached(const CbCaseRunner *runner)
{
    return runner->settings->cache_dir && !cb_case_traits(runner->c)->hides_compiles;
}

static void restore_experiment(const CbCaseRunner *runner, CbSet *set, const CbTrial *trial)
{
    g_autofree char *key = key_of(&(CbTrial){ .options = trial->options }, trial->alteration);
    set->saved_in = cb_saved_set_folder(runner->runs, trial, key);
    gboolean must_run = cb_case_traits(runner->c)->builds_as_it_runs && lacks_files(set, trial);
    set->restored = set->saved_in && !must_run && cb_saved_set_restore(set);
    set->cached = set->restored && may_be_cached(runner);
}

static CbSet *find_set(CbCaseRunner *runner, const CbTrial *trial, GError **error)
{
    g_autofree char *key = key_of(trial, trial->alteration);
    CbSet *set = g_hash_table_lookup(runner->sets, key);
    if (set)
        return set;
    set =
        add_set(runner, g_steal_pointer(&key), trial->options, !trial->plan && !trial->alteration);
    if (trial->alteration && (trial->alteration->keeps_output || trial->alteration->hook)) {
        set->output = g_new0(CbOutput, 1);
        set->output->runs = g_ptr_array_new_with_free_func((GDestroyNotify)cb_process_result_free);
        set->output->reports = g_ptr_array_new_with_free_func((GDestroyNotify)cb_hook_report_free);
    }
    if (!set->own) {
        restore_experiment(runner, set, trial);
        return set;
    }

    g_autofree char *command = cb_build_command(runner->c, trial->options, runner->settings->nvcc);
    g_autofree char *run_command =
        cb_build_run_command(runner->c, trial->options, runner->settings->nvcc);
    set->outcome->command = cb_intern(command);
    set->outcome->run_command = cb_intern(run_command);
    gboolean stored =
        cb_journal_put_outcome(runner->settings->journal, runner->c->name, set->outcome, error);
    return stored ? set : NULL;
}

void cb_runner_resume(CbCaseRunner *runner, const CbRunCase *earlier)
{
    for (guint id = 0; id < earlier->outcomes->len; id++) {
        const CbOutcome *past = earlier->outcomes->pdata[id];
        g_autoptr(CbOptions) options = cb_options_from_texts(past->flags);
        g_autofree char *key = key_of(&(CbTrial){ .options = options }, NULL);
        /* Another release may have told apart sets that are one to this. Each keeps its id. */
        char *unique = g_hash_table_contains(runner->sets, key) ? g_strdup_printf("%u", id)
                                                                : g_steal_pointer(&key);
        CbSet *set = add_set(runner, unique, options, TRUE);

        const char **flags = set->outcome->flags;
        *set->outcome = *past;
        set->outcome->flags = flags;
        if (past->other_failures) {
            g_hash_table_ref(past->other_failures);
            runner->fails_variously |= past->built;
        }
        if (past->metrics)
            g_hash_table_ref(past->metrics);
        runner->comes_and_goes |= past->verdict == CB_VERDICT_FLAKY;
        if (past->built && past->runs && !cb_outcome_count(past, cb_failure_of(CB_FAILURE_TIMEOUT)))
            cb_time_limits_add_run(runner->runs->time_limits, options, cb_outcome_run_seconds(past),
                                   past->failures < past->runs);
        if (past->hung_after_s > 0)
            cb_time_limits_add_hang(runner->runs->time_limits);
        set->build_failed = cb_outcome_failed(past) && !past->built;
        set->rebuilt = past->plain_runs > 0;
        set->cached = !set->rebuilt && may_be_cached(runner);
    }
}

/* Whether its runs were of a build from a cache that has since been found wrong. */
static gboolean is_stale(const CbCaseRunner *runner, const CbSet *set)
{
    return set->cached && cb_runner_distrusts_cache(runner);
}

/* Whether a set that was put aside would now be given much longer. */
static gboolean gets_longer(const CbCaseRunner *runner, const CbSet *set, const CbTrial *trial)
{
    double brief_s = cb_time_limit(runner->runs->time_limits, trial->options, CB_WAIT_BRIEFLY);
    return !trial->may_put_aside || brief_s > 2 * (double)set->outcome->put_aside_after_s;
}

/* Whether its runs all failed alike or all passed, or it was only built. */
static gboolean is_unanimous(const CbOutcome *outcome)
{
    return outcome->failures ? cb_outcome_count(outcome, outcome->failure) == outcome->runs
                             : outcome->built;
}

guint cb_runner_share(const CbCaseRunner *runner, double seconds)
{
    return cb_case_runs_share(runner->runs, seconds);
}

gboolean cb_runner_spares(const CbCaseRunner *runner, const CbOutcome *outcome)
{
    return runner->settings->searches && !g_atomic_int_get(&runner->comes_and_goes) &&
           outcome->built && outcome->runs > 0 && is_unanimous(outcome) &&
           outcome->runs >= cb_runner_share(runner, cb_outcome_run_seconds(outcome));
}

guint cb_runner_fewest_spared(const CbCaseRunner *runner)
{
    return (guint)g_atomic_int_get(&runner->fewest_spared);
}

static gboolean spare(CbCaseRunner *runner, const CbOutcome *outcome)
{
    if (!cb_runner_spares(runner, outcome))
        return FALSE;
    gint runs = (gint)outcome->runs;
    for (gint fewest; !(fewest = g_atomic_int_get(&runner->fewest_spared)) || fewest > runs;)
        g_atomic_int_compare_and_exchange(&runner->fewest_spared, fewest, runs);
    return TRUE;
}

static gboolean wants_more(CbCaseRunner *runner, const CbSet *set, const CbTrial *trial)
{
    const CbOutcome *outcome = set->outcome;
    if (outcome->put_aside)
        return trial->runs && !trial->build_only && gets_longer(runner, set, trial);
    if (set->build_failed || outcome->verdict == CB_VERDICT_INVALID ||
        outcome->verdict == CB_VERDICT_SKIPPED)
        return FALSE;
    if (trial->build_only || runner->settings->build_only)
        return !outcome->built && (trial->runs || trial->build_only);
    return outcome->runs < trial->runs && !cb_outcome_count(outcome, trial->until) &&
           (outcome->runs < trial->unspared || !spare(runner, outcome));
}

static gboolean needs_work(CbCaseRunner *runner, const CbSet *set, const CbTrial *trial)
{
    return trial->no_cache || trial->retry_alone || (trial->runs && is_stale(runner, set)) ||
           (trial->keeps_build && !set->kept) || (set->restored && lacks_files(set, trial)) ||
           wants_more(runner, set, trial);
}

static void forget_runs(CbSet *set)
{
    CbOutcome *outcome = set->outcome;
    set->order = CB_ORDER_UNKNOWN;
    set->n_reordered = 0;
    outcome->verdict = CB_VERDICT_PENDING;
    outcome->runs = outcome->failures = outcome->plain_runs = 0;
    outcome->failure = NULL;
    outcome->reason = outcome->detail = outcome->log = NULL;
    outcome->built = outcome->no_image = outcome->put_aside = outcome->within_build_limits = FALSE;
    g_clear_pointer(&outcome->other_failures, g_hash_table_unref);
    g_clear_pointer(&outcome->metrics, g_hash_table_unref);
}

gboolean cb_runner_widen(CbCaseRunner *runner)
{
    if (!cb_builder_widen(runner->executor->builder, runner->c))
        return FALSE;
    runner->number = g_atomic_int_add(&n_runners, 1);
    cb_early_builds_free(runner->runs->early_builds);
    runner->runs->early_builds = cb_early_builds_new(runner->executor, runner->c);
    CB_FOR_EACH (CbSet, set, runner->own) {
        if (set->outcome->partial)
            forget_runs(set);
        set->build_failed &= !set->outcome->partial;
    }
    return TRUE;
}

static gboolean store_outcome(const CbCaseRunner *runner, const CbJob *job, GError **error)
{
    cb_saved_set_store(job->set);
    return !job->set->own || cb_journal_put_outcome(runner->settings->journal, runner->c->name,
                                                    job->set->outcome, error);
}

static gboolean run_once(CbCaseRunner *runner, CbJob *job, CbRunResult *result, GError **error)
{
    return cb_job_run_once(job, result, error) &&
           cb_limit_check_judge(runner->limits, job, result, error);
}

/* A broken limit is no other face of a bug: it only shows in the runs that the bug spares. */
static gboolean fails_in_two_ways(const CbOutcome *outcome)
{
    guint ways = outcome->failure && outcome->failure->kind != CB_FAILURE_LIMIT;
    CB_FOR_EACH_ENTRY (other, count, outcome->other_failures)
        ways += !cb_failure_is(other, CB_FAILURE_LIMIT);
    return ways > 1;
}

static gboolean record(CbCaseRunner *runner, CbJob *job, const CbRunResult *result, GError **error)
{
    CbOutcome *outcome = job->set->outcome;
    const CbJudgement *judgement = &result->judgement;
    if (!outcome->log)
        outcome->log = result->log;
    outcome->put_aside = result->put_aside_after_s > 0;
    outcome->put_aside_after_s = (float)result->put_aside_after_s;
    if (!judgement->reason) {
        if (judgement->failure && !outcome->failures) {
            outcome->detail = judgement->detail;
            cb_executor_count(runner->executor, (CbExecutorCounts){ .failed = 1 });
        }
        /* The line may have been chosen before any run had passed. */
        GHashTable *usual = g_atomic_pointer_get(&runner->runs->usual_lines);
        if (judgement->failure && judgement->failure == outcome->failure && usual &&
            g_hash_table_contains(usual, outcome->detail))
            outcome->detail = judgement->detail;
        outcome->reason = NULL;
        cb_outcome_add_runs(outcome, judgement->failure, 1);
        outcome->plain_runs += job->set->rebuilt;
        if (job->set->own && outcome->built && fails_in_two_ways(outcome))
            g_atomic_int_set(&runner->fails_variously, TRUE);
        if (job->set->own && outcome->verdict == CB_VERDICT_FLAKY)
            g_atomic_int_set(&runner->comes_and_goes, TRUE);
    } else if (!outcome->runs) {
        outcome->verdict = result->invalid ? CB_VERDICT_INVALID : CB_VERDICT_SKIPPED;
        outcome->reason = judgement->reason;
        outcome->no_image = judgement->no_image != FALSE;
    }

    g_autofree char *flags = g_strjoinv(" ", (char **)outcome->flags);
    const char *text =
        judgement->reason ? judgement->reason : cb_failure_signature(judgement->failure);
    g_info("%s [%s]%s: %s", runner->c->name, flags, job->set->own ? "" : ", altered",
           text ? text : "pass");
    return store_outcome(runner, job, error);
}

static gboolean agrees(const CbRunResult *result, const CbFailure *cached)
{
    const CbJudgement *judgement = &result->judgement;
    /* Two measurements near a limit may differ by chance, which says nothing against the cache. */
    if (cb_failure_is(cached ? cached : judgement->failure, CB_FAILURE_LIMIT))
        return TRUE;
    if (judgement->reason) /* Unless the cache could not even build it, this says nothing. */
        return !cb_failure_is_of_build(cached);
    return judgement->failure == cached;
}

static gboolean distrust_cache(CbCaseRunner *runner, CbJob *job, const CbFailure *cached,
                               GError **error)
{
    g_atomic_int_set(&runner->distrusts_cache, TRUE);
    g_autofree char *note = g_strdup_printf(
        "THE BUILD CACHE AND PLAIN NVCC DISAGREE on '%s': from the cache it %s%s, but not from "
        "nvcc. Case %s is judged by plain nvcc alone. Please report this; --no-cache avoids it.",
        job->set->outcome->command, cached ? "gives " : "passes", cached ? cached->signature : "",
        runner->c->name);
    g_warning("%s", note);
    forget_runs(job->set);
    job->set->outcome->built = !job->set->build_failed;
    return cb_journal_add_note(runner->settings->journal, note, error);
}

/* Makes the first runs of a build by plain nvcc, whose build from the cache gave `cached`. One run
 * that disagrees may be chance; a streak of them is not. */
static gboolean cross_check(CbCaseRunner *runner, CbJob *job, const CbFailure *cached,
                            CbRunResult *result, GError **error)
{
    CbRunResult results[CB_ODDS_STREAK];
    guint n_results = 0;
    do {
        if (!run_once(runner, job, result, error))
            return FALSE;
        results[n_results++] = *result;
    } while (!agrees(result, cached) && !result->final && n_results < G_N_ELEMENTS(results));

    /* Output that differs between any two builds says nothing against the cache. */
    gboolean about_output = cb_failure_is(cached, CB_FAILURE_OUTPUT) ||
                            cb_failure_is(result->judgement.failure, CB_FAILURE_OUTPUT);
    gboolean excused = about_output && cb_runner_instability(runner);
    if (!agrees(result, cached) && !excused && !distrust_cache(runner, job, cached, error))
        return FALSE;
    for (guint i = 0; i < n_results; i++)
        if (!record(runner, job, &results[i], error))
            return FALSE;
    return TRUE;
}

/* Builds and runs until the job has all that its trial asks for. */
static gboolean satisfy(CbCaseRunner *runner, CbJob *job, GError **error)
{
    CbSet *set = job->set;
    CbTrial *trial = &job->trial;
    if (trial->build_only && !runner->settings->build_only) {
        if (!cb_job_build(job, error))
            return FALSE;
        if (set->outcome->built)
            return store_outcome(runner, job, error);
    }

    if (set->restored && !trial->no_cache && !trial->retry_alone && !wants_more(runner, set, trial))
        return cb_job_build(job, error);

    /* A build whose run would be refused is not worth waiting for. */
    if (!job->folder && !cb_executor_check_runs_left(runner->executor, error))
        return FALSE;
    CbRunResult result = { 0 };
    gboolean must_run = TRUE;
    if (trial->no_cache) /* A confirmation rests on new samples. */
        set->measured = FALSE;
    if (trial->no_cache && !set->rebuilt) {
        gboolean checks = set->cached && is_unanimous(set->outcome);
        set->rebuilt = TRUE;
        g_clear_pointer(&job->folder, cb_build_folder_unref);
        if (checks && !cross_check(runner, job, set->outcome->failure, &result, error))
            return FALSE;
        must_run = !checks;
    }
    for (; must_run || (!result.final && wants_more(runner, set, trial)); must_run = FALSE) {
        if (!run_once(runner, job, &result, error) || !record(runner, job, &result, error))
            return FALSE;
        trial->retry_alone = FALSE;
    }
    return TRUE;
}

static gboolean do_job(CbCaseRunner *runner, CbJob *job, const char *build_key, GError **error)
{
    CbRecentBuilds *recent = runner->executor->recent_builds;
    job->no_cache = cb_runner_distrusts_cache(runner);
    job->folder = cb_recent_builds_take(recent, build_key);
    if (job->folder && job->folder->build->staged && (job->no_cache || job->set->rebuilt))
        g_clear_pointer(&job->folder, cb_build_folder_unref);
    if (is_stale(runner, job->set)) {
        forget_runs(job->set);
        job->set->cached = job->set->measured = FALSE;
    }
    gboolean satisfied = satisfy(runner, job, error);
    if (satisfied && job->folder && cb_job_can_run(job))
        cb_recent_builds_put(recent, build_key, job->folder, runner->c);
    else if (job->folder)
        cb_build_folder_unref(job->folder);
    return satisfied;
}

static void do_group(void *data)
{
    const JobGroup *group = data;
    CbExecutor *executor = group->runner->executor;
    for (guint i = 0; i < group->jobs->len; i++) {
        g_autoptr(GError) error = NULL;
        CbJob *job = &g_array_index(group->jobs, CbJob, i);
        if (!cb_executor_check(executor, &error) ||
            !do_job(group->runner, job, group->build_key, &error))
            cb_executor_abandon(executor, error);
        cb_executor_count(executor, (CbExecutorCounts){ .done = 1 });
    }
}

static void free_group(void *data)
{
    JobGroup *group = data;
    g_free(group->build_key);
    g_array_unref(group->jobs);
    g_free(group);
}

/* An alteration that only changes how the program is run needs no build of its own. */
static char *build_key_of(const CbCaseRunner *runner, const CbTrial *trial)
{
    const CbAlteration *alteration = trial->alteration;
    gboolean own_build = alteration && (alteration->c || cb_case_traits(runner->c)->hides_compiles);
    g_autofree char *key = key_of(trial, own_build ? alteration : NULL);
    gboolean is_partial =
        cb_builder_is_partial(runner->executor->builder, runner->c, trial->options);
    return g_strdup_printf("%d %d %s", runner->number, is_partial, key);
}

/* Two trials of one set in a batch become one job that satisfies both. */
static void merge(CbTrial *into, const CbTrial *trial)
{
    into->runs = MAX(into->runs, trial->runs);
    if (into->until != trial->until)
        into->until = NULL;
    into->build_only &= trial->build_only;
    into->no_cache |= trial->no_cache;
    into->retry_alone |= trial->retry_alone;
    into->keeps_build |= trial->keeps_build;
    into->unspared = MAX(into->unspared, trial->unspared);
    into->no_image_fails |= trial->no_image_fails;
    into->may_put_aside &= trial->may_put_aside;
}

static void add_job(JobGroup *group, CbSet *set, const CbTrial *trial)
{
    CB_FOR_EACH_STRUCT (CbJob, job, group->jobs) {
        if (job->set == set) {
            merge(&job->trial, trial);
            return;
        }
    }
    CB_APPEND(group->jobs, CbJob, .runs = group->runner->runs, .set = set, .trial = *trial);
    cb_executor_expect(group->runner->executor, 1);
}

/* How many sets may be worked on at once. Each has a folder, which for a project is a copy of the
 * whole tree. */
static guint concurrency(const CbCaseRunner *runner)
{
    const CbExecutorSettings *settings = runner->settings;
    guint busy = settings->jobs + settings->gpus->devices->len + 1;
    gboolean staged = cb_case_traits(runner->c)->has_loose_sources && settings->cache_dir;
    return MAX(busy, staged ? MIN(CELLS_PER_CORE * settings->jobs, MOST_AT_ONCE) : 0);
}

static gboolean try_batch(CbCaseRunner *runner, CbTrial *trials, guint n_trials, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) by_build = g_hash_table_new(g_str_hash, g_str_equal);
    for (CbTrial *trial = trials; trial < trials + n_trials; trial++) {
        g_autoptr(GError) journal_error = NULL;
        CbSet *set = find_set(runner, trial, &journal_error);
        if (!set) {
            cb_executor_abandon(runner->executor, journal_error);
            return cb_executor_check(runner->executor, error);
        }
        trial->outcome = set->outcome;
        trial->output = set->output;
        if (!needs_work(runner, set, trial))
            continue;
        if (!trial->build_only)
            cb_replays_stop(&runner->replays);
        g_autofree char *key = build_key_of(runner, trial);
        JobGroup *group = g_hash_table_lookup(by_build, key);
        if (!group) {
            group = CB_NEW(JobGroup, runner, g_steal_pointer(&key),
                           g_array_new(FALSE, FALSE, sizeof(CbJob)));
            g_hash_table_insert(by_build, group->build_key, group);
            g_ptr_array_add(groups, group);
        }
        add_job(group, set, trial);
    }
    cb_executor_for_each(runner->executor, groups, concurrency(runner), do_group);
    if (groups->len > 0 ? !cb_executor_check(runner->executor, error)
                        : !cb_executor_check_faults(runner->executor, error))
        return FALSE;
    for (CbTrial *trial = trials; trial < trials + n_trials; trial++)
        if (trial->keeps_build)
            trial->build = find_set(runner, trial, NULL)->kept->build;
    return TRUE;
}

static CbSet *lookup_own(const CbCaseRunner *runner, const CbOptions *options)
{
    g_autofree char *key = key_of(&(CbTrial){ .options = options }, NULL);
    return g_hash_table_lookup(runner->sets, key);
}

void cb_runner_expect_pass(CbCaseRunner *runner, const CbOptions *options)
{
    CbSet *set = find_set(runner, &(CbTrial){ .options = options }, NULL);
    if (set) /* Otherwise the journal has failed, and will again. */
        set->is_good = TRUE;
}

CbRunsSeen cb_runner_runs_seen(const CbCaseRunner *runner)
{
    return cb_time_limits_seen(runner->runs->time_limits);
}

double cb_runner_build_seconds(const CbCaseRunner *runner)
{
    return g_atomic_int_get(&runner->runs->first_build_ms) / 1000.0;
}

double cb_runner_time_limit(const CbCaseRunner *runner, const CbOptions *options)
{
    return cb_time_limit(runner->runs->time_limits, options, CB_WAIT_IN_FULL);
}

gboolean cb_runner_has_hung(const CbCaseRunner *runner, const CbOptions *options)
{
    const CbSet *set = lookup_own(runner, options);
    return set && cb_runner_runs_seen(runner).sets_limits &&
           2 * (double)set->outcome->hung_after_s > cb_runner_time_limit(runner, options);
}

/* Tries anew the case's own sets that later runs have shown to be misjudged, until there are none.
 * An experiment's is tried anew when it is next asked for. */
static gboolean judge_again(CbCaseRunner *runner, GError **error)
{
    while (runner->corrections != runner->runs->corrections) {
        runner->corrections = runner->runs->corrections;
        g_autoptr(GPtrArray) options =
            g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
        g_autofree CbTrial *trials = g_new0(CbTrial, runner->own->len);
        CB_FOR_EACH_ENTRY (key, value, runner->sets) {
            CbSet *set = value;
            if (!set->own && cb_case_runs_misjudged(runner->runs, set))
                forget_runs(set);
        }
        CB_FOR_EACH (CbSet, set, runner->own) {
            if (!cb_case_runs_misjudged(runner->runs, set))
                continue;
            forget_runs(set);
            g_ptr_array_add(options, cb_runner_options(runner, set_index));
            trials[options->len - 1] =
                (CbTrial){ .options = options->pdata[options->len - 1], .runs = runner->c->repeat };
        }
        if (!try_batch(runner, trials, options->len, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cb_runner_try(CbCaseRunner *runner, CbTrial *trials, guint n_trials, GError **error)
{
    gint corrections = runner->corrections;
    if (!try_batch(runner, trials, n_trials, error) || !judge_again(runner, error))
        return FALSE;
    if (runner->corrections == corrections)
        return TRUE;
    return cb_runner_try(runner, trials, n_trials, error);
}

gboolean cb_runner_replay(CbCaseRunner *runner, CbReplayTrial *trials, guint n_trials,
                          GError **error)
{
    return cb_replays_run(&runner->replays, trials, n_trials, error);
}

void cb_runner_stop_replays(CbCaseRunner *runner)
{
    cb_replays_stop(&runner->replays);
}

void cb_runner_build_early(CbCaseRunner *runner, const CbOptions *options, gboolean no_cache)
{
    if (runner->settings->jobs == 1 || cb_case_traits(runner->c)->builds_as_it_runs ||
        cb_runner_distrusts_cache(runner))
        return;
    const CbSet *set = lookup_own(runner, options);
    if (!set || (no_cache ? !set->rebuilt : set->outcome->verdict == CB_VERDICT_PENDING))
        cb_early_builds_start(runner->runs->early_builds, options, no_cache);
}

/* Builds and runs the reference once more, in a later second, to see whether it prints the time of
 * either. The cache would repeat the first build's __TIME__. A partial build compiles no host code,
 * so it is only run. */
static gboolean rebuild_reference(CbCaseRunner *runner, CbTrial *trial, GError **error)
{
    gint64 wait_us = G_USEC_PER_SEC - g_get_real_time() % G_USEC_PER_SEC + CLOCK_LAG_US;
    trial->no_cache = !cb_builder_is_partial(runner->executor->builder, runner->c, trial->options);
    trial->runs += !trial->no_cache;
    return cb_shutdown_sleep((double)wait_us / G_USEC_PER_SEC, error) &&
           cb_runner_try(runner, trial, 1, error);
}

gboolean cb_runner_set_reference(CbCaseRunner *runner, const CbOptions *options, GError **error)
{
    const CbCompare *compare = &runner->c->compare;
    if (compare->launches && (!runner->c->gpu || cb_case_traits(runner->c)->hides_compiles))
        return cb_fail(error, CB_ERROR_INPUT, "%s: launches cannot be compared %s", runner->c->name,
                       runner->c->gpu ? "for a script\nhint: use --build and --run"
                                      : "in a case that uses no GPU");
    if (compare->enabled && cb_case_only_builds(runner->c))
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: there is nothing to compare, since it is only built\nhint: %s",
                       runner->c->name,
                       runner->c->project ? "give the test with --run"
                                          : "build a whole program, without -c or the like");
    if (!compare->enabled && !compare->launches && runner->c->measured.metrics->len == 0)
        return TRUE;
    CbTrial trial = { .options = options, .unspared = G_MAXUINT };
    CbSet *set = find_set(runner, &trial, error);
    if (!set || !cb_limit_check_set_reference(runner->limits, options, set->outcome, error))
        return FALSE;
    if ((!compare->enabled && !compare->launches) || runner->reference.outcome)
        return TRUE;
    runner->reference.outcome = set->outcome;
    set->is_reference = TRUE;
    gboolean is_partial = cb_builder_is_partial(runner->executor->builder, runner->c, options);
    trial.runs = set->outcome->runs + (compare->enabled && !is_partial ? REFERENCE_RUNS : 1);
    if (!cb_runner_try(runner, &trial, 1, error))
        return FALSE;
    if (runner->reference.results)
        return cb_runner_instability(runner) || rebuild_reference(runner, &trial, error);
    if (!cb_outcome_failed(set->outcome))
        return TRUE;
    g_autofree char *note = g_strdup_printf(
        "The baseline of %s fails, so there is nothing to compare with: a pass means only that "
        "it did not fail otherwise.",
        runner->c->name);
    return cb_journal_add_note(runner->settings->journal, note, error);
}

/* The journal does not hold what a resumed run printed. */
static gboolean read_resumed_output(CbCaseRunner *runner, GError **error)
{
    const CbOutcome *passing = NULL;
    gboolean found_nan = FALSE;
    CB_FOR_EACH (const CbSet, set, runner->own) {
        found_nan |= cb_outcome_count(set->outcome, cb_failure_of(CB_FAILURE_NAN)) > 0;
        if (!passing && set->outcome->verdict == CB_VERDICT_PASS)
            passing = set->outcome;
    }
    if (found_nan && passing) {
        g_autoptr(CbOptions) options = cb_runner_options(runner, passing->id);
        return cb_runner_try(runner, &(CbTrial){ options, .runs = passing->runs + 1 }, 1, error);
    }
    CB_FOR_EACH (CbSet, set, runner->own)
        set->has_nan = set->outcome->verdict == CB_VERDICT_PASS;
    runner->runs->has_unread_passes = passing != NULL;
    return TRUE;
}

gboolean cb_runner_read_output(CbCaseRunner *runner, GError **error)
{
    if (runner->c->compare.enabled || runner->c->compare.launches)
        return TRUE;
    runner->runs->labels = cb_nan_labels_new();
    return read_resumed_output(runner, error);
}

gboolean cb_runner_compare_output(CbCaseRunner *runner, const CbOptions *a, const CbOptions *b,
                                  CbSteadyDifference *difference, GError **error)
{
    CbTrial trials[] = { { .options = a }, { .options = b } };
    const CbSet *sets[G_N_ELEMENTS(trials)];
    *difference = (CbSteadyDifference){ 0 };
    for (guint i = 0; i < G_N_ELEMENTS(trials); i++) {
        if (!(sets[i] = find_set(runner, &trials[i], error)))
            return FALSE;
        if (!sets[i]->steady || sets[i]->outcome->verdict != CB_VERDICT_PASS)
            return TRUE;
        trials[i].runs = sets[i]->outcome->runs + (cb_steady_output_runs(sets[i]->steady) == 1);
    }
    if (!cb_steady_output_compare(sets[0]->steady, sets[1]->steady).options)
        return TRUE;
    if (!cb_runner_try(runner, trials, G_N_ELEMENTS(trials), error))
        return FALSE;
    *difference = cb_steady_output_compare(sets[0]->steady, sets[1]->steady);
    return TRUE;
}

const char *cb_runner_written_file(const CbCaseRunner *runner)
{
    return g_atomic_pointer_get(&runner->runs->written_file);
}

gboolean cb_runner_measure_cost(CbCaseRunner *runner, const CbOptions *options,
                                const CbOptions *failing, const CbFailure *failure,
                                GHashTable **cost, GError **error)
{
    return cb_measure_cost(runner->runs, options, failing, failure, cost, error);
}
