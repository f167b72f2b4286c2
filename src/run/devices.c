#include "resources.h"

enum { CHECK_INTERVAL_US = 10 * G_USEC_PER_SEC };

struct CbDevices {
    GHashTable *idle;       /* model name to a GAsyncQueue of CbGpu */
    GHashTable *checked_at; /* CbGpu to a gint64, which its holder alone touches */
    GMutex lock;            /* guards `seen` */
    GHashTable *seen;       /* a program's own choice of GPUs to the CbGpus that it gives */
};

CbDevices *cb_devices_new(const CbGpus *gpus)
{
    CbDevices *devices = g_new0(CbDevices, 1);
    devices->idle =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_async_queue_unref);
    devices->checked_at = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_mutex_init(&devices->lock);
    devices->seen = cb_table_new((GDestroyNotify)cb_gpus_free);
    CB_FOR_EACH (CbGpu, gpu, gpus->devices) {
        if (!g_hash_table_contains(devices->idle, gpu->name))
            g_hash_table_insert(devices->idle, gpu->name, g_async_queue_new());
        gint64 *checked_at = g_new(gint64, 1);
        *checked_at = g_get_monotonic_time();
        g_hash_table_insert(devices->checked_at, gpu, checked_at);
        cb_devices_give(devices, gpu);
    }
    return devices;
}

void cb_devices_free(CbDevices *devices)
{
    g_hash_table_unref(devices->idle);
    g_hash_table_unref(devices->checked_at);
    g_hash_table_unref(devices->seen);
    g_mutex_clear(&devices->lock);
    g_free(devices);
}

const CbGpu *cb_devices_take(CbDevices *devices, const CbGpu *like)
{
    return g_async_queue_pop(g_hash_table_lookup(devices->idle, like->name));
}

void cb_devices_give(CbDevices *devices, const CbGpu *gpu)
{
    g_async_queue_push(g_hash_table_lookup(devices->idle, gpu->name), (gpointer)gpu);
}

gboolean cb_devices_seen_with(CbDevices *devices, char **env, const CbGpu **gpu, GError **error)
{
    const char *order = g_environ_getenv(env, CB_GPU_ORDER);
    g_autofree char *visible_entry =
        g_strconcat(CB_GPU_VISIBLE "=", g_environ_getenv(env, CB_GPU_VISIBLE), NULL);
    g_autofree char *order_entry = order ? g_strconcat(CB_GPU_ORDER "=", order, NULL) : NULL;
    g_autofree char *key = g_strjoin("\n", visible_entry, order_entry, NULL);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&devices->lock);
    CbGpus *seen = g_hash_table_lookup(devices->seen, key);
    if (!seen) {
        seen = cb_gpus_seen_with(CB_WORDS(visible_entry, order_entry), error);
        if (!seen)
            return FALSE;
        g_hash_table_insert(devices->seen, g_steal_pointer(&key), seen);
    }
    *gpu = seen->devices->len ? seen->devices->pdata[0] : NULL;
    return TRUE;
}

gboolean cb_devices_have(const CbDevices *devices, const CbGpu *like)
{
    return g_hash_table_contains(devices->idle, like->name);
}

gboolean cb_devices_check(CbDevices *devices, const CbGpu *gpu, gboolean suspect, GError **error)
{
    gint64 *checked_at = g_hash_table_lookup(devices->checked_at, gpu);
    if (!suspect && g_get_monotonic_time() - *checked_at < CHECK_INTERVAL_US)
        return TRUE;
    *checked_at = g_get_monotonic_time();
    return cb_gpu_check(gpu, error);
}
