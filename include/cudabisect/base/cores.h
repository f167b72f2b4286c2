/* How many cores this process may keep busy. */
#ifndef CUDABISECT_BASE_CORES_H
#define CUDABISECT_BASE_CORES_H

#include <glib.h>

/* The fewest that the CPU affinity, a cgroup's CPU quota and SLURM_CPUS_PER_TASK allow. */
guint cb_cores_usable(void);

/* The least CPU quota of a process's cgroups and their parents, in cores and rounded up; G_MAXUINT
 * if there is none. `membership` is the text of /proc/PID/cgroup, of version 1 or 2, and `mounts`
 * is the folder /sys/fs/cgroup. */
guint cb_cores_quota(const char *membership, const char *mounts);

#endif
