#include "builder.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "project.h"

#include <string.h>

#define PATIENCE 3

CbBuild *cb_build_new(void)
{
    return g_new0(CbBuild, 1);
}

void cb_build_free(CbBuild *build)
{
    if (!build)
        return;
    g_free(build->reason);
    g_free(build->log);
    g_strfreev(build->files);
    g_clear_pointer(&build->targets, g_ptr_array_unref);
    g_strfreev(build->argv);
    g_strfreev(build->env);
    g_free(build->dir);
    g_free(build->binary);
    g_free(build);
}

const char *cb_build_getenv(const CbBuild *build, const char *name)
{
    const char *value = g_environ_getenv(build->env, name);
    return value ? value : g_getenv(name);
}

double cb_build_time_limit(const CbBuildRequest *request)
{
    return request->c->build_timeout_s * (request->retry_alone ? PATIENCE : 1);
}

char *cb_build_toolkit_top(const CbToolkit *toolkit)
{
    g_autofree char *nvcc = cb_path_real(NULL, toolkit->nvcc);
    return cb_path_real(nvcc, "../..");
}

static gboolean links_shared_library(const CbOptions *options)
{
    for (guint i = 0; options && i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (g_str_equal(option->name, "-l") || g_str_equal(option->text, "-cudart=shared"))
            return TRUE;
    }
    return FALSE;
}

/* nvcc records no run path. A program that cannot load libcudart.so would otherwise count against
 * the flag that asked for it. The user's own folders stay ahead of the toolkit's. */
void cb_build_find_libraries(CbBuild *build, const CbOptions *options)
{
    if (!links_shared_library(options))
        return;
    g_autofree char *top = cb_build_toolkit_top(build->toolkit);
    g_autofree char *lib64 = g_build_filename(top, "lib64", NULL);
    const char *before = cb_build_getenv(build, "LD_LIBRARY_PATH");
    gboolean any = before && *before;
    g_autofree char *path =
        g_strconcat(any ? before : "", any ? ":" : "", top,
                    g_file_test(lib64, G_FILE_TEST_IS_DIR) ? "/lib64" : "/lib", NULL);
    build->env = g_environ_setenv(build->env, "LD_LIBRARY_PATH", path, TRUE);
}

CbBuilder *cb_builder_new(const CbBuilderSettings *settings, GError **error)
{
    g_autoptr(CbBuilder) builder = g_new0(CbBuilder, 1);
    g_mutex_init(&builder->lock);
    builder->slots = settings->slots;
    builder->nvcc = g_strdup(settings->nvcc);
    builder->cache_dir = g_strdup(settings->cache_dir);
    builder->out_dir = g_strdup(settings->out_dir);
    builder->projects =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cb_project_free);
    if (!(builder->scratch = cb_folder_make_unique(cb_shutdown_scratch(), "builder", error)) ||
        !(builder->compiler = cb_compiler_new(builder->slots, builder->cache_dir, error)) ||
        !(builder->flag_check = cb_flag_check_new(builder->compiler, builder->scratch, error)))
        return NULL;
    return g_steal_pointer(&builder);
}

void cb_builder_free(CbBuilder *builder)
{
    if (!builder)
        return;
    g_hash_table_unref(builder->projects);
    g_clear_pointer(&builder->flag_check, cb_flag_check_free);
    g_clear_pointer(&builder->compiler, cb_compiler_free);
    if (builder->scratch)
        cb_folder_remove(builder->scratch);
    g_free(builder->scratch);
    g_free(builder->out_dir);
    g_free(builder->cache_dir);
    g_free(builder->nvcc);
    g_mutex_clear(&builder->lock);
    g_free(builder);
}

CbCompiler *cb_builder_compiler(CbBuilder *builder)
{
    return builder->compiler;
}

/* The compiler that the user asked for, as a name or an absolute path; or NULL. `otherwise` is as
 * the `nvcc` of CbBuilderSettings. */
static char *chosen_nvcc(const CbCase *c, const CbOptions *options, const char *otherwise)
{
    const char *option = cb_options_value_of(options, CB_OPTION_COMPILER);
    const char *nvcc = option ? option : otherwise;
    if (nvcc && strchr(nvcc, '/'))
        return cb_path_resolve(option ? c->dir : NULL, nvcc);
    return g_strdup(nvcc);
}

const CbToolkit *cb_builder_toolkit(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                                    GError **error)
{
    g_autofree char *nvcc = chosen_nvcc(c, options, builder->nvcc);
    return cb_toolkit_get(nvcc, error);
}

/* A script may have no use for nvcc, unless the user has named one. */
static gboolean needs_toolkit(CbBuilder *builder, const CbBuildRequest *request)
{
    return !cb_case_traits(request->c)->hides_compiles || builder->nvcc ||
           cb_options_value_of(request->options, CB_OPTION_COMPILER);
}

CbBuild *cb_builder_build(CbBuilder *builder, const CbBuildRequest *request, GError **error)
{
    g_autoptr(CbBuild) build = cb_build_new();
    gboolean needed = needs_toolkit(builder, request);
    build->toolkit =
        cb_builder_toolkit(builder, request->c, request->options, needed ? error : NULL);
    if (needed && !build->toolkit)
        return NULL;
    g_autofree const char **env = cb_options_env(request->options);
    build->env = g_strdupv((char **)env);
    build->machine_code = cb_options_make_machine_code(request->options);
    build->targets = cb_options_with(request->options, CB_TRAIT_TARGET);
    if (!cb_kind_of(request->c)->build(builder, request, build, error))
        return NULL;
    /* That an edited program does not build says nothing about the options. */
    if (build->status != CB_BUILD_DONE && cb_plan_edits_program(request->plan)) {
        build->status = CB_BUILD_SKIPPED;
        build->failure = NULL;
    }
    if (!build->files)
        build->files = g_new0(char *, 1);
    return g_steal_pointer(&build);
}

char *cb_build_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autofree char *chosen = chosen_nvcc(c, options, nvcc);
    return cb_kind_of(c)->command(c, options, chosen);
}

char *cb_build_run_command(const CbCase *c, const CbOptions *options)
{
    const CbKind *kind = cb_kind_of(c);
    return kind->run_command ? kind->run_command(c, options) : NULL;
}

char **cb_builder_files(CbBuilder *builder, const CbCase *c)
{
    if (c->project)
        return cb_project_files(cb_project_get(builder, c));
    g_autoptr(CbWords) files = cb_words_new();
    for (char **source = c->sources; *source; source++)
        if (cb_path_is_source(*source))
            cb_words_add(files, *source);
    return cb_words_copy(files);
}

char *cb_builder_workaround(CbBuilder *builder, const CbCase *c, const CbOptions *failing,
                            const CbBuildPlan *passing)
{
    g_autofree char *passing_nvcc = chosen_nvcc(c, passing->options, builder->nvcc);
    g_autofree char *failing_nvcc = chosen_nvcc(c, failing, builder->nvcc);
    g_auto(GStrv) outputs = c->project ? cb_project_outputs(cb_project_get(builder, c),
                                                            (const char *const *)passing->sources)
                                       : NULL;
    CbRemedy remedy = { c,
                        passing->options,
                        failing,
                        passing_nvcc,
                        failing_nvcc,
                        (const char *const *)passing->sources,
                        (const char *const *)outputs };
    return cb_kind_of(c)->workaround ? cb_kind_of(c)->workaround(&remedy) : NULL;
}
