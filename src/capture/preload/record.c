#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* Not the model that allocates on a thread's first use. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
    bool at_work;
    int saved_errno;
} thread;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_ours(const char *variable)
{
    return starts_with(variable, "CUDABISECT_") || starts_with(variable, "TMPDIR=");
}

/* A program that sets its own title writes over the environment that it started with. */
static char **copy_variables(void)
{
    size_t count = 1, bytes = 0;
    for (char **variable = environ; *variable; variable++) {
        count += is_ours(*variable);
        bytes += is_ours(*variable) ? strlen(*variable) + 1 : 0;
    }
    char **copy = mmap(NULL, count * sizeof *copy + bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        abort();
    char *next = (char *)(copy + count);
    for (char **variable = environ, **place = copy; *variable; variable++) {
        if (is_ours(*variable) && !starts_with(*variable, CB_WATCH_LANDLOCK_VARIABLE)) {
            *place++ = next;
            next = stpcpy(next, *variable) + 1;
        }
    }
    return copy;
}

/* Other libraries' constructors run before ours, and a sanitizer's even before `environ` is set. */
char *const *cb_start_variables(void)
{
    static char *const none[] = { NULL };
    static char **_Atomic variables;
    if (!variables && environ)
        variables = copy_variables();
    return variables ? variables : none;
}

__attribute__((constructor(101))) static void copy_before_main(void)
{
    cb_start_variables();
}

const char *cb_start_value(const char *name)
{
    for (char *const *variable = cb_start_variables(); *variable; variable++)
        if (starts_with(*variable, name) && (*variable)[strlen(name)] == '=')
            return *variable + strlen(name) + 1;
    return NULL;
}

bool cb_watching_begin(void)
{
    if (thread.at_work)
        return false;
    thread.at_work = true;
    thread.saved_errno = errno;
    if (!cb_start_value(CB_WATCH_RECORD_VARIABLE))
        cb_watching_end();
    return thread.at_work;
}

void cb_watching_end(void)
{
    thread.at_work = false;
    errno = thread.saved_errno;
}

/* Sets `real` to the path, free of links, of the open file `fd`. */
static bool descriptor_path(char real[PATH_MAX], int fd)
{
    char link[sizeof "/proc/thread-self/fd/-2147483648"];
    (void)snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    ssize_t length = readlink(link, real, PATH_MAX - 1);
    real[length > 0 ? length : 0] = '\0';
    return *real == '/';
}

bool cb_absolute_path(char absolute[PATH_MAX], int dir, const char *path)
{
    *absolute = '\0';
    if (*path != '/' &&
        !(dir == AT_FDCWD ? getcwd(absolute, PATH_MAX) != NULL : descriptor_path(absolute, dir)))
        return false;
    size_t length = strlen(absolute);
    const char *slash = length > 1 && *path ? "/" : "";
    return (size_t)snprintf(absolute + length, PATH_MAX - length, "%s%s", slash, path) <
           PATH_MAX - length;
}

/* The record is not kept open, since programs close descriptors that they do not know. One write to
 * a file that is open for appending is never mixed with another. */
void cb_record_event(CbEvent event, const char *absolute)
{
    int fd = open(cb_start_value(CB_WATCH_RECORD_VARIABLE),
                  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    char letter = (char)event;
    struct iovec parts[] = { { &letter, 1 }, { (char *)absolute, strlen(absolute) + 1 } };
    while (writev(fd, parts, 2) < 0 && errno == EINTR)
        continue;
    close(fd);
}

static bool is_asked_for(CbEvent event)
{
    const char *extra = cb_start_value(CB_WATCH_EXTRA_VARIABLE);
    return (event != CB_EVENT_MISSING && event != CB_EVENT_EXAMINED) ||
           (extra && strchr(extra, (int)event));
}

/* A program of the system's may be a compiler, or may start others on another machine. */
static bool is_left_out(CbEvent event, const char *absolute)
{
    if (event == CB_EVENT_RUN)
        return cb_watch_is_system(absolute) && strstr(absolute, ".so");
    return cb_watch_is_installed(absolute);
}

void cb_record_use(CbEvent event, int dir, const char *path)
{
    if (!path || !*path || !cb_watching_begin())
        return;
    char absolute[PATH_MAX];
    if (is_asked_for(event) && cb_absolute_path(absolute, dir, path) &&
        !is_left_out(event, absolute))
        cb_record_event(event, absolute);
    cb_watching_end();
}
