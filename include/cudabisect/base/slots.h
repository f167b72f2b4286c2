/* Job slots, and the number of cores that there are for them. */
#ifndef CUDABISECT_BASE_SLOTS_H
#define CUDABISECT_BASE_SLOTS_H

#include <glib.h>

/* ---- slots.c: A counting semaphore that serves the most urgent waiter first: what -j limits. */

typedef struct CbSlots CbSlots;

CbSlots *cb_slots_new(guint size);
void cb_slots_free(CbSlots *slots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSlots, cb_slots_free)

guint cb_slots_size(const CbSlots *slots);

/* Blocks until `count` slots are free. Higher priorities go first, equal ones in order of arrival.
 * Hold slots only while working: never while waiting for another thread, or for more slots. */
void cb_slots_take(CbSlots *slots, guint count, int priority);
void cb_slots_give(CbSlots *slots, guint count);

/* ---- cores.c: How many cores this process may keep busy. */

/* The fewest that the CPU affinity, a cgroup's CPU quota and SLURM_CPUS_PER_TASK allow. */
guint cb_cores_usable(void);

/* The least CPU quota of a process's cgroups and their parents, in cores and rounded up; G_MAXUINT
 * if there is none. `membership` is the text of /proc/PID/cgroup, of version 1 or 2, and `mounts`
 * is the folder /sys/fs/cgroup. */
guint cb_cores_quota(const char *membership, const char *mounts);

#endif
