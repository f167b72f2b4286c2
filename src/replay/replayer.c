/* The tool's side of the replaying process, which is replayer/main.c. A thread waits for that
 * process, and passes on what it writes. Requests go to it through a named pipe. */
#include "cudabisect/replay/replayer.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

CB_EMBED(replayer_source, ".incbin \"" CB_REPLAYER_FILE ".c\"\n");
CB_EMBED(replayer_start, ".incbin \"" CB_REPLAYER_FILE "\"\nreplayer_end:\n");
extern const char replayer_end[];

struct CbReplayer {
    GBytes *recording;
    char **env;
    char *recording_path, *folder, *program, *module, *requests, *log;
    char *output;

    GThread *thread; /* NULL while there is no process */
    int requests_fd;
    GAsyncQueue *answers; /* CbReplay; and the replayer itself once the process has ended */
    GByteArray *partial;
    CbProcessResult *end;
    GError *error;
};

const char *cb_replayer_source(void)
{
    return replayer_source;
}

CbReplayer *cb_replayer_new(const char *recording, const char *const *env, GError **error)
{
    g_autoptr(GBytes) bytes = cb_bytes_read(recording, error);
    if (!bytes)
        return NULL;
    const char *fault = cb_recording_check(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (fault)
        return cb_fail_null(error, CB_ERROR_INPUT, "cannot replay %s: %s", recording, fault);
    char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "replay", error);
    if (!folder)
        return NULL;

    g_autofree char *private_cache = g_strconcat("CUDA_CACHE_PATH=", folder, NULL);
    g_autoptr(CbReplayer) replayer = g_new(CbReplayer, 1);
    *replayer = (CbReplayer){
        .recording = g_steal_pointer(&bytes),
        /* One launch needs one queue of work, and the driver then starts sooner. */
        .env = cb_words_concat(env, CB_WORDS(private_cache, "CUDA_DEVICE_MAX_CONNECTIONS=1")),
        .recording_path = g_strdup(recording),
        .folder = folder,
        .program = g_build_filename(folder, "replay", NULL),
        .module = g_build_filename(folder, "module", NULL),
        .requests = g_build_filename(folder, "requests", NULL),
        .log = g_build_filename(folder, "output", NULL),
        .answers = g_async_queue_new(),
        .partial = g_byte_array_new(),
    };
    if (mkfifo(replayer->requests, 0600) < 0)
        return cb_fail_errno_null(error, "make", replayer->requests);
    g_autoptr(GBytes) program =
        g_bytes_new_static(replayer_start, (uintptr_t)replayer_end - (uintptr_t)replayer_start);
    return cb_bytes_write(replayer->program, program, TRUE, error) ? g_steal_pointer(&replayer)
                                                                   : NULL;
}

static void take_answers(CbStream stream, const char *bytes, gsize length, void *data)
{
    CbReplayer *replayer = data;
    if (stream == CB_STDOUT)
        g_byte_array_append(replayer->partial, (const guint8 *)bytes, (guint)length);
    while (replayer->partial->len >= sizeof(CbReplay)) {
        g_async_queue_push(replayer->answers,
                           memcpy(g_new(CbReplay, 1), replayer->partial->data, sizeof(CbReplay)));
        g_byte_array_remove_range(replayer->partial, 0, sizeof(CbReplay));
    }
}

static void *await_process(void *data)
{
    CbReplayer *replayer = data;
    CbCommand command = {
        .argv = CB_WORDS(replayer->program, "--serve", replayer->recording_path, replayer->requests,
                         replayer->log),
        .env = cb_words_of(replayer->env),
        .watch = take_answers,
        .watch_data = replayer,
    };
    replayer->end = cb_process_run(&command, &replayer->error);
    g_async_queue_push(replayer->answers, replayer);
    return NULL;
}

/* The pipe is opened for reading too, so that this does not wait for the process. */
static gboolean start(CbReplayer *replayer, GError **error)
{
    replayer->requests_fd = open(replayer->requests, O_RDWR | O_CLOEXEC);
    if (replayer->requests_fd < 0)
        return cb_fail_errno(error, "open", replayer->requests);
    replayer->thread = g_thread_new("replayer", await_process, replayer);
    return TRUE;
}

/* The process ends when its requests do. */
static void stop(CbReplayer *replayer)
{
    if (!replayer->thread)
        return;
    close(replayer->requests_fd);
    g_thread_join(g_steal_pointer(&replayer->thread));
    for (void *answer; (answer = g_async_queue_try_pop(replayer->answers));)
        g_free(answer == replayer ? NULL : answer);
    g_byte_array_set_size(replayer->partial, 0);
    g_clear_pointer(&replayer->end, cb_process_result_free);
    g_clear_error(&replayer->error);
}

void cb_replayer_free(CbReplayer *replayer)
{
    stop(replayer);
    cb_folder_remove(replayer->folder);
    g_bytes_unref(replayer->recording);
    g_strfreev(replayer->env);
    g_free(replayer->recording_path);
    g_free(replayer->folder);
    g_free(replayer->program);
    g_free(replayer->module);
    g_free(replayer->requests);
    g_free(replayer->log);
    g_free(replayer->output);
    g_async_queue_unref(replayer->answers);
    g_byte_array_unref(replayer->partial);
    g_free(replayer);
}

const char *cb_replayer_output(const CbReplayer *replayer)
{
    return replayer->output ? replayer->output : "";
}

/* Empties the file in place, since the process has it open. */
static gboolean clear_log(const CbReplayer *replayer, GError **error)
{
    int fd = open(replayer->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) || cb_fail_errno(error, "write", replayer->log);
}

static void read_log(CbReplayer *replayer)
{
    g_autofree char *text = NULL;
    g_free(replayer->output);
    replayer->output =
        g_file_get_contents(replayer->log, &text, NULL, NULL) ? g_utf8_make_valid(text, -1) : NULL;
}

static gboolean fail_unanswered(CbReplayer *replayer, GError **error)
{
    if (replayer->error) {
        g_propagate_error(error, g_steal_pointer(&replayer->error));
    } else {
        g_autofree char *said =
            g_strconcat(cb_replayer_output(replayer), replayer->end->err->str, NULL);
        cb_fail(error, CB_ERROR_SYSTEM, "cannot replay %s: %s", replayer->recording_path,
                replayer->end->signal ? g_strsignal(replayer->end->signal) : g_strstrip(said));
    }
    stop(replayer);
    return FALSE;
}

gboolean cb_replayer_run(CbReplayer *replayer, GBytes *module, CbReplay *result, GError **error)
{
    if (!cb_bytes_write(replayer->module, module, FALSE, error) || !clear_log(replayer, error) ||
        (!replayer->thread && !start(replayer, error)))
        return FALSE;
    if (write(replayer->requests_fd, replayer->module, strlen(replayer->module) + 1) < 0)
        return cb_fail_errno(error, "write to", replayer->requests);

    void *answer = g_async_queue_pop(replayer->answers);
    read_log(replayer);
    if (answer == replayer)
        return fail_unanswered(replayer, error);
    *result = *(CbReplay *)answer;
    g_free(answer);
    if (result->outcome == CB_REPLAY_FAULTS || result->outcome == CB_REPLAY_HANGS)
        stop(replayer);
    return TRUE;
}

CbProcessResult *cb_replayer_run_under(CbReplayer *replayer, GBytes *module,
                                       const char *const *wrapper, double timeout_s, GError **error)
{
    g_auto(GStrv) argv =
        cb_words_concat(wrapper, CB_WORDS(replayer->program, "--sanitize", replayer->recording_path,
                                          replayer->module));
    CbCommand command = { cb_words_of(argv), .env = cb_words_of(replayer->env),
                          .timeout_s = timeout_s };
    return cb_bytes_write(replayer->module, module, FALSE, error) ? cb_process_run(&command, error)
                                                                  : NULL;
}
