/* A counting semaphore that serves the most urgent waiter first: what -j limits. */
#ifndef CUDABISECT_BASE_SLOTS_H
#define CUDABISECT_BASE_SLOTS_H

#include <glib.h>

typedef struct CbSlots CbSlots;

CbSlots *cb_slots_new(guint size);
void cb_slots_free(CbSlots *slots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSlots, cb_slots_free)

guint cb_slots_size(const CbSlots *slots);

/* Blocks until `count` slots are free. Higher priorities go first, equal ones in order of arrival.
 * Hold slots only while working: never while waiting for another thread, or for more slots. */
void cb_slots_take(CbSlots *slots, guint count, int priority);
void cb_slots_give(CbSlots *slots, guint count);

#endif
