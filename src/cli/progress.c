#include "progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
    REDRAW_US = G_USEC_PER_SEC / 5,
    FIRST_LINE_US = 2 * G_USEC_PER_SEC,
    LONGEST_PAUSE_US = 60 * G_USEC_PER_SEC,
};

static struct {
    GMutex lock;
    GCond stopping;
    GThread *thread;
    gboolean quiet, verbose, stopped, drawn;
    CbProgress (*read)(void *data);
    void *data;
} progress;

static void erase(void)
{
    if (progress.drawn)
        (void)fputs(ERASE_LINE, stderr);
    progress.drawn = FALSE;
}

static void print_message(G_GNUC_UNUSED const char *domain, GLogLevelFlags level,
                          const char *message, G_GNUC_UNUSED gpointer data)
{
    gboolean warning = (level & G_LOG_LEVEL_WARNING) != 0;
    if (!warning && (progress.quiet || ((level & G_LOG_LEVEL_INFO) && !progress.verbose)))
        return;
    g_mutex_lock(&progress.lock);
    erase();
    (void)fprintf(stderr, "%s%s\n", warning ? "cudabisect: warning: " : "", message);
    g_mutex_unlock(&progress.lock);
}

void cb_progress_setup(gboolean quiet, gboolean verbose)
{
    progress.quiet = quiet;
    progress.verbose = verbose;
    g_log_set_handler(NULL, G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO,
                      print_message, NULL);
}

static void append_duration(GString *line, gint64 microseconds)
{
    int seconds = (int)(microseconds / G_USEC_PER_SEC);
    if (seconds >= 3600)
        g_string_append_printf(line, "%d h %02d min", seconds / 3600, seconds / 60 % 60);
    else if (seconds >= 60)
        g_string_append_printf(line, "%d min %02d s", seconds / 60, seconds % 60);
    else
        g_string_append_printf(line, "%d s", seconds);
}

static void show(CbProgress now, gint64 elapsed_us, gboolean terminal)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "[%u/%u] %u failed, ", now.done, now.asked, now.failed);
    append_duration(line, elapsed_us);
    if (now.done && now.done < now.asked) {
        g_string_append(line, ", about ");
        append_duration(line, elapsed_us / now.done * (now.asked - now.done) + G_USEC_PER_SEC);
        g_string_append(line, " left");
    }
    struct winsize window;
    if (terminal && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        g_string_truncate(line, window.ws_col - 1U); /* A line that wraps cannot be erased. */
    (void)fprintf(stderr, terminal ? ERASE_LINE "%s" : "%s\n", line->str);
    progress.drawn = terminal;
}

static gpointer show_until_stopped(G_GNUC_UNUSED gpointer data)
{
    gboolean terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    gint64 started = g_get_monotonic_time();
    gint64 pause_us = terminal ? REDRAW_US : FIRST_LINE_US;

    g_mutex_lock(&progress.lock);
    while (!progress.stopped) {
        if (g_cond_wait_until(&progress.stopping, &progress.lock,
                              g_get_monotonic_time() + pause_us))
            continue;
        show(progress.read(progress.data), g_get_monotonic_time() - started, terminal);
        if (!terminal)
            pause_us = MIN(pause_us * 3 / 2, LONGEST_PAUSE_US);
    }
    erase();
    g_mutex_unlock(&progress.lock);
    return NULL;
}

void cb_progress_start(CbProgress (*read)(void *data), void *data)
{
    progress.read = read;
    progress.data = data;
    progress.stopped = FALSE;
    if (!progress.quiet)
        progress.thread = g_thread_new("progress", show_until_stopped, NULL);
}

void cb_progress_stop(void)
{
    if (!progress.thread)
        return;
    g_mutex_lock(&progress.lock);
    progress.stopped = TRUE;
    g_cond_signal(&progress.stopping);
    g_mutex_unlock(&progress.lock);
    g_thread_join(g_steal_pointer(&progress.thread));
}
