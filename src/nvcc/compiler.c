#include "cudabisect/nvcc/compiler.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/nvcc/unit.h"
#include "depfile.h"
#include "schedule.h"
#include "supported.h"

#include <signal.h>

/* A plain build is the longest path of all. Most dry runs find that their first stages are
 * another build's, so they wait for what is at least as far from a program as cicc is. */
enum { PLAIN_PRIORITY = 1000, DRYRUN_PRIORITY = 85 };

struct CbCompiler {
    CbSlots *slots;
    CbDiskCache *shelf; /* NULL if nothing is cached */
    CbSchedule *schedule;
};

CbCompiler *cb_compiler_new(CbSlots *slots, const char *cache_dir, GError **error)
{
    CbDiskCache *shelf = cache_dir ? cb_disk_cache_open(cache_dir, error) : NULL;
    if (cache_dir && !shelf)
        return NULL;
    CbCompiler *compiler = g_new(CbCompiler, 1);
    *compiler = (CbCompiler){ slots, shelf, cb_schedule_new(slots, shelf) };
    return compiler;
}

void cb_compiler_free(CbCompiler *compiler)
{
    if (!compiler)
        return;
    cb_schedule_free(compiler->schedule);
    g_clear_pointer(&compiler->shelf, cb_disk_cache_free);
    g_free(compiler);
}

CbSlots *cb_compiler_slots(CbCompiler *compiler)
{
    return compiler->slots;
}

static CbProcessResult *run_plain(CbCompiler *compiler, const CbNvccCall *call, GError **error)
{
    /* An nvcc that is killed leaves its temporary files behind. */
    g_autofree char *tmpdir = g_strconcat("TMPDIR=", call->scratch, NULL);
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(call->nvcc), call->args);
    g_auto(GStrv) env = cb_words_concat(call->env, CB_WORDS(tmpdir));
    CbCommand command = {
        .argv = (const char *const *)argv,
        .dir = call->dir,
        .env = (const char *const *)env,
        .timeout_s = call->timeout_s,
    };
    guint count = call->alone ? cb_slots_size(compiler->slots) : 1;
    cb_slots_take(compiler->slots, count, PLAIN_PRIORITY);
    CbProcessResult *result = cb_process_run(&command, error);
    cb_slots_give(compiler->slots, count);
    return result;
}

static void append_output(CbProcessResult *to, const CbProcessResult *from)
{
    g_string_append_len(to->out, from->out->str, (gssize)from->out->len);
    g_string_append_len(to->err, from->err->str, (gssize)from->err->len);
}

/* What nvcc would have printed, and the time that it would have taken but for the disk cache. */
static CbProcessResult *sum_up(const CbGraph *graph)
{
    CbProcessResult *result = cb_process_result_new();
    g_string_append(result->err, graph->dryrun->warnings);
    for (guint i = 0; i < graph->steps->len; i++) {
        const CbStep *step = graph->steps->pdata[i];
        if (!step->yield)
            continue;
        result->timed_out |= step->yield->result->timed_out;
        if (step->kind == CB_STEP_PREPROCESS || step->kind == CB_STEP_STAGE) {
            append_output(result, step->yield->result);
            result->seconds += step->yield->result->seconds;
        }
    }
    result->timed_out |= graph->call->timeout_s > 0 && result->seconds > graph->call->timeout_s;
    if (result->timed_out) {
        result->exit_code = -1;
        result->signal = SIGTERM;
    }
    return result;
}

static gboolean write_depfile(const CbGraph *graph, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < graph->steps->len; i++) {
        const CbStep *step = graph->steps->pdata[i];
        if (step->kind == CB_STEP_PREPROCESS)
            g_ptr_array_add(texts, ((const CbFile *)step->outputs->pdata[1])->blob->bytes);
    }
    const char *product = g_array_index(graph->products, CbProduct, 0).stage->product;
    g_autoptr(GBytes) text = cb_depfile_text(graph->call->args, product, texts, error);
    g_autofree char *path = cb_path_resolve(graph->call->dir, graph->dryrun->depfile);
    return text && cb_bytes_write(path, text, FALSE, error);
}

static gboolean deliver(const CbGraph *graph, GError **error)
{
    if (graph->dryrun->depfile && !write_depfile(graph, error))
        return FALSE;
    for (guint i = 0; i < graph->products->len; i++) {
        const CbProduct *product = &g_array_index(graph->products, CbProduct, i);
        g_autofree char *path = cb_path_resolve(graph->call->dir, product->stage->product);
        if (!cb_bytes_write(path, product->file->blob->bytes, product->stage->kind == CB_NVCC_LINK,
                            error))
            return FALSE;
    }
    return TRUE;
}

/* A failed stage is never believed by itself: the first build to meet it is made again by plain
 * nvcc. If that fails too, so do the others that have the stage, in nvcc's own words. */
static CbProcessResult *confirm_failure(CbCompiler *compiler, const CbNvccCall *call,
                                        const CbStep *step, gboolean *staged, GError **reason)
{
    CbStepResult *yield = step->yield;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&yield->lock);
    gboolean first = !yield->second_opinion;
    if (first && !(yield->second_opinion = run_plain(compiler, call, reason)))
        return NULL;

    const CbProcessResult *opinion = yield->second_opinion;
    if (!first && (opinion->exit_code == 0 || opinion->timed_out)) {
        cb_fail(reason, CB_ERROR_SYSTEM, "%s failed alone, but not under nvcc", step->argv[0]);
        return NULL;
    }
    if (first)
        g_info("%s failed, so plain nvcc was asked, and it %s", step->argv[0],
               cb_process_succeeded(opinion) ? "succeeded" : "failed too");
    if (call->dead_tool && yield->result->signal)
        *call->dead_tool = g_path_get_basename(step->argv[0]);
    *staged = !first;
    CbProcessResult *result = g_new(CbProcessResult, 1);
    *result = *opinion;
    result->out = g_string_new(NULL);
    result->err = g_string_new(NULL);
    append_output(result, opinion);
    return result;
}

/* Records the call, and those of its intermediate files that were made, if its plan asks for it. */
static gboolean keep_intermediates(const CbGraph *graph, const CbStep *failed, GError **error)
{
    const CbNvccCall *call = graph->call;
    if (!call->plan || !call->plan->keep_dir)
        return TRUE;
    g_autofree char *folder =
        cb_unit_record(call, graph->dryrun, failed ? failed->stage : NULL, NULL, error);
    for (guint i = 0; folder && i < graph->intermediates->len; i++) {
        const CbFile *file = graph->intermediates->pdata[i];
        g_autofree char *path = g_build_filename(folder, file->name, NULL);
        if (file->blob && !cb_bytes_write(path, file->blob->bytes, FALSE, error))
            return FALSE;
    }
    return folder != NULL;
}

/* Plain nvcc knows nothing of a build plan, so under one the failed stage has the last word. */
static CbProcessResult *adopt_failure(const CbNvccCall *call, const CbStep *step,
                                      CbProcessResult *result)
{
    result->exit_code = step->yield->result->exit_code;
    result->signal = step->yield->result->signal;
    if (call->dead_tool && result->signal)
        *call->dead_tool = g_path_get_basename(step->argv[0]);
    return result;
}

static CbProcessResult *run_graph(CbCompiler *compiler, const CbNvccCall *call,
                                  const CbDryrun *dryrun, gboolean cached, CbShortcuts shortcuts,
                                  gboolean *staged, GError **reason)
{
    g_autoptr(CbGraph) graph = cb_graph_new(dryrun, call, cached, shortcuts);
    const CbStep *stop = cb_schedule_run(compiler->schedule, graph);
    g_autoptr(CbProcessResult) result = sum_up(graph);
    *staged = cached;
    if (result->timed_out)
        return g_steal_pointer(&result);

    if (stop && stop->yield->trouble && stop->shortcut) {
        g_info("going the longer way: %s", stop->yield->trouble);
        return run_graph(compiler, call, dryrun, cached, shortcuts & ~stop->shortcut, staged,
                         reason);
    }
    if (stop && stop->yield->trouble) {
        cb_fail(reason, CB_ERROR_SYSTEM, "%s", stop->yield->trouble);
        return NULL;
    }
    if (!keep_intermediates(graph, stop, reason))
        return NULL;
    if (!stop)
        return deliver(graph, reason) ? g_steal_pointer(&result) : NULL;
    return cb_plan_needs_stages(call->plan) ? adopt_failure(call, stop, g_steal_pointer(&result))
                                            : confirm_failure(compiler, call, stop, staged, reason);
}

/* NULL, with the reason, leaves the call to plain nvcc. */
static CbProcessResult *run_staged(CbCompiler *compiler, const CbNvccCall *call, gboolean use_cache,
                                   gboolean *staged, GError **reason)
{
    cb_slots_take(compiler->slots, 1, DRYRUN_PRIORITY);
    g_autoptr(CbDryrun) dryrun = cb_dryrun_ask(call, reason);
    cb_slots_give(compiler->slots, 1);
    if (!dryrun || !cb_vet_replayable(call->args, dryrun, reason))
        return NULL;

    CbProcessResult *result =
        use_cache && cb_vet_cacheable(call->args, dryrun, reason)
            ? run_graph(compiler, call, dryrun, TRUE, CB_SHORTCUTS_ALL, staged, reason)
            : NULL;
    if (result || !cb_plan_needs_stages(call->plan))
        return result;
    g_clear_error(reason);
    return run_graph(compiler, call, dryrun, FALSE, 0, staged, reason);
}

static gboolean has_replacements(const CbNvccCall *call)
{
    for (guint i = 0; call->plan && i < call->plan->replacements->len; i++)
        if (g_str_equal(g_array_index(call->plan->replacements, CbReplacement, i).unit, call->id))
            return TRUE;
    return FALSE;
}

/* Carries out a call that cannot be run stage by stage, for `reason`. */
static CbProcessResult *fall_back(CbCompiler *compiler, const CbNvccCall *call, const char *reason,
                                  GError **error)
{
    g_autofree char *args = cb_shell_join(NULL, call->args);
    if (has_replacements(call)) {
        cb_fail(error, CB_ERROR_SYSTEM, "cannot run the stages of nvcc %s: %s", args, reason);
        return NULL;
    }
    g_info("using plain nvcc for %s: %s", args, reason);
    if (call->plan && call->plan->keep_dir) {
        g_autofree char *folder = cb_unit_record(call, NULL, NULL, reason, error);
        if (!folder)
            return NULL;
    }
    return run_plain(compiler, call, error);
}

CbProcessResult *cb_compiler_run(CbCompiler *compiler, const CbNvccCall *call, gboolean *staged,
                                 GError **error)
{
    gboolean unused;
    staged = staged ? staged : &unused;
    *staged = FALSE;
    gboolean use_cache = compiler->shelf && !call->plain && !call->alone;
    if (!use_cache && !cb_plan_needs_stages(call->plan))
        return run_plain(compiler, call, error);

    g_autoptr(GError) reason = NULL;
    CbProcessResult *result = run_staged(compiler, call, use_cache, staged, &reason);
    if (result || !cb_shutdown_check(error))
        return result;
    *staged = FALSE;
    return fall_back(compiler, call, reason->message, error);
}
