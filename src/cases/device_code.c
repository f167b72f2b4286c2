#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/nvcc/command.h"
#include "cudabisect/nvcc/unit.h"
#include "cudabisect/source/source.h"
#include "cudabisect/toolchain/ptxas.h"
#include "partial.h"

/* For a source whose id is in no name. With any id at hand, cudafe++ need not be run. */
#define UNUSED_MODULE_ID "_00000000_1_x_00000000"

typedef struct {
    CbBuilder *builder;
    const CbBuildRequest *request;
    const CbBuild *base;
    CbCompiler *compiler;
} Batch;

/* A compile that was started before any build asked for it. */
typedef struct {
    CbBuilder *builder;
    CbBuildRequest request;
    CbDeviceCode code;
    GThread *thread;
} Early;

void cb_device_code_clear(void *data)
{
    CbDeviceCode *code = data;
    g_ptr_array_unref(code->changes);
    g_clear_pointer(&code->result, cb_process_result_free);
    g_clear_pointer(&code->module, g_bytes_unref);
    g_clear_error(&code->error);
}

/* The arguments of the source's call with its changes, but for those that say what is made. */
static CbWords *list_args(const CbDeviceCode *code, const CbNvccCommand *command)
{
    g_autoptr(CbOptions) changes = cb_options_copy(code->changes);
    g_autoptr(CbOptions) outputs =
        cb_options_with(command->options, CB_TRAIT_OUTPUT | CB_TRAIT_LINK_INPUT);
    cb_options_add_removals(changes, outputs);
    return cb_nvcc_command_rewrite(command, changes);
}

static void compile_plain(CbDeviceCode *code, const Batch *batch, const CbUnit *unit,
                          const char *output)
{
    g_auto(GStrv) args =
        cb_words_concat(cb_words_of(unit->args), CB_WORDS("-fatbin", "-o", output));
    CbNvccCall call = { unit->nvcc,
                        cb_words_of(args),
                        unit->dir,
                        .scratch = unit->folder,
                        .timeout_s = cb_build_time_limit(batch->request),
                        .plain = TRUE,
                        .sources = cb_words_of(unit->sources) };
    code->result = cb_compiler_run(batch->compiler, &call, NULL, &code->error);
    if (code->result && cb_process_succeeded(code->result))
        code->module = cb_bytes_load(output, &code->error);
}

/* The host code looks its kernels up by names that may hold the id, and nvcc may choose another id
 * each time. A base has left its own in the cache, with all that follows from it, unless -G has
 * cudafe++ run again. */
static const char *choose_module_id(const CbDeviceCode *code, const Batch *batch)
{
    if (code->source->module_id)
        return code->source->module_id;
    return batch->base && !cb_options_find(code->changes, "-G") ? NULL : UNUSED_MODULE_ID;
}

static CbBuildPlan *make_plan(CbDeviceCode *code, const Batch *batch, const CbUnit *unit,
                              const char *source)
{
    const CbBuildPlan *given = batch->request->plan;
    g_autoptr(GVariant) packed = g_variant_ref_sink(cb_plan_pack(given));
    g_autoptr(CbBuildPlan) plan = cb_plan_unpack(packed);
    if (!plan->keep_dir)
        plan->keep_dir = g_build_filename(unit->folder, "units", NULL);
    g_autofree char *stem = cb_path_stem(source);
    g_autofree char *name = g_strconcat(stem, CB_UNIT_MODULE_ID, NULL);
    g_autofree char *path = g_build_filename(unit->folder, name, NULL);
    const char *id = choose_module_id(code, batch);
    if (id && !cb_plan_replacement(given, unit->id, name))
        cb_plan_replace(plan, unit->id, name, path);
    return !id || g_file_set_contents(path, id, -1, &code->error) ? g_steal_pointer(&plan) : NULL;
}

/* New device code may not fit host code that was compiled from other headers. */
static gboolean check_headers(const CbCallRecord *call, const char *folder, GError **error)
{
    g_autoptr(CbWords) preprocessed = cb_folder_list(folder, "*.cpp1.ii", NULL);
    g_autoptr(GBytes) text =
        preprocessed && preprocessed->len ? cb_bytes_read(preprocessed->pdata[0], NULL) : NULL;
    g_autoptr(CbWords) names = cb_words_new();
    if (text)
        cb_markers_list(text, TRUE, names);
    g_autofree char *object = cb_path_real(call->dir, call->output);
    CB_FOR_EACH (const char, name, names) {
        g_autofree char *path = cb_path_real(call->dir, name);
        /* A #line directive may name anything. */
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !cb_object_check_age(object, path, error))
            return FALSE;
    }
    return TRUE;
}

static void compile_stages(CbDeviceCode *code, const Batch *batch, const CbUnit *unit,
                           const char *source, const char *output)
{
    g_autoptr(CbBuildPlan) plan = make_plan(code, batch, unit, source);
    g_autoptr(CbOptions) to_object =
        cb_options_parse_command(CB_WORDS("-c", "-o", output), unit->dir, NULL);
    if (plan)
        code->result = cb_unit_make_cubins(unit, batch->compiler, to_object, plan,
                                           cb_build_time_limit(batch->request), &code->error);
    g_autofree char *folder = code->result ? cb_unit_folder(plan->keep_dir, unit->id) : NULL;
    if (!folder || (!batch->base && !check_headers(code->source->call, folder, &code->error)) ||
        !cb_process_succeeded(code->result))
        return;
    g_autoptr(CbWords) paths = cb_folder_list(folder, "*.fatbin.c", NULL);
    g_autoptr(GBytes) text = paths && paths->len == 1 ? cb_bytes_load(paths->pdata[0], NULL) : NULL;
    code->module = text ? cb_fatbin_read(text) : NULL;
    if (!batch->request->plan || !batch->request->plan->keep_dir)
        cb_folder_remove(folder);
}

static void compile(CbDeviceCode *code, const Batch *batch)
{
    gint64 started_us = g_get_monotonic_time();
    const CbCallRecord *call = code->source->call;
    const char *nvcc =
        cb_ptxas_nvcc(call->argv[0], code->changes, batch->request->c->dir, &code->error);
    g_autofree char *folder =
        nvcc ? cb_folder_make_unique(batch->request->folder, "source", &code->error) : NULL;
    if (!folder)
        return;
    g_autoptr(CbNvccCommand) command =
        cb_nvcc_command_parse(cb_words_of(call->argv + 1), call->dir);
    g_autoptr(CbWords) args = list_args(code, command);
    g_autofree char *id = g_strconcat(call->output, ": ", call->files[0], NULL);
    g_autofree char *output = g_build_filename(folder, "module", NULL);
    gboolean is_in_base = batch->base && cb_path_below(batch->base->root, call->dir);
    CbUnit unit = { id,
                    call->files,
                    (char *)nvcc,
                    (char **)cb_words_view(args),
                    .dir = call->dir,
                    .root = is_in_base ? batch->base->root : "",
                    .root_as = is_in_base ? batch->base->root_as : "",
                    .folder = folder };
    if (batch->request->plain && !code->source->module_id &&
        !cb_plan_needs_stages(batch->request->plan))
        compile_plain(code, batch, &unit, output);
    else
        compile_stages(code, batch, &unit, command->sources->pdata[0], output);

    double seconds = (double)(g_get_monotonic_time() - started_us) / G_USEC_PER_SEC;
    CbPartial *partial = cb_partial_of(batch->builder, batch->request->c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    partial->compile_s = MAX(partial->compile_s, seconds);
}

double cb_builder_device_code_seconds(CbBuilder *builder, const CbCase *c)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    return partial->compile_s;
}

/* ---- Compiles that start early */

static char *key_of(const CbDeviceCode *code, gboolean plain)
{
    g_autofree char *of_changes = cb_options_key(code->changes);
    return g_strdup_printf(CB_HOOK_DIGEST " %d %s", code->source->module, plain, of_changes);
}

static void *compile_early(void *data)
{
    Early *early = data;
    CbBuilder *builder = early->builder;
    CbBuildRequest request = early->request;
    g_autofree char *folder = cb_folder_make_unique(builder->scratch, "early", &early->code.error);
    if (!folder)
        return NULL;
    request.folder = folder;
    g_autoptr(CbCompiler) uncached = cb_compiler_new(builder->slots, NULL, NULL);
    compile(&early->code, &(Batch){ builder, &request, cb_partial_of(builder, request.c)->base,
                                    request.plain ? uncached : builder->compiler });
    cb_folder_remove(folder);
    return NULL;
}

void cb_device_code_start(CbBuilder *builder, const CbCase *c, const CbLaunchedSource *source,
                          CbOptions *changes, gboolean plain)
{
    CbPartial *partial = cb_partial_of(builder, c);
    CbDeviceCode code = { source, .changes = changes };
    g_autofree char *key = key_of(&code, plain);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    if (g_hash_table_contains(partial->early, key))
        return;
    g_ptr_array_ref(changes);
    Early *early = CB_NEW(Early, builder, { .c = c, .plain = plain }, .code = code);
    early->thread = g_thread_new("compile", compile_early, early);
    g_hash_table_insert(partial->early, g_steal_pointer(&key), early);
}

void cb_device_code_abandon(void *data)
{
    Early *early = data;
    g_thread_join(early->thread);
    cb_device_code_clear(&early->code);
    g_free(early);
}

/* Gives `code` the answers of its early compile, if it has one that went well. */
static gboolean take_early(CbDeviceCode *code, const Batch *batch)
{
    CbPartial *partial = cb_partial_of(batch->builder, batch->request->c);
    g_autofree char *key = key_of(code, batch->request->plain);
    g_autofree void *stored_key = NULL;
    void *found = NULL;
    g_mutex_lock(&partial->lock);
    g_hash_table_lookup_extended(partial->early, key, &stored_key, &found);
    g_hash_table_steal(partial->early, key);
    g_mutex_unlock(&partial->lock);
    g_autofree Early *early = found;
    if (!early)
        return FALSE;
    g_thread_join(early->thread);
    if (early->code.module) {
        code->module = g_steal_pointer(&early->code.module);
        code->result = g_steal_pointer(&early->code.result);
    }
    cb_device_code_clear(&early->code);
    return code->module != NULL;
}

/* ---- The compiles of a build */

static void take_or_compile(void *code, void *batch)
{
    if (((const Batch *)batch)->request->plan || !take_early(code, batch))
        compile(code, batch);
}

gboolean cb_device_code_compile(CbBuilder *builder, const CbBuildRequest *request,
                                const CbBuild *base, GArray *codes, GError **error)
{
    g_autoptr(CbCompiler) uncached = cb_compiler_new(builder->slots, NULL, NULL);
    Batch batch = { builder, request, base, request->plain ? uncached : builder->compiler };
    GThreadPool *threads =
        g_thread_pool_new(take_or_compile, &batch, (int)cb_slots_size(builder->slots), FALSE, NULL);
    CB_FOR_EACH_STRUCT (CbDeviceCode, code, codes)
        g_thread_pool_push(threads, code, NULL);
    g_thread_pool_free(threads, FALSE, TRUE);
    CB_FOR_EACH_STRUCT (CbDeviceCode, code, codes)
        if (code->error)
            return cb_fail_with(error, g_steal_pointer(&code->error));
    return TRUE;
}
