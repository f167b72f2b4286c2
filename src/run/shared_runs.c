#include "run_once.h"

struct CbSharedRuns {
    GMutex lock; /* guards `programs` and its arrays */
    GCond added;
    GHashTable *programs; /* GArray of CbRunResult, which is empty during the first run */
};

CbSharedRuns *cb_shared_runs_new(void)
{
    CbSharedRuns *shared = g_new(CbSharedRuns, 1);
    g_mutex_init(&shared->lock);
    g_cond_init(&shared->added);
    shared->programs = cb_table_new((GDestroyNotify)g_array_unref);
    return shared;
}

void cb_shared_runs_free(CbSharedRuns *shared)
{
    g_hash_table_unref(shared->programs);
    g_cond_clear(&shared->added);
    g_mutex_clear(&shared->lock);
    g_free(shared);
}

gboolean cb_shared_runs_await_first(CbSharedRuns *shared, const char *program, CbRunResult *result)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->lock);
    const GArray *results = g_hash_table_lookup(shared->programs, program);
    if (!results) {
        g_hash_table_insert(shared->programs, g_strdup(program),
                            g_array_new(FALSE, FALSE, sizeof(CbRunResult)));
        return FALSE;
    }
    while (results->len == 0)
        g_cond_wait(&shared->added, &shared->lock);
    *result = g_array_index(results, CbRunResult, 0);
    return TRUE;
}

gboolean cb_shared_runs_get(CbSharedRuns *shared, const char *program, guint index,
                            CbRunResult *result)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->lock);
    const GArray *results = g_hash_table_lookup(shared->programs, program);
    if (!results || index >= results->len)
        return FALSE;
    *result = g_array_index(results, CbRunResult, index);
    return TRUE;
}

void cb_shared_runs_add(CbSharedRuns *shared, const char *program, guint index,
                        const CbRunResult *result)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->lock);
    GArray *results = g_hash_table_lookup(shared->programs, program);
    if (!results || index != results->len)
        return;
    g_array_append_vals(results, result, 1);
    g_cond_broadcast(&shared->added);
}
