#include "run_once.h"

struct CbEarlyBuilds {
    CbExecutor *executor;
    const CbCase *c;
    GMutex lock; /* guards `threads` */
    /* By key_of(): a GThread that returns a CbBuildFolder or NULL. It is NULL itself once a trial
     * has asked for that build. */
    GHashTable *threads;
};

typedef struct {
    const CbEarlyBuilds *early;
    CbOptions *options;
    gboolean plain;
} Order;

/* A digest, since a sweep keeps one for every cell. */
static char *key_of(const CbOptions *options, gboolean plain)
{
    g_autofree char *of_options = cb_options_key(options);
    g_autofree char *key = g_strconcat(plain ? "plain\n" : "cached\n", of_options, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, key, -1);
}

static void *build(void *data)
{
    g_autofree Order *order = data;
    g_autoptr(CbOptions) options = order->options;
    CbBuildRequest request = { .c = order->early->c, .options = options, .plain = order->plain };
    return cb_executor_build(order->early->executor, request, NULL);
}

CbEarlyBuilds *cb_early_builds_new(CbExecutor *executor, const CbCase *c)
{
    CbEarlyBuilds *early =
        CB_NEW(CbEarlyBuilds, .executor = executor, .c = c, .threads = cb_table_new(NULL));
    g_mutex_init(&early->lock);
    return early;
}

void cb_early_builds_free(CbEarlyBuilds *early)
{
    CB_FOR_EACH_ENTRY (key, thread, early->threads) {
        CbBuildFolder *folder = thread ? g_thread_join(thread) : NULL;
        if (folder)
            cb_build_folder_unref(folder);
    }
    g_hash_table_unref(early->threads);
    g_mutex_clear(&early->lock);
    g_free(early);
}

void cb_early_builds_start(CbEarlyBuilds *early, const CbOptions *options, gboolean plain)
{
    g_autofree char *key = key_of(options, plain);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&early->lock);
    if (g_hash_table_contains(early->threads, key))
        return;
    Order *order = CB_NEW(Order, early, cb_options_copy(options), plain);
    g_hash_table_insert(early->threads, g_steal_pointer(&key), g_thread_new("build", build, order));
}

CbBuildFolder *cb_early_builds_take(CbEarlyBuilds *early, const CbOptions *options, gboolean plain)
{
    g_autofree char *key = key_of(options, plain);
    g_mutex_lock(&early->lock);
    GThread *thread = g_hash_table_lookup(early->threads, key);
    g_hash_table_insert(early->threads, g_steal_pointer(&key), NULL);
    g_mutex_unlock(&early->lock);
    return thread ? g_thread_join(thread) : NULL;
}
