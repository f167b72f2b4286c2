#include "reaper.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_GROUPS = 4096, MAX_SWEEPS = 100, SWEEP_PAUSE_US = 10000 };

static struct {
    pid_t pid;
    int pipe_fd; /* the reaper wakes when this closes */
    char *mark;
    int *groups; /* shared with the reaper; 0 is a free place */
} reaper;

static gboolean is_marked(const char *pid)
{
    g_autofree char *path = g_build_filename("/proc", pid, "environ", NULL);
    g_autofree char *entries = NULL;
    gsize length;
    return g_file_get_contents(path, &entries, &length, NULL) &&
           memmem(entries, length, reaper.mark, strlen(reaper.mark));
}

static gboolean kill_marked(void)
{
    gboolean found = FALSE;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && is_marked(name))
            found |= kill(pid, SIGKILL) == 0;
    }
    return found;
}

/* Out of the tool's session and under another name, so that what kills the tool spares it. */
static void detach(void)
{
    setsid();
    prctl(PR_SET_NAME, "cb-reaper");
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
}

G_GNUC_NORETURN static void run_reaper(int pipe_fd, const char *scratch, void (*clean_up)(void))
{
    detach();
    char byte;
    while (read(pipe_fd, &byte, 1) < 0 && errno == EINTR)
        continue;

    for (guint i = 0; i < MAX_GROUPS; i++)
        if (reaper.groups[i])
            kill(-reaper.groups[i], SIGKILL);
    /* A process may fork, or write a file, just before it dies. */
    for (guint sweep = 0; sweep < MAX_SWEEPS && kill_marked(); sweep++)
        g_usleep(SWEEP_PAUSE_US);
    if (clean_up)
        clean_up();
    for (guint sweep = 0; sweep < MAX_SWEEPS && !cb_folder_remove(scratch); sweep++)
        g_usleep(SWEEP_PAUSE_US);
    _exit(0);
}

gboolean cb_reaper_start(const char *scratch, void (*clean_up)(void), GError **error)
{
    int ends[2];
    void *groups = mmap(NULL, MAX_GROUPS * sizeof(int), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (groups == MAP_FAILED || pipe2(ends, O_CLOEXEC) < 0)
        return cb_fail_errno(error, "start", "the clean-up process");
    reaper.groups = groups;
    reaper.mark = g_strdup_printf("CUDABISECT_%08X%08X=1", g_random_int(), g_random_int());

    reaper.pid = fork();
    if (reaper.pid < 0)
        return cb_fail_errno(error, "start", "the clean-up process");
    if (reaper.pid == 0) {
        close(ends[1]);
        run_reaper(ends[0], scratch, clean_up);
    }
    close(ends[0]);
    reaper.pipe_fd = ends[1];
    return TRUE;
}

const char *cb_reaper_mark(void)
{
    return reaper.mark;
}

static void replace_group(pid_t from, pid_t to)
{
    for (guint i = 0; reaper.groups && i < MAX_GROUPS; i++)
        if (g_atomic_int_compare_and_exchange(&reaper.groups[i], from, to))
            return;
}

void cb_reaper_watch(pid_t group)
{
    replace_group(0, group);
}

void cb_reaper_forget(pid_t group)
{
    replace_group(group, 0);
}

void cb_reaper_finish(void)
{
    if (reaper.pid <= 0)
        return;
    close(reaper.pipe_fd);
    waitpid(reaper.pid, NULL, 0);
    reaper.pid = 0;
}
