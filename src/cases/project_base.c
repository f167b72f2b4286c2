/* A project's partial builds, and the one whole build that they share. */
#include "cudabisect/base/path.h"
#include "cudabisect/nvcc/command.h"
#include "partial.h"
#include "project.h"

/* FALSE if a call makes code for the program to load by itself, whose source the hook cannot tell.
 */
static gboolean list_makers(CbPartial *partial)
{
    partial->makers = cb_table_new(NULL);
    CB_FOR_EACH (CbCallRecord, call, partial->base->calls) {
        if (!*call->nvcc || !call->files[0])
            continue;
        g_autoptr(CbNvccCommand) command =
            cb_nvcc_command_parse(cb_words_of(call->argv + 1), call->dir);
        if (command->mode == CB_MODE_CODE)
            return FALSE;
        /* A source of an archive is compiled to an object that the project does not name. */
        const CbOption *named = cb_options_find(command->options, "-o");
        const char *output = named ? named->value : call->output;
        if (*output)
            g_hash_table_insert(partial->makers, cb_path_real(call->dir, output), call);
    }
    return TRUE;
}

/* Sets `is_new` if it was made just now. */
static gboolean make_base(CbBuilder *builder, const CbBuildRequest *request, gboolean *is_new,
                          GError **error)
{
    CbPartial *partial = cb_partial_of(builder, request->c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->setup);
    g_mutex_lock(&partial->lock);
    g_autoptr(CbOptions) options = partial->options ? g_ptr_array_ref(partial->options) : NULL;
    g_mutex_unlock(&partial->lock);
    if (partial->base || !options)
        return TRUE;
    g_autofree char *folder = cb_folder_make_unique(builder->scratch, "base", error);
    CbBuildRequest whole = { request->c, options, .folder = folder, .whole = TRUE };
    if (!folder || !(partial->base = cb_builder_build(builder, &whole, error)))
        return FALSE;
    *is_new = TRUE;
    if (partial->base->status != CB_BUILD_DONE || !list_makers(partial))
        cb_builder_widen(builder, request->c);
    return TRUE;
}

static void share_base(const CbBuild *base, CbBuild *build)
{
    build->base = base;
    build->record = base->record;
    build->toolkit = base->toolkit;
    build->machine_code = base->machine_code;
    g_ptr_array_unref(build->targets);
    build->targets = g_ptr_array_ref(base->targets);
    build->files = g_strdupv(base->files);
    build->calls = g_ptr_array_ref(base->calls);
    build->work = g_strdup(base->work);
    build->sources = g_strdup(base->sources);
    build->copy_root = g_strdup(base->copy_root);
    build->tree = base->tree;
    build->compiling_since_us = base->compiling_since_us;
    build->dir = g_strdup(base->dir);
}

gboolean cb_project_build_partial(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                                  GError **error)
{
    if (!make_base(builder, request, &build->made_base, error))
        return FALSE;
    build->must_repeat = !cb_partial_suits(builder, request);
    if (build->must_repeat)
        return TRUE;
    const CbBuild *base = cb_partial_of(builder, request->c)->base;
    share_base(base, build);
    cb_project_keep_flags(builder, request, cb_recorded_flags_new(base->calls, request->options));
    if (!cb_partial_build(builder, request, build, error))
        return FALSE;
    if (build->is_unchanged && !request->plan) {
        g_free(build->log);
        build->log = g_strdup(base->log);
        build->seconds = base->seconds;
    }
    /* The project may give its compiler more than a call's record tells, such as variables. */
    if (build->status == CB_BUILD_FAILED && !cb_plan_edits_program(request->plan))
        build->must_repeat = cb_builder_widen(builder, request->c);
    return TRUE;
}
