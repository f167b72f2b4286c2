#include "cudabisect/base/slots.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"

#include <sched.h>
#include <string.h>

/* The number that is word `index` of a file; 0 if there is none, as for "max". */
static gint64 read_number(const char *dir, const char *name, guint index)
{
    g_autofree char *text = cb_folder_read(dir, name, NULL);
    if (!text)
        return 0;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    return index < g_strv_length(words) ? g_ascii_strtoll(words[index], NULL, 10) : 0;
}

static guint quota_of_group(const char *dir, gboolean version_2)
{
    gint64 quota_us = read_number(dir, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    gint64 period_us =
        version_2 ? read_number(dir, "cpu.max", 1) : read_number(dir, "cpu.cfs_period_us", 0);
    if (quota_us <= 0 || period_us <= 0)
        return G_MAXUINT;
    return (guint)MIN((quota_us - 1) / period_us + 1, G_MAXUINT);
}

/* A container may be told the host's path of its group, but have that group mounted as the root.
 * Going up to the root finds its quota then too. */
static guint quota_with_parents(const char *root, const char *group, gboolean version_2)
{
    guint cores = G_MAXUINT;
    g_autofree char *path = g_strconcat(group, "/", NULL);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        g_autofree char *dir = g_strconcat(root, path, NULL);
        guint quota = quota_of_group(dir, version_2);
        cores = MIN(cores, quota);
    }
    return cores;
}

/* `line` is "ID:CONTROLLERS:GROUP"; version 2 lists no controllers. */
static guint quota_of_line(const char *line, const char *mounts)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);
    if (g_strv_length(fields) != 3)
        return G_MAXUINT;
    if (!*fields[1])
        return quota_with_parents(mounts, fields[2], TRUE);
    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
    g_autofree char *root = g_build_filename(mounts, "cpu", NULL);
    return g_strv_contains(cb_words_of(controllers), "cpu")
               ? quota_with_parents(root, fields[2], FALSE)
               : G_MAXUINT;
}

guint cb_cores_quota(const char *membership, const char *mounts)
{
    guint cores = G_MAXUINT;
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        guint quota = quota_of_line(*line, mounts);
        cores = MIN(cores, quota);
    }
    return cores;
}

guint cb_cores_usable(void)
{
    cpu_set_t allowed;
    guint cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed) : 1;

    g_autofree char *membership = NULL;
    if (g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL)) {
        guint quota = cb_cores_quota(membership, "/sys/fs/cgroup");
        cores = MIN(cores, quota);
    }

    /* Not every cluster binds a task to its cores. */
    const char *per_task = g_getenv("SLURM_CPUS_PER_TASK");
    guint64 granted;
    if (per_task && g_ascii_string_to_unsigned(per_task, 10, 1, cores, &granted, NULL))
        cores = (guint)granted;
    return cores;
}
