#include "early_builds.h"

struct CbEarlyBuilds {
    CbExecutor *executor;
    const CbCase *c;
    GMutex lock;         /* guards `threads` */
    GHashTable *threads; /* GThread that returns a CbBuildFolder or NULL, by key_of() */
};

typedef struct {
    const CbEarlyBuilds *early;
    CbOptions *options;
    gboolean plain;
} Order;

static char *key_of(const CbOptions *options, gboolean plain)
{
    g_autofree char *key = cb_options_key(options);
    return g_strconcat(plain ? "plain\n" : "cached\n", key, NULL);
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
    CbEarlyBuilds *early = g_new(CbEarlyBuilds, 1);
    *early = (CbEarlyBuilds){
        .executor = executor,
        .c = c,
        .threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_mutex_init(&early->lock);
    return early;
}

void cb_early_builds_free(CbEarlyBuilds *early)
{
    g_autoptr(GList) threads = g_hash_table_get_values(early->threads);
    for (const GList *thread = threads; thread; thread = thread->next) {
        CbBuildFolder *folder = g_thread_join(thread->data);
        if (folder)
            cb_build_folder_free(folder);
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
    Order *order = g_new(Order, 1);
    *order = (Order){ early, cb_options_copy(options), plain };
    g_hash_table_insert(early->threads, g_steal_pointer(&key), g_thread_new("build", build, order));
}

CbBuildFolder *cb_early_builds_take(CbEarlyBuilds *early, const CbOptions *options, gboolean plain)
{
    g_autofree char *key = key_of(options, plain);
    g_mutex_lock(&early->lock);
    GThread *thread = g_hash_table_lookup(early->threads, key);
    g_hash_table_remove(early->threads, key);
    g_mutex_unlock(&early->lock);
    return thread ? g_thread_join(thread) : NULL;
}
