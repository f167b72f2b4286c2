#include "cudabisect/base/slots.h"

struct CbSlots {
    GMutex lock;
    guint size, free;
    GQueue waiters; /* Waiter, most urgent first */
};

typedef struct {
    GCond woken;
    guint count;
    int priority;
    gboolean served;
} Waiter;

CbSlots *cb_slots_new(guint size)
{
    CbSlots *slots = g_new0(CbSlots, 1);
    g_mutex_init(&slots->lock);
    slots->size = slots->free = size;
    return slots;
}

void cb_slots_free(CbSlots *slots)
{
    g_mutex_clear(&slots->lock);
    g_free(slots);
}

guint cb_slots_size(const CbSlots *slots)
{
    return slots->size;
}

/* Nobody passes the first in line, or one who needs every slot would wait for ever. */
static void serve(CbSlots *slots)
{
    for (Waiter *next; (next = g_queue_peek_head(&slots->waiters)) && next->count <= slots->free;) {
        g_queue_pop_head(&slots->waiters);
        slots->free -= next->count;
        next->served = TRUE;
        g_cond_signal(&next->woken);
    }
}

static int stays_ahead(gconstpointer queued, gconstpointer newcomer, G_GNUC_UNUSED gpointer data)
{
    return ((const Waiter *)queued)->priority >= ((const Waiter *)newcomer)->priority ? -1 : 1;
}

void cb_slots_take(CbSlots *slots, guint count, int priority)
{
    g_assert(count <= slots->size);
    Waiter waiter = { .count = count, .priority = priority };
    g_cond_init(&waiter.woken);

    g_mutex_lock(&slots->lock);
    g_queue_insert_sorted(&slots->waiters, &waiter, stays_ahead, NULL);
    serve(slots);
    while (!waiter.served)
        g_cond_wait(&waiter.woken, &slots->lock);
    g_mutex_unlock(&slots->lock);
    g_cond_clear(&waiter.woken);
}

void cb_slots_give(CbSlots *slots, guint count)
{
    g_mutex_lock(&slots->lock);
    slots->free += count;
    serve(slots);
    g_mutex_unlock(&slots->lock);
}
