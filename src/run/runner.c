/* A subject's memory of what was tried, and its batches. */
#include "cudabisect/base/intern.h"
#include "cudabisect/base/shutdown.h"
#include "trial.h"

enum {
    REFERENCE_RUNS = 2,   /* of its first build */
    CLOCK_LAG_US = 20000, /* time() reads a clock that moves only with the kernel's ticks */
    CELLS_PER_CORE = 16, /* in flight, so that cores find work while cells wait for shared stages */
    MOST_IN_FLIGHT = 256,
};

static void free_entry(gpointer data)
{
    CbLedgerEntry *entry = data;
    cb_outcome_free(entry->outcome);
    g_free(entry);
}

CbCaseRunner *cb_runner_new(CbExecutor *executor, const CbCase *c, CbInputs *inputs,
                            const CbGpu *gpu)
{
    CbCaseRunner *runner = g_new0(CbCaseRunner, 1);
    runner->executor = executor;
    runner->c = c;
    runner->inputs = inputs;
    runner->gpu = gpu;
    runner->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    runner->own = g_ptr_array_new();
    runner->turn = cb_slots_new(1);
    runner->recheck = cb_slots_new(1);
    runner->shared_runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&runner->lock);
    g_cond_init(&runner->shared_run_done);
    return runner;
}

void cb_runner_free(CbCaseRunner *runner)
{
    g_hash_table_unref(runner->entries);
    g_ptr_array_unref(runner->own);
    cb_slots_free(runner->turn);
    cb_slots_free(runner->recheck);
    g_hash_table_unref(runner->shared_runs);
    if (runner->reference_output)
        g_string_free(runner->reference_output, TRUE);
    g_free(runner->reference_folder);
    g_mutex_clear(&runner->lock);
    g_cond_clear(&runner->shared_run_done);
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

const CbGpu *cb_runner_gpu(const CbCaseRunner *runner)
{
    return runner->gpu;
}

const char *cb_runner_instability(const CbCaseRunner *runner)
{
    return g_atomic_pointer_get(&runner->instability);
}

gboolean cb_runner_fails_variously(const CbCaseRunner *runner)
{
    return g_atomic_int_get(&runner->fails_variously);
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
    return ((const CbLedgerEntry *)runner->own->pdata[id])->outcome;
}

CbOptions *cb_runner_options(const CbCaseRunner *runner, guint id)
{
    return cb_options_from_texts(cb_runner_outcome(runner, id)->flags);
}

/* A digest, since a sweep keeps one for every cell. */
static char *key_of(const CbTrial *trial)
{
    g_autofree char *options = cb_options_key(trial->options);
    g_autofree char *plan = trial->plan ? cb_plan_key(trial->plan) : NULL;
    g_autofree char *key =
        g_strjoin("\n\n", options, trial->variant ? trial->variant->label : "", plan, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, key, -1);
}

/* Takes `key`. */
static CbLedgerEntry *add_entry(CbCaseRunner *runner, char *key, const CbOptions *options,
                                gboolean own)
{
    CbLedgerEntry *entry = g_new0(CbLedgerEntry, 1);
    entry->own = own != FALSE;
    entry->outcome = cb_outcome_new(own ? runner->own->len : G_MAXUINT, cb_options_texts(options));
    g_hash_table_insert(runner->entries, key, entry);
    if (own)
        g_ptr_array_add(runner->own, entry);
    return entry;
}

static CbLedgerEntry *find_entry(CbCaseRunner *runner, const CbTrial *trial, GError **error)
{
    g_autofree char *key = key_of(trial);
    CbLedgerEntry *entry = g_hash_table_lookup(runner->entries, key);
    if (entry)
        return entry;
    entry =
        add_entry(runner, g_steal_pointer(&key), trial->options, !trial->plan && !trial->variant);
    if (!entry->own)
        return entry;

    const CbExecutorSettings *settings = &runner->executor->settings;
    g_autofree char *command = cb_build_command(runner->c, trial->options, settings->nvcc);
    g_autofree char *run_command = cb_build_run_command(runner->c, trial->options);
    entry->outcome->command = cb_intern(command);
    entry->outcome->run_command = cb_intern(run_command);
    gboolean stored =
        cb_journal_put_outcome(settings->journal, runner->c->name, entry->outcome, error);
    return stored ? entry : NULL;
}

void cb_runner_resume(CbCaseRunner *runner, const CbRunCase *earlier)
{
    for (guint id = 0; id < earlier->outcomes->len; id++) {
        const CbOutcome *past = earlier->outcomes->pdata[id];
        g_autoptr(CbOptions) options = cb_options_from_texts(past->flags);
        g_autofree char *key = key_of(&(CbTrial){ .options = options });
        /* Another release may have told apart sets that are one to this. Each keeps its id. */
        char *unique = g_hash_table_contains(runner->entries, key) ? g_strdup_printf("%u", id)
                                                                   : g_steal_pointer(&key);
        CbLedgerEntry *entry = add_entry(runner, unique, options, TRUE);

        const char **flags = entry->outcome->flags;
        *entry->outcome = *past;
        entry->outcome->flags = flags;
        if (past->other_failures) {
            g_hash_table_ref(past->other_failures);
            runner->fails_variously |= past->built;
        }
        if (past->metrics)
            g_hash_table_ref(past->metrics);
        entry->broken = cb_outcome_failed(past) && !past->built;
        entry->staged =
            runner->executor->settings.cache_dir && !cb_case_traits(runner->c)->hides_compiles;
    }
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
    into->no_image_fails |= trial->no_image_fails;
}

/* A cell in flight has a folder, which for a project is a copy of the whole tree. */
static guint flight_limit(const CbCaseRunner *runner)
{
    const CbExecutorSettings *settings = &runner->executor->settings;
    guint busy = settings->jobs + settings->gpus->devices->len + 1;
    gboolean staged = cb_case_traits(runner->c)->has_loose_sources && settings->cache_dir;
    return MAX(busy, staged ? MIN(CELLS_PER_CORE * settings->jobs, MOST_IN_FLIGHT) : 0);
}

static void work_through(CbCaseRunner *runner, CbJob *jobs, guint n_jobs)
{
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    guint limit = flight_limit(runner);
    cb_executor_expect(runner->executor, (int)n_jobs);
    for (guint started = 0, ended = 0; ended < n_jobs; ended++) {
        for (; started < n_jobs && started - ended < limit; started++) {
            jobs[started].finished = finished;
            g_thread_pool_push(runner->executor->workers, &jobs[started], NULL);
        }
        g_async_queue_pop(finished);
    }
}

gboolean cb_runner_try(CbCaseRunner *runner, CbTrial *trials, guint n_trials, GError **error)
{
    g_autofree CbJob *jobs = g_new0(CbJob, n_trials);
    guint n_jobs = 0;
    for (CbTrial *trial = trials; trial < trials + n_trials; trial++) {
        g_autoptr(GError) failure = NULL;
        CbLedgerEntry *entry = find_entry(runner, trial, &failure);
        if (!entry) {
            cb_executor_abandon(runner->executor, failure);
            break;
        }
        trial->outcome = entry->outcome;
        if (!cb_attempt_needed(runner, entry, trial))
            continue;
        if (entry->job) {
            merge(&entry->job->trial, trial);
        } else {
            entry->job = &jobs[n_jobs++];
            *entry->job = (CbJob){ .runner = runner, .entry = entry, .trial = *trial };
        }
    }
    work_through(runner, jobs, n_jobs);
    for (guint i = 0; i < n_jobs; i++)
        jobs[i].entry->job = NULL;
    return cb_executor_check(runner->executor, error);
}

/* Builds and runs the reference once more, in a later second, to see whether it prints the time of
 * either. The cache would repeat the first build's __TIME__. */
static gboolean rebuild_reference(CbCaseRunner *runner, CbTrial *trial, GError **error)
{
    gint64 wait_us = G_USEC_PER_SEC - g_get_real_time() % G_USEC_PER_SEC + CLOCK_LAG_US;
    trial->no_cache = TRUE;
    return cb_shutdown_sleep((double)wait_us / G_USEC_PER_SEC, error) &&
           cb_runner_try(runner, trial, 1, error);
}

gboolean cb_runner_set_reference(CbCaseRunner *runner, const CbOptions *options, GError **error)
{
    if (!runner->c->compare.enabled || runner->reference)
        return TRUE;
    CbTrial trial = { .options = options };
    runner->reference = find_entry(runner, &trial, error);
    if (!runner->reference)
        return FALSE;
    trial.runs = runner->reference->outcome->runs + REFERENCE_RUNS;
    if (!cb_runner_try(runner, &trial, 1, error))
        return FALSE;
    if (runner->reference_output)
        return cb_runner_instability(runner) || rebuild_reference(runner, &trial, error);
    if (!cb_outcome_failed(trial.outcome))
        return TRUE;
    g_autofree char *note = g_strdup_printf(
        "The baseline of %s fails, so there is no output to compare with: a pass means only that "
        "it did not fail otherwise.",
        runner->c->name);
    return cb_journal_add_note(runner->executor->settings.journal, note, error);
}
