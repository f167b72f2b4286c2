/* Finds the descendants of a process in /proc. */
#include "cudabisect/base/process.h"
#include "cudabisect/base/words.h"

#include <stdlib.h>

typedef struct {
    long pid, parent;
    const char *name; /* interned */
    gboolean is_zombie;
} Process;

static GArray *list_processes(void)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Process));
    g_autoptr(GDir) dir = g_dir_open("/proc", 0, NULL);
    for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename("/proc", entry, "stat", NULL);
        g_autofree char *stat = NULL;
        if (!g_ascii_isdigit(*entry) || !g_file_get_contents(path, &stat, NULL, NULL))
            continue;
        g_autoptr(GPtrArray) matches = cb_words_match("^(\\d+) \\((.*)\\) (\\S) (\\d+) ", stat);
        CB_FOR_EACH (char *, match, matches)
            CB_APPEND(all, Process, strtol(match[1], NULL, 10), strtol(match[4], NULL, 10),
                      cb_intern(match[2]), *match[3] == 'Z');
    }
    return all;
}

static void append_tree(GString *names, const GArray *all, const Process *root)
{
    CB_FOR_EACH_STRUCT (const Process, process, all)
        if (process->parent == root->pid)
            append_tree(names, all, process);
    g_string_append_printf(names, "%s\n", root->name);
}

const char *cb_process_list_tree(int pid)
{
    g_autoptr(GArray) all = list_processes();
    g_autoptr(GString) names = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const Process, process, all)
        if (process->pid == pid)
            append_tree(names, all, process);
    return cb_intern(names->str);
}

static long find_in_tree(const GArray *all, long pid, const char *const *names)
{
    long found = -1;
    CB_FOR_EACH_STRUCT (const Process, process, all) {
        if (process->pid == pid && cb_word_matches(process->name, names))
            return pid;
        if (process->parent == pid && found < 0)
            found = find_in_tree(all, process->pid, names);
    }
    return found;
}

int cb_process_find(int pid, const char *const *names, gboolean *is_idle)
{
    g_autoptr(GArray) all = list_processes();
    long found = find_in_tree(all, pid, names);
    *is_idle = TRUE;
    CB_FOR_EACH_STRUCT (const Process, process, all)
        *is_idle &= process->parent != found || process->is_zombie;
    return (int)found;
}
