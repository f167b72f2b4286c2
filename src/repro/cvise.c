/* See assets/interesting.sh for the other end of the queue. */
#include "cvise.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

CB_EMBED(interesting_script, CB_FILE("repro/assets/interesting.sh"));

/* Each line of the queue has this length and is written at once, so a read gets whole lines. */
#define END_OF_QUEUE "end-------\n"
enum { LINE_BYTES = sizeof END_OF_QUEUE - 1, MAX_BATCH = 64 };

/* A test costs two builds, so whole declarations and statements go before C-Vise's finer passes. */
static const char first_passes[] =
    "{\"first\": [{\"pass\": \"lines\", \"arg\": \"0\"}, {\"pass\": \"lines\", \"arg\": \"1\"},"
    " {\"pass\": \"lines\", \"arg\": \"2\"}], \"main\": [], \"last\": []}";

typedef struct {
    const CbCvise *cvise;
    int folder, pipe; /* descriptors */
    CbProcessResult *result;
    GError *error;
} Queue;

/* clang_delta takes nothing that is not named as C or C++ is. */
static char *file_name(guint index)
{
    return g_strdup_printf("%u.cpp", index);
}

static CbProcessResult *run_passes(const Queue *queue, const char *passes, double timeout_s,
                                   GError **error)
{
    const CbCvise *cvise = queue->cvise;
    g_autoptr(CbWords) argv =
        cb_words_from(CB_WORDS(cvise->cvise, passes, "--tidy", "--shaddap", "--skip-key-off"));
    cb_words_add_printf(argv, "--n=%u", MIN(cvise->jobs, MAX_BATCH));
    cb_words_add_all(argv, CB_WORDS("--timeout=86400", "./interesting.sh"));
    for (guint i = 0; i < cvise->texts->len; i++)
        g_ptr_array_add(argv, file_name(i));

    /* Python puts sockets under TMPDIR, and the path of a socket has to be short. */
    g_autofree char *tmpdir = g_strdup_printf("TMPDIR=/proc/%d/fd/%d", getpid(), queue->folder);
    CbCommand command = {
        .argv = cb_words_view(argv),
        .dir = cvise->folder,
        .env = CB_WORDS(tmpdir),
        .timeout_s = timeout_s,
    };
    return cb_process_run(&command, error);
}

static void *run_cvise(void *data)
{
    Queue *queue = data;
    double timeout_s = queue->cvise->timeout_s;
    CbProcessResult *result =
        run_passes(queue, "--pass-group-file=first.json", timeout_s, &queue->error);
    if (result && cb_process_succeeded(result)) {
        double left_s = timeout_s > 0 ? MAX(timeout_s - result->seconds, 1) : 0;
        cb_process_result_free(result);
        result = run_passes(queue, "--pass-group=all", left_s, &queue->error);
    }
    queue->result = result;
    if (write(queue->pipe, END_OF_QUEUE, LINE_BYTES) != LINE_BYTES)
        g_error("cannot write to our own pipe: %s", g_strerror(errno));
    return NULL;
}

static gboolean read_texts(const CbCvise *cvise, CbCviseCandidate *candidate, GError **error)
{
    for (guint i = 0; i < cvise->texts->len; i++) {
        g_autofree char *name = file_name(i);
        g_autofree char *path = g_build_filename(candidate->folder, name, NULL);
        char *text;
        gsize size;
        if (!g_file_get_contents(path, &text, &size, error))
            return FALSE;
        g_ptr_array_add(candidate->texts, g_bytes_new_take(text, size));
    }
    return TRUE;
}

/* Answers the tests that `lines` name, but for those which C-Vise has called off meanwhile. */
static gboolean serve_batch(const CbCvise *cvise, const char *lines, guint n_lines, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    CbCviseCandidate candidates[MAX_BATCH];
    int verdicts[MAX_BATCH];
    guint n = 0;
    gboolean ok = TRUE;
    for (gsize i = 0; i < n_lines; i++) {
        char *folder =
            g_strdup_printf("%s/%.*s", cvise->folder, LINE_BYTES - 1, lines + i * LINE_BYTES);
        g_ptr_array_add(folders, folder);
        g_autofree char *path = g_build_filename(folder, "verdict", NULL);
        if ((verdicts[n] = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
            continue;
        candidates[n] = (CbCviseCandidate){
            folder, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref), FALSE
        };
        ok = ok && read_texts(cvise, &candidates[n], error);
        n++;
    }
    ok = ok && cvise->judge(candidates, n, cvise->data, error);
    for (guint i = 0; i < n; i++) {
        (void)dprintf(verdicts[i], "%s\n", candidates[i].good ? "yes" : "no");
        close(verdicts[i]);
        g_ptr_array_unref(candidates[i].texts);
    }
    for (guint i = 0; i < folders->len; i++)
        cb_folder_remove(folders->pdata[i]);
    return ok;
}

static gboolean serve(const Queue *queue, GError **error)
{
    for (;;) {
        char lines[MAX_BATCH * LINE_BYTES];
        ssize_t length = read(queue->pipe, lines, sizeof lines);
        if (length < 0 && errno == EINTR)
            continue;
        if (length < 0)
            return cb_fail_errno(error, "read", "the queue of C-Vise's tests");
        if (memmem(lines, (gsize)length, END_OF_QUEUE, LINE_BYTES))
            return TRUE;
        if (!serve_batch(queue->cvise, lines, (guint)length / LINE_BYTES, error))
            return FALSE;
    }
}

static gboolean write_files(const CbCvise *cvise, GError **error)
{
    for (guint i = 0; i < cvise->texts->len; i++) {
        g_autofree char *name = file_name(i);
        g_autofree char *path = g_build_filename(cvise->folder, name, NULL);
        if (!cb_bytes_write(path, cvise->texts->pdata[i], FALSE, error))
            return FALSE;
    }
    return cb_folder_write(cvise->folder, "first.json", first_passes, error) &&
           cb_script_write(cvise->folder, "interesting.sh", interesting_script, error);
}

static gboolean open_queue(Queue *queue, GError **error)
{
    const char *folder = queue->cvise->folder;
    return ((queue->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
            mkfifoat(queue->folder, "queue", S_IRUSR | S_IWUSR) == 0 &&
            (queue->pipe = openat(queue->folder, "queue", O_RDWR | O_CLOEXEC)) >= 0) ||
           cb_fail_errno(error, "make a pipe in", folder);
}

CbProcessResult *cb_cvise_run(const CbCvise *cvise, GError **error)
{
    Queue queue = { cvise, -1, -1, NULL, NULL };
    gboolean served = write_files(cvise, error) && open_queue(&queue, error);
    if (served) {
        GThread *thread = g_thread_new("cvise", run_cvise, &queue);
        served = serve(&queue, error);
        if (!served)
            cb_shutdown_request();
        g_thread_join(thread);
    }
    if (queue.pipe >= 0)
        close(queue.pipe);
    if (queue.folder >= 0)
        close(queue.folder);

    g_autoptr(CbProcessResult) result = queue.result;
    g_autoptr(GError) failure = queue.error;
    if (served && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return served ? g_steal_pointer(&result) : NULL;
}
