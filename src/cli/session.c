#include "session.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/store/archive.h"
#include "output.h"
#include "progress.h"
#include "resume.h"
#include "setting.h"

/* What a session has while it works. */
typedef struct {
    CbSession *session;
    CbSetting *setting;
    CbRun *earlier; /* the part of the run that is being continued, or NULL */
    CbJournal *journal;
    CbExecutor *executor;
    GPtrArray *hunts; /* CbBisect: the cases that are not yet concluded */
} Work;

static void free_hunt(gpointer data)
{
    CbBisect *bisect = data;
    cb_runner_free(bisect->runner);
    cb_space_free((CbSpace *)bisect->space);
    cb_bisect_free(bisect);
}

static void clear_work(Work *work)
{
    g_clear_pointer(&work->hunts, g_ptr_array_unref);
    g_clear_pointer(&work->executor, cb_executor_free);
    g_clear_pointer(&work->journal, cb_journal_free);
    g_clear_pointer(&work->earlier, cb_run_free);
    g_clear_pointer(&work->setting, cb_setting_free);
    work->session->header.gpus = NULL;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, clear_work)

CbMatrix *cb_session_load_matrix(const CbArgs *args, const char *command, GError **error)
{
    if (g_strv_length(args->operands) != 1 || args->after_dashes) {
        cb_fail(error, CB_ERROR_INPUT,
                "%s takes one matrix file\nhint: 'cudabisect init SOURCE...' writes one", command);
        return NULL;
    }
    g_autoptr(CbMatrix) matrix = cb_matrix_load(args->operands[0], error);
    if (!matrix || !cb_output_check_matrix(args, matrix, error) ||
        (args->cases && !cb_matrix_select_cases(matrix, (const char *const *)args->cases, error)))
        return NULL;
    return g_steal_pointer(&matrix);
}

static void override_matrix(const CbArgs *args, CbMatrix *matrix)
{
    for (guint i = 0; i < matrix->cases->len; i++) {
        CbCase *c = matrix->cases->pdata[i];
        if (args->timeout_s >= 0)
            c->timeout_s = args->timeout_s;
        if (args->build_timeout_s >= 0)
            c->build_timeout_s = args->build_timeout_s;
        if (args->repeat)
            c->repeat = args->repeat;
    }
}

static CbCaseSetting *setting_of(const Work *work, guint index)
{
    return &g_array_index(work->setting->cases, CbCaseSetting, index);
}

static CbJournal *continue_journal(Work *work, GError **error)
{
    const CbSession *session = work->session;
    g_autoptr(CbJournal) journal = cb_journal_reopen(session->folder, error);
    work->earlier = journal ? cb_run_load(session->folder, error) : NULL;
    if (!work->earlier || !cb_resume_check_header(work->earlier, &session->header, error))
        return NULL;
    for (guint i = 0; i < session->matrix->cases->len; i++) {
        const CbCase *c = session->matrix->cases->pdata[i];
        if (!cb_resume_check_inputs(work->earlier, c, setting_of(work, i)->digests, error))
            return NULL;
    }
    return g_steal_pointer(&journal);
}

static CbJournal *open_journal(Work *work, GError **error)
{
    const CbSession *session = work->session;
    if (!session->folder) {
        g_autofree char *folder = cb_archive_add(session->args->out_dir, error);
        return folder ? cb_journal_create(folder, &session->header, error) : NULL;
    }
    g_autofree char *path = g_build_filename(session->folder, "journal.jsonl", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return continue_journal(work, error);
    return cb_folder_make(session->folder, error)
               ? cb_journal_create(session->folder, &session->header, error)
               : NULL;
}

static void clear_axis(gpointer axis)
{
    g_free(((CbRunAxis *)axis)->values);
}

static GArray *describe_axes(const CbMatrix *matrix)
{
    GArray *axes = g_array_new(FALSE, FALSE, sizeof(CbRunAxis));
    g_array_set_clear_func(axes, clear_axis);
    for (guint i = 0; i < matrix->axes->len; i++) {
        const CbAxis *axis = matrix->axes->pdata[i];
        CbRunAxis labels = { axis->name, g_new0(const char *, axis->values->len + 1) };
        for (guint k = 0; k < axis->values->len; k++)
            labels.values[k] = ((const CbAxisValue *)axis->values->pdata[k])->label;
        g_array_append_val(axes, labels);
    }
    return axes;
}

static gboolean add_case(Work *work, guint index, GError **error)
{
    const CbSession *session = work->session;
    const CbCase *c = session->matrix->cases->pdata[index];
    const CbCaseSetting *its = setting_of(work, index);
    const CbRunCase *earlier = work->earlier ? cb_run_find_case(work->earlier, c->name) : NULL;
    if (earlier && earlier->concluded)
        return TRUE;

    g_autoptr(GArray) axes = session->plan ? describe_axes(session->matrix) : NULL;
    if (!cb_journal_add_case(work->journal, c->name, c->dir, axes, its->digests, error))
        return FALSE;
    cb_inputs_set_journal(its->inputs, work->journal);
    CbCaseRunner *runner = cb_runner_new(work->executor, c, its->inputs, its->gpu);
    if (earlier)
        cb_runner_resume(runner, earlier);
    CbBisect *bisect = cb_bisect_new(runner, cb_space_new(session->matrix, c, its->sm));
    g_ptr_array_add(work->hunts, bisect);
    return !session->plan || session->plan(bisect, session->data, error);
}

static gboolean hunt_to_conclusion(const Work *work, CbBisect *bisect, GError **error)
{
    const CbSession *session = work->session;
    if (!session->work(bisect, session->data, error))
        return FALSE;
    /* Once more, since what was learnt from the cache's builds no longer counts. */
    if (cb_runner_distrusts_cache(bisect->runner)) {
        g_ptr_array_set_size(bisect->conclusion->findings, 0);
        if (!session->work(bisect, session->data, error))
            return FALSE;
    }
    return cb_journal_put_conclusion(work->journal, cb_runner_case(bisect->runner)->name,
                                     bisect->conclusion, error);
}

static void hunt_on_thread(gpointer bisect, gpointer data)
{
    const Work *work = data;
    g_autoptr(GError) error = NULL;
    if (!hunt_to_conclusion(work, bisect, &error))
        cb_executor_abandon(work->executor, error);
}

static CbProgress read_progress(void *executor)
{
    CbExecutorCounts counts = cb_executor_counts(executor);
    return (CbProgress){ .done = counts.done, .asked = counts.asked, .failed = counts.failed };
}

/* Several cases at once, since a search alone keeps few cores busy. */
static gboolean hunt_all(Work *work, GError **error)
{
    cb_progress_start(read_progress, work->executor);
    int threads = (int)work->session->args->jobs + 1;
    GThreadPool *pool = g_thread_pool_new(hunt_on_thread, work, threads, FALSE, NULL);
    for (guint i = 0; i < work->hunts->len; i++)
        g_thread_pool_push(pool, work->hunts->pdata[i], NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
    cb_progress_stop();
    return cb_executor_check(work->executor, error);
}

static gboolean carry_out(Work *work, GError **error)
{
    const CbSession *session = work->session;
    const CbArgs *args = session->args;
    CbExecutorSettings settings = {
        .jobs = args->jobs,
        .nvcc = args->nvcc,
        .cache_dir = args->no_cache || !session->work ? NULL : args->cache_dir,
        .out_dir = args->out_dir,
        .gpus = work->setting->gpus,
        .journal = work->journal,
        .build_only = session->header.build_only,
    };
    work->executor = cb_executor_new(&settings, error);
    if (!work->executor)
        return FALSE;
    for (guint i = 0; i < work->setting->notes->len; i++)
        if (!cb_journal_add_note(work->journal, work->setting->notes->pdata[i], error))
            return FALSE;

    work->hunts = g_ptr_array_new_with_free_func(free_hunt);
    for (guint i = 0; i < session->matrix->cases->len; i++)
        if (!add_case(work, i, error))
            return FALSE;
    g_clear_pointer(&work->earlier, cb_run_free);
    return !session->work || hunt_all(work, error);
}

/* Returns the folder of the run, unless it never began. `stop` tells what ended it early. */
static char *make_run(CbSession *session, GError **stop)
{
    gint64 started = g_get_monotonic_time();
    g_auto(Work) work = { .session = session };
    work.setting = cb_setting_new(session, stop);
    work.journal = work.setting ? open_journal(&work, stop) : NULL;
    if (!work.journal)
        return NULL;
    if (work.earlier && work.earlier->complete)
        return g_strdup(session->folder);

    gboolean complete = carry_out(&work, stop);
    CbExecutorCounts counts =
        work.executor ? cb_executor_counts(work.executor) : (CbExecutorCounts){ 0 };
    CbRunStats stats = { counts.builds, counts.runs,
                         (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC };
    cb_journal_finish(work.journal, &stats, complete ? NULL : (*stop)->message,
                      complete ? stop : NULL);
    return g_strdup(cb_journal_folder(work.journal));
}

CbRun *cb_session_run(CbSession *session, GError **error)
{
    override_matrix(session->args, session->matrix);
    session->header.matrix = cb_intern(session->matrix->path);
    session->header.matrix_digest = cb_intern(session->matrix->digest);
    if (!cb_shutdown_prepare(error))
        return NULL;

    g_autoptr(GError) stop = NULL;
    g_autofree char *folder = make_run(session, &stop);
    if (folder && g_error_matches(stop, CB_ERROR, CB_ERROR_INTERRUPTED)) {
        cb_fail(error, CB_ERROR_INTERRUPTED, "interrupted; the results so far are in %s%s", folder,
                session->plan ? "\nhint: the same command with --resume goes on from there" : "");
        return NULL;
    }
    if (!folder || g_error_matches(stop, CB_ERROR, CB_ERROR_INPUT)) {
        g_propagate_error(error, g_steal_pointer(&stop));
        return NULL;
    }
    if (stop)
        g_warning("stopped early: %s", stop->message);
    return cb_run_load(folder, error);
}
