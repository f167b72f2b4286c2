/* See assets/interesting.sh for the other end of the queue. */
#include "cvise.h"

#include "assets.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "repro.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each line of the queue has this length and is written at once, so a read gets whole lines. */
#define END_OF_QUEUE "end-------\n"
enum { LINE_BYTES = sizeof END_OF_QUEUE - 1, MAX_BATCH = 64 };

/* A test costs two builds, so whole declarations and statements go before C-Vise's finer passes. */
static const char first_passes[] =
    "{\"first\": [{\"pass\": \"lines\", \"arg\": \"0\"}, {\"pass\": \"lines\", \"arg\": \"1\"},"
    " {\"pass\": \"lines\", \"arg\": \"2\"}], \"main\": [], \"last\": []}";

typedef struct {
    const CbCvise *cvise;
    int folder, queue; /* descriptors */
    CbProcessResult *result;
    GError *error;
} Session;

/* clang_delta takes nothing that is not named as C or C++ is. */
static char *file_name(guint index)
{
    return g_strdup_printf("%u.cpp", index);
}

static CbProcessResult *run_passes(const Session *session, const char *passes, double timeout_s,
                                   GError **error)
{
    const CbCvise *cvise = session->cvise;
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *jobs = g_strdup_printf("--n=%u", MIN(cvise->jobs, MAX_BATCH));
    const char *const *words = CB_WORDS(cvise->cvise, jobs, passes, "--tidy", "--shaddap",
                                        "--skip-key-off", "--timeout=86400", "./interesting.sh");
    for (; *words; words++)
        g_ptr_array_add(argv, g_strdup(*words));
    for (guint i = 0; i < cvise->texts->len; i++)
        g_ptr_array_add(argv, file_name(i));
    g_ptr_array_add(argv, NULL);

    /* Python puts sockets under TMPDIR, and the path of a socket has to be short. */
    g_autofree char *tmpdir = g_strdup_printf("TMPDIR=/proc/%d/fd/%d", getpid(), session->folder);
    CbCommand command = {
        .argv = (const char *const *)argv->pdata,
        .dir = cvise->folder,
        .env = CB_WORDS(tmpdir),
        .timeout_s = timeout_s,
    };
    return cb_process_run(&command, error);
}

static void *run_cvise(void *data)
{
    Session *session = data;
    double timeout_s = session->cvise->timeout_s;
    CbProcessResult *result =
        run_passes(session, "--pass-group-file=first.json", timeout_s, &session->error);
    if (result && cb_process_succeeded(result)) {
        double left_s = timeout_s > 0 ? MAX(timeout_s - result->seconds, 1) : 0;
        cb_process_result_free(result);
        result = run_passes(session, "--pass-group=all", left_s, &session->error);
    }
    session->result = result;
    if (write(session->queue, END_OF_QUEUE, LINE_BYTES) != LINE_BYTES)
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
    g_autoptr(GPtrArray) boxes = g_ptr_array_new_with_free_func(g_free);
    CbCviseCandidate candidates[MAX_BATCH];
    int verdicts[MAX_BATCH];
    guint n = 0;
    gboolean ok = TRUE;
    for (gsize i = 0; i < n_lines; i++) {
        char *box =
            g_strdup_printf("%s/%.*s", cvise->folder, LINE_BYTES - 1, lines + i * LINE_BYTES);
        g_ptr_array_add(boxes, box);
        g_autofree char *path = g_build_filename(box, "verdict", NULL);
        if ((verdicts[n] = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
            continue;
        candidates[n] =
            (CbCviseCandidate){ box, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                                FALSE };
        ok = ok && read_texts(cvise, &candidates[n], error);
        n++;
    }
    ok = ok && cvise->judge(candidates, n, cvise->data, error);
    for (guint i = 0; i < n; i++) {
        (void)dprintf(verdicts[i], "%s\n", candidates[i].good ? "yes" : "no");
        close(verdicts[i]);
        g_ptr_array_unref(candidates[i].texts);
    }
    for (guint i = 0; i < boxes->len; i++)
        cb_folder_remove(boxes->pdata[i]);
    return ok;
}

static gboolean serve(const Session *session, GError **error)
{
    for (;;) {
        char lines[MAX_BATCH * LINE_BYTES];
        ssize_t length = read(session->queue, lines, sizeof lines);
        if (length < 0 && errno == EINTR)
            continue;
        if (length < 0)
            return cb_fail_errno(error, "read", "the queue of C-Vise's tests");
        if (memmem(lines, (gsize)length, END_OF_QUEUE, LINE_BYTES))
            return TRUE;
        if (!serve_batch(session->cvise, lines, (guint)length / LINE_BYTES, error))
            return FALSE;
    }
}

static gboolean write_files(const CbCvise *cvise, GError **error)
{
    for (guint i = 0; i < cvise->texts->len; i++) {
        g_autofree char *name = file_name(i);
        g_autofree char *path = g_build_filename(cvise->folder, name, NULL);
        GBytes *text = cvise->texts->pdata[i];
        if (!g_file_set_contents(path, g_bytes_get_data(text, NULL), (gssize)g_bytes_get_size(text),
                                 error))
            return FALSE;
    }
    g_autofree char *passes = g_build_filename(cvise->folder, "first.json", NULL);
    return g_file_set_contents(passes, first_passes, -1, error) &&
           cb_script_write(cvise->folder, "interesting.sh", cb_asset_interesting, error);
}

static gboolean open_queue(Session *session, GError **error)
{
    const char *folder = session->cvise->folder;
    return ((session->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
            mkfifoat(session->folder, "queue", S_IRUSR | S_IWUSR) == 0 &&
            (session->queue = openat(session->folder, "queue", O_RDWR | O_CLOEXEC)) >= 0) ||
           cb_fail_errno(error, "make a pipe in", folder);
}

CbProcessResult *cb_cvise_run(const CbCvise *cvise, GError **error)
{
    Session session = { cvise, -1, -1, NULL, NULL };
    gboolean served = write_files(cvise, error) && open_queue(&session, error);
    if (served) {
        GThread *thread = g_thread_new("cvise", run_cvise, &session);
        served = serve(&session, error);
        if (!served)
            cb_shutdown_request();
        g_thread_join(thread);
    }
    if (session.queue >= 0)
        close(session.queue);
    if (session.folder >= 0)
        close(session.folder);

    g_autoptr(CbProcessResult) result = session.result;
    g_autoptr(GError) failure = session.error;
    if (served && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return served ? g_steal_pointer(&result) : NULL;
}
