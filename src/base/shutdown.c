#include "cudabisect/base/shutdown.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char *scratch;
static void (*last_clean_up)(void);
static int interrupt_pipe[2] = { -1, -1 }; /* holds a byte while the work is called off */
static volatile sig_atomic_t caught;

void cb_shutdown_request(void)
{
    int saved = errno;
    if (write(interrupt_pipe[1], "", 1) < 0)
        errno = saved; /* A full pipe is readable already. */
}

static void on_signal(int number)
{
    caught = number;
    cb_shutdown_request();
}

static void catch_signals(void)
{
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
}

/* nvcc and make hand the paths of scratch files to a shell, so those must be plain. */
static char *choose_temporary_dir(void)
{
    g_autofree char *dir = realpath(g_get_tmp_dir(), NULL);
    if (dir && !dir[strspn(dir, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./+-")])
        return g_steal_pointer(&dir);
    g_info("using /tmp for temporary files, since %s is missing or has a character that nvcc "
           "cannot handle",
           g_get_tmp_dir());
    return g_strdup("/tmp");
}

void cb_shutdown_set_clean_up(void (*clean_up)(void))
{
    last_clean_up = clean_up;
}

gboolean cb_shutdown_prepare(GError **error)
{
    if (scratch)
        return TRUE;
    g_autofree char *parent = choose_temporary_dir();
    scratch = cb_folder_make_unique(parent, "cudabisect", error);
    if (!scratch || !cb_reaper_start(scratch, last_clean_up, error))
        return FALSE;
    if (pipe2(interrupt_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return cb_fail_errno(error, "open", "a pipe");
    catch_signals();

    /* A sweep crashes programs by the hundred, and they start in the user's folder. */
    struct rlimit cores;
    getrlimit(RLIMIT_CORE, &cores);
    cores.rlim_cur = 0;
    setrlimit(RLIMIT_CORE, &cores);
    return TRUE;
}

const char *cb_shutdown_scratch(void)
{
    return scratch;
}

int cb_shutdown_descriptor(void)
{
    return interrupt_pipe[0];
}

void cb_shutdown_allow_children(void)
{
    char byte;
    while (read(interrupt_pipe[0], &byte, 1) > 0)
        continue;
}

gboolean cb_shutdown_sleep(double seconds, GError **error)
{
    struct pollfd called_off = { .fd = interrupt_pipe[0], .events = POLLIN };
    int ready;
    while ((ready = poll(&called_off, 1, (int)(seconds * 1000))) < 0 && errno == EINTR)
        continue;
    return ready <= 0 || cb_fail(error, CB_ERROR_INTERRUPTED, "interrupted");
}

gboolean cb_shutdown_check(GError **error)
{
    return cb_shutdown_sleep(0, error);
}

void cb_shutdown_finish(void)
{
    cb_reaper_finish();
    if (caught) {
        sigaction(caught, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
        kill(getpid(), caught);
    }
}
