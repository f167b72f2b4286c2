#include "cudabisect/base/process.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEFAULT_KEEP_BYTES = 1 << 20,
    READ_BYTES = 1 << 16,
    MAX_FINAL_READS = 32, /* more than a pipe holds, yet finite: the writer may have escaped */
    MIN_WAIT_US = 20,
    MAX_WAIT_US = 50000,
    GRACE_US = G_USEC_PER_SEC, /* between SIGTERM and SIGKILL */
    MAX_BUSY_TRIES = 100,
};

typedef struct {
    int fd; /* -1 once it has ended */
    GString *kept;
    guint64 dropped;
} Capture;

typedef struct {
    const CbCommand *command;
    pid_t pid;
    gsize keep_bytes;
    Capture captures[2]; /* by CbStream */
} Child;

static char **environment_for(const CbCommand *command)
{
    const char *mark = command->leaves_daemon ? NULL : cb_reaper_mark();
    return cb_words_apply_env(cb_words_apply_env(g_get_environ(), command->env), CB_WORDS(mark));
}

/* All that a new process needs, since it may not allocate. */
typedef struct {
    const char *program, *dir;
    char *const *argv, *const *env;
    int out, err;
    int report; /* gets errno if the program cannot be started, and closes when it is */
    sigset_t mask;
} Start;

/* Runs in the new process, which shares the tool's memory: so none of its handlers may run here. */
G_GNUC_NORETURN static void become(const Start *start)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            (action.sa_handler != SIG_IGN || number == SIGPIPE))
            sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
    }
    if (setpgid(0, 0) == 0 && dup2(start->out, STDOUT_FILENO) >= 0 &&
        dup2(start->err, STDERR_FILENO) >= 0 &&
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
        (!start->dir || chdir(start->dir) == 0) &&
        sigprocmask(SIG_SETMASK, &start->mask, NULL) == 0)
        execve(start->program, start->argv, start->env);
    _exit(write(start->report, &errno, sizeof errno) < 0);
}

/* Returns 0, or the number of the error. posix_spawn() can change folder only from glibc 2.29. */
static int spawn_once(Start *start, pid_t *pid)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return errno;
    start->report = report[1];
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &start->mask);
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        become(start); /* NOLINT(clang-analyzer-unix.Vfork) */
    int failure = child < 0 ? errno : 0;
    close(report[1]);
    if (read(report[0], &failure, sizeof failure) > 0)
        waitpid(child, NULL, 0);
    close(report[0]);
    pthread_sigmask(SIG_SETMASK, &start->mask, NULL);
    *pid = child;
    return failure;
}

static int spawn(const CbCommand *command, int out, int err, pid_t *pid)
{
    const char *name = command->argv[0];
    g_autofree char *program = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);
    g_auto(GStrv) env = environment_for(command);
    Start start = { program, command->dir, (char *const *)command->argv, env, out, .err = err };

    /* A program that this process has just written stays busy for as long as another thread's
     * child, between its fork and its exec, holds a copy of the descriptor. */
    int failure = program ? spawn_once(&start, pid) : ENOENT;
    for (guint tries = 1; failure == ETXTBSY && tries < MAX_BUSY_TRIES; tries++) {
        g_usleep(MAX_WAIT_US);
        failure = spawn_once(&start, pid);
    }
    return failure;
}

static void close_captures(Child *child)
{
    for (guint i = 0; i < G_N_ELEMENTS(child->captures); i++)
        if (child->captures[i].fd >= 0)
            close(child->captures[i].fd);
}

static gboolean start(Child *child, GError **error)
{
    int out[2] = { -1, -1 };
    int err[2] = { -1, -1 };
    int failure = pipe2(out, O_CLOEXEC) < 0 || pipe2(err, O_CLOEXEC) < 0
                      ? errno
                      : spawn(child->command, out[1], err[1], &child->pid);
    close(out[1]);
    close(err[1]);
    child->captures[CB_STDOUT].fd = out[0];
    child->captures[CB_STDERR].fd = err[0];
    if (failure) {
        close_captures(child);
        errno = failure;
        return cb_fail_errno(error, "start", child->command->argv[0]);
    }
    cb_reaper_watch(child->pid);
    return TRUE;
}

/* Cuts the middle out of what is kept, down to `keep_bytes`. */
static void trim(Capture *capture, gsize keep_bytes)
{
    gsize excess = capture->kept->len - keep_bytes;
    g_string_erase(capture->kept, (gssize)(keep_bytes / 2), (gssize)excess);
    capture->dropped += excess;
}

static void read_from(Child *child, CbStream stream)
{
    Capture *capture = &child->captures[stream];
    char bytes[READ_BYTES];
    gssize length = read(capture->fd, bytes, sizeof bytes);
    if (length <= 0) {
        close(capture->fd);
        capture->fd = -1;
        return;
    }
    if (child->command->watch)
        child->command->watch(stream, bytes, (gsize)length, child->command->watch_data);
    g_string_append_len(capture->kept, bytes, length);
    if (capture->kept->len > child->keep_bytes + child->keep_bytes / 2)
        trim(capture, child->keep_bytes);
}

/* Waits at most `wait_us` for output or for `wake_fd`, and tells whether a stream had data or
 * ended. */
static gboolean collect(Child *child, gint64 wait_us, int wake_fd)
{
    struct pollfd fds[] = {
        [CB_STDOUT] = { .fd = child->captures[CB_STDOUT].fd, .events = POLLIN },
        [CB_STDERR] = { .fd = child->captures[CB_STDERR].fd, .events = POLLIN },
        { .fd = wake_fd, .events = POLLIN },
    };
    ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ .tv_nsec = wait_us * 1000 }, NULL);
    if (fds[CB_STDOUT].revents)
        read_from(child, CB_STDOUT);
    if (fds[CB_STDERR].revents)
        read_from(child, CB_STDERR);
    return fds[CB_STDOUT].revents || fds[CB_STDERR].revents;
}

/* Leaves the child unreaped, so that its group's number cannot pass to another. */
static gboolean has_ended(const Child *child)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

/* FALSE if `deadline` came first or, with `interruptible`, the work was called off. Closed pipes do
 * not mean that the child has ended: it may close them early, or pass them to its own child. */
static gboolean await_end(Child *child, gint64 deadline, gboolean interruptible)
{
    gint64 wait_us = MAX_WAIT_US;
    while (!has_ended(child)) {
        if (g_get_monotonic_time() >= deadline || (interruptible && !cb_shutdown_check(NULL)))
            return FALSE;
        gboolean active = collect(child, wait_us, interruptible ? cb_shutdown_descriptor() : -1);
        if (child->command->poll)
            child->command->poll(child->pid, child->command->watch_data);
        wait_us = active ? MIN_WAIT_US : MIN(2 * wait_us, MAX_WAIT_US);
    }
    return TRUE;
}

static int reap(Child *child)
{
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL); /* It may have left its group. */
    cb_reaper_forget(child->pid);
    int status = 0;
    waitpid(child->pid, &status, 0);

    for (guint i = 0; i < MAX_FINAL_READS && collect(child, 0, -1); i++)
        continue;
    close_captures(child);
    return status;
}

/* A shell reports the signal that ended its child as a status. */
static gboolean is_termination(int status)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
}

static void mark_gap(Capture *capture, gsize keep_bytes)
{
    if (!capture->dropped && capture->kept->len <= keep_bytes)
        return;
    trim(capture, keep_bytes);
    g_autofree char *gap =
        g_strdup_printf("\n[%" G_GUINT64_FORMAT " bytes left out]\n", capture->dropped);
    g_string_insert(capture->kept, (gssize)(keep_bytes / 2), gap);
}

CbProcessResult *cb_process_run(const CbCommand *command, GError **error)
{
    g_autoptr(CbProcessResult) result = cb_process_result_new();
    Child child = {
        .command = command,
        .keep_bytes = command->keep_bytes ? command->keep_bytes : DEFAULT_KEEP_BYTES,
        .captures = { [CB_STDOUT].kept = result->out, [CB_STDERR].kept = result->err },
    };
    gint64 started = g_get_monotonic_time();
    if (!cb_shutdown_check(error) || !start(&child, error))
        return NULL;

    gint64 deadline = command->timeout_s > 0
                          ? started + (gint64)(command->timeout_s * G_USEC_PER_SEC)
                          : G_MAXINT64;
    result->timed_out = !await_end(&child, deadline, TRUE);
    if (result->timed_out) {
        result->running = cb_process_list_tree(child.pid);
        kill(-child.pid, SIGTERM);
        await_end(&child, g_get_monotonic_time() + GRACE_US, FALSE);
    }
    int status = reap(&child);
    result->seconds = (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC;

    /* The signal that stops the tool may have hit the child too, which is no result. Slurm signals
     * a job's processes one by one, children first, so ours may still be on its way. */
    gboolean terminated = !result->timed_out && is_termination(status);
    if (!cb_shutdown_sleep(terminated ? (double)GRACE_US / G_USEC_PER_SEC : 0, error))
        return NULL;

    result->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    mark_gap(&child.captures[CB_STDOUT], child.keep_bytes);
    mark_gap(&child.captures[CB_STDERR], child.keep_bytes);
    result->truncated = child.captures[CB_STDOUT].dropped > 0;
    return g_steal_pointer(&result);
}

CbProcessResult *cb_process_result_new(void)
{
    return CB_NEW(CbProcessResult, .out = g_string_new(NULL), .err = g_string_new(NULL));
}

void cb_process_result_free(CbProcessResult *result)
{
    g_string_free(result->out, TRUE);
    g_string_free(result->err, TRUE);
    g_free(result);
}

gboolean cb_process_succeeded(const CbProcessResult *result)
{
    return result->exit_code == 0 && !result->timed_out;
}

char *cb_process_text(const CbProcessResult *result)
{
    g_autofree char *out = g_utf8_make_valid(result->out->str, (gssize)result->out->len);
    g_autofree char *err = g_utf8_make_valid(result->err->str, (gssize)result->err->len);
    return g_strconcat(out, *out && *err && !g_str_has_suffix(out, "\n") ? "\n" : "", err, NULL);
}

static void *read_own_path(G_GNUC_UNUSED void *data)
{
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    return (void *)cb_intern(path);
}

const char *cb_process_self(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_own_path, NULL);
}
