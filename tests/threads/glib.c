/* Tells ThreadSanitizer how GLib orders threads. GLib's locks are futexes in code that is not
 * instrumented, so it would take every access under one for a race. The linker's --wrap sends our
 * calls here; the Makefile takes the names from the uses of WRAP. */
#include <glib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming) */
void __tsan_acquire(void *address);
void __tsan_release(void *address);
const char *__tsan_default_suppressions(void);

/* What GLib does to its own memory is under locks that no wrapper sees. */
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libglib-2.0.so\n";
}

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(g_mutex_lock);
WRAP(g_mutex_unlock);
WRAP(g_cond_wait);
WRAP(g_cond_wait_until);
WRAP(g_async_queue_push);
WRAP(g_async_queue_pop);
WRAP(g_once_init_enter);
WRAP(g_once_init_leave);
WRAP(g_thread_pool_new);
WRAP(g_thread_pool_push);
WRAP(g_thread_pool_free);

void __wrap_g_mutex_lock(GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

void __wrap_g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_cond_wait(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean __wrap_g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end)
{
    __tsan_release(mutex);
    gboolean signalled = __real_g_cond_wait_until(cond, mutex, end);
    __tsan_acquire(mutex);
    return signalled;
}

void __wrap_g_async_queue_push(GAsyncQueue *queue, void *item)
{
    __tsan_release(queue);
    __real_g_async_queue_push(queue, item);
}

void *__wrap_g_async_queue_pop(GAsyncQueue *queue)
{
    void *item = __real_g_async_queue_pop(queue);
    __tsan_acquire(queue);
    return item;
}

gboolean __wrap_g_once_init_enter(volatile void *location)
{
    gboolean first = __real_g_once_init_enter(location);
    __tsan_acquire((void *)location);
    return first;
}

void __wrap_g_once_init_leave(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    __real_g_once_init_leave(location, result);
}

typedef struct {
    GFunc work;
    void *data;
} Pool;

static void work_in_pool(void *task, void *data)
{
    __tsan_acquire(task);
    Pool *pool = data;
    pool->work(task, pool->data);
    __tsan_release(pool);
}

GThreadPool *__wrap_g_thread_pool_new(GFunc work, void *data, int n_threads, gboolean exclusive,
                                      GError **error)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){ work, data };
    return __real_g_thread_pool_new(work_in_pool, pool, n_threads, exclusive, error);
}

gboolean __wrap_g_thread_pool_push(GThreadPool *threads, void *task, GError **error)
{
    __tsan_release(task);
    return __real_g_thread_pool_push(threads, task, error);
}

void __wrap_g_thread_pool_free(GThreadPool *threads, gboolean at_once, gboolean wait)
{
    Pool *pool = threads->user_data;
    __real_g_thread_pool_free(threads, at_once, wait);
    __tsan_acquire(pool);
    if (wait)
        g_free(pool);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming) */
