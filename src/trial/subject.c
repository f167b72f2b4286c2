/* A subject's memory of what was tried, and its batches. */
#include "cudabisect/intern.h"
#include "cudabisect/shutdown.h"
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

CbSubject *cb_subject_new(CbLab *lab, const CbCase *c, CbInputs *inputs, const CbGpu *gpu)
{
    CbSubject *subject = g_new0(CbSubject, 1);
    subject->lab = lab;
    subject->c = c;
    subject->inputs = inputs;
    subject->gpu = gpu;
    subject->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    subject->own = g_ptr_array_new();
    subject->turn = cb_slots_new(1);
    subject->recheck = cb_slots_new(1);
    subject->shared_runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&subject->lock);
    g_cond_init(&subject->shared_run_done);
    return subject;
}

void cb_subject_free(CbSubject *subject)
{
    g_hash_table_unref(subject->entries);
    g_ptr_array_unref(subject->own);
    cb_slots_free(subject->turn);
    cb_slots_free(subject->recheck);
    g_hash_table_unref(subject->shared_runs);
    if (subject->reference_output)
        g_string_free(subject->reference_output, TRUE);
    g_free(subject->reference_folder);
    g_mutex_clear(&subject->lock);
    g_cond_clear(&subject->shared_run_done);
    g_free(subject);
}

CbLab *cb_subject_lab(const CbSubject *subject)
{
    return subject->lab;
}

const CbCase *cb_subject_case(const CbSubject *subject)
{
    return subject->c;
}

const CbGpu *cb_subject_gpu(const CbSubject *subject)
{
    return subject->gpu;
}

const char *cb_subject_instability(const CbSubject *subject)
{
    return g_atomic_pointer_get(&subject->instability);
}

gboolean cb_subject_fails_variously(const CbSubject *subject)
{
    return g_atomic_int_get(&subject->fails_variously);
}

gboolean cb_subject_distrusts_cache(const CbSubject *subject)
{
    return g_atomic_int_get(&subject->distrusts_cache);
}

guint cb_subject_count(const CbSubject *subject)
{
    return subject->own->len;
}

const CbOutcome *cb_subject_outcome(const CbSubject *subject, guint id)
{
    return ((const CbLedgerEntry *)subject->own->pdata[id])->outcome;
}

CbOptions *cb_subject_options(const CbSubject *subject, guint id)
{
    return cb_options_from_texts(cb_subject_outcome(subject, id)->flags);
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
static CbLedgerEntry *add_entry(CbSubject *subject, char *key, const CbOptions *options,
                                gboolean own)
{
    CbLedgerEntry *entry = g_new0(CbLedgerEntry, 1);
    entry->own = own != FALSE;
    entry->outcome = cb_outcome_new(own ? subject->own->len : G_MAXUINT, cb_options_texts(options));
    g_hash_table_insert(subject->entries, key, entry);
    if (own)
        g_ptr_array_add(subject->own, entry);
    return entry;
}

static CbLedgerEntry *find_entry(CbSubject *subject, const CbTrial *trial, GError **error)
{
    g_autofree char *key = key_of(trial);
    CbLedgerEntry *entry = g_hash_table_lookup(subject->entries, key);
    if (entry)
        return entry;
    entry =
        add_entry(subject, g_steal_pointer(&key), trial->options, !trial->plan && !trial->variant);
    if (!entry->own)
        return entry;

    const CbLabSettings *settings = &subject->lab->settings;
    g_autofree char *command = cb_build_command(subject->c, trial->options, settings->nvcc);
    g_autofree char *run_command = cb_build_run_command(subject->c, trial->options);
    entry->outcome->command = cb_intern(command);
    entry->outcome->run_command = cb_intern(run_command);
    gboolean stored =
        cb_journal_put_outcome(settings->journal, subject->c->name, entry->outcome, error);
    return stored ? entry : NULL;
}

void cb_subject_recall(CbSubject *subject, const CbRunCase *earlier)
{
    for (guint id = 0; id < earlier->outcomes->len; id++) {
        const CbOutcome *past = earlier->outcomes->pdata[id];
        g_autoptr(CbOptions) options = cb_options_from_texts(past->flags);
        g_autofree char *key = key_of(&(CbTrial){ .options = options });
        /* Another release may have told apart sets that are one to this. Each keeps its id. */
        char *unique = g_hash_table_contains(subject->entries, key) ? g_strdup_printf("%u", id)
                                                                    : g_steal_pointer(&key);
        CbLedgerEntry *entry = add_entry(subject, unique, options, TRUE);

        const char **flags = entry->outcome->flags;
        *entry->outcome = *past;
        entry->outcome->flags = flags;
        if (past->other_signatures) {
            g_hash_table_ref(past->other_signatures);
            subject->fails_variously |= past->built;
        }
        entry->broken = cb_outcome_failed(past) && !past->built;
        entry->staged = subject->lab->settings.cache_dir && subject->c->kind != CB_CASE_SCRIPT;
    }
}

/* Two trials of one set in a batch become one job that satisfies both. */
static void merge(CbTrial *into, const CbTrial *trial)
{
    into->runs = MAX(into->runs, trial->runs);
    if (g_strcmp0(into->until, trial->until) != 0)
        into->until = NULL;
    into->build_only &= trial->build_only;
    into->afresh |= trial->afresh;
    into->patient |= trial->patient;
    into->users_own |= trial->users_own;
}

/* A cell in flight has a folder, which for a project is a copy of the whole tree. */
static guint flight_limit(const CbSubject *subject)
{
    const CbLabSettings *settings = &subject->lab->settings;
    guint busy = settings->jobs + settings->gpus->devices->len + 1;
    gboolean staged = subject->c->kind == CB_CASE_SOURCES && settings->cache_dir;
    return MAX(busy, staged ? MIN(CELLS_PER_CORE * settings->jobs, MOST_IN_FLIGHT) : 0);
}

static void work_through(CbSubject *subject, CbJob *jobs, guint n_jobs)
{
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    guint limit = flight_limit(subject);
    cb_lab_forecast(subject->lab, (int)n_jobs);
    for (guint started = 0, ended = 0; ended < n_jobs; ended++) {
        for (; started < n_jobs && started - ended < limit; started++) {
            jobs[started].finished = finished;
            g_thread_pool_push(subject->lab->workers, &jobs[started], NULL);
        }
        g_async_queue_pop(finished);
    }
}

gboolean cb_subject_try(CbSubject *subject, CbTrial *trials, guint n_trials, GError **error)
{
    g_autofree CbJob *jobs = g_new0(CbJob, n_trials);
    guint n_jobs = 0;
    for (CbTrial *trial = trials; trial < trials + n_trials; trial++) {
        g_autoptr(GError) failure = NULL;
        CbLedgerEntry *entry = find_entry(subject, trial, &failure);
        if (!entry) {
            cb_lab_abandon(subject->lab, failure);
            break;
        }
        trial->outcome = entry->outcome;
        if (!cb_attempt_needed(subject, entry, trial))
            continue;
        if (entry->job) {
            merge(&entry->job->trial, trial);
        } else {
            entry->job = &jobs[n_jobs++];
            *entry->job = (CbJob){ .subject = subject, .entry = entry, .trial = *trial };
        }
    }
    work_through(subject, jobs, n_jobs);
    for (guint i = 0; i < n_jobs; i++)
        jobs[i].entry->job = NULL;
    return cb_lab_check(subject->lab, error);
}

/* Builds and runs the reference once more, in a later second, to see whether it prints the time of
 * either. The cache would repeat the first build's __TIME__. */
static gboolean rebuild_reference(CbSubject *subject, CbTrial *trial, GError **error)
{
    gint64 wait_us = G_USEC_PER_SEC - g_get_real_time() % G_USEC_PER_SEC + CLOCK_LAG_US;
    trial->afresh = TRUE;
    return cb_shutdown_sleep((double)wait_us / G_USEC_PER_SEC, error) &&
           cb_subject_try(subject, trial, 1, error);
}

gboolean cb_subject_set_reference(CbSubject *subject, const CbOptions *options, GError **error)
{
    if (!subject->c->compare.enabled || subject->reference)
        return TRUE;
    CbTrial trial = { .options = options };
    subject->reference = find_entry(subject, &trial, error);
    if (!subject->reference)
        return FALSE;
    trial.runs = subject->reference->outcome->runs + REFERENCE_RUNS;
    if (!cb_subject_try(subject, &trial, 1, error))
        return FALSE;
    if (subject->reference_output)
        return cb_subject_instability(subject) || rebuild_reference(subject, &trial, error);
    if (!cb_outcome_failed(trial.outcome))
        return TRUE;
    g_autofree char *note = g_strdup_printf(
        "The baseline of %s fails, so there is no output to compare with: a pass means only that "
        "it did not fail otherwise.",
        subject->c->name);
    return cb_journal_add_note(subject->lab->settings.journal, note, error);
}
