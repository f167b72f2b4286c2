/* The table of the kinds of case, and the builder, which passes each request to a case's kind.
 *
 * A new kind needs a value of CbCaseKind, its keys in matrix/cases.c, its option in
 * cli/case_args.c, a file here with a CbKind, and a row below. If code outside this folder must
 * treat it differently, add a trait to traits.h. */
#include "partial.h"
#include "project.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

#include <string.h>

static const CbKind *const kinds[] = {
    [CB_CASE_SOURCES] = &cb_kind_sources, [CB_CASE_SCRIPT] = &cb_kind_script,
    [CB_CASE_CMAKE] = &cb_kind_cmake,     [CB_CASE_BUILD] = &cb_kind_build_command,
    [CB_CASE_COMMAND] = &cb_kind_command, [CB_CASE_DATABASE] = &cb_kind_database,
};

static const CbKind *kind_of(const CbCase *c)
{
    return kinds[c->kind];
}

const CbCaseTraits *cb_case_traits(const CbCase *c)
{
    return &kind_of(c)->traits;
}

gboolean cb_case_only_builds(const CbCase *c)
{
    return c->compile_only || (c->project && !c->run);
}

const char *cb_case_shell_text(const CbCase *c)
{
    return c->script ? c->script : c->command ? c->command : c->run;
}

CbBuilder *cb_builder_new(const CbBuilderSettings *settings, GError **error)
{
    g_autoptr(CbBuilder) builder = g_new0(CbBuilder, 1);
    g_mutex_init(&builder->lock);
    builder->slots = settings->slots;
    builder->nvcc = g_strdup(settings->nvcc);
    builder->cache_dir = g_strdup(settings->cache_dir);
    builder->out_dir = g_strdup(settings->out_dir);
    builder->projects = cb_table_new((GDestroyNotify)cb_project_free);
    builder->commands = cb_table_new(cb_command_free);
    builder->partials = cb_table_new(cb_partial_free);
    builder->reaches = cb_table_new(cb_reach_free);
    if (!(builder->scratch = cb_folder_make_unique(cb_shutdown_scratch(), "builder", error)) ||
        !(builder->compiler = cb_compiler_new(builder->slots, builder->cache_dir, error)) ||
        !(builder->flag_check = cb_flag_check_new(builder->compiler, builder->scratch, error)))
        return NULL;
    return g_steal_pointer(&builder);
}

void cb_builder_free(CbBuilder *builder)
{
    CB_FOR_EACH_ENTRY (name, partial, builder->partials)
        cb_partial_end_compiles(partial);
    g_hash_table_unref(builder->partials);
    g_hash_table_unref(builder->projects);
    g_hash_table_unref(builder->commands);
    g_hash_table_unref(builder->reaches);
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

/* That an edited program does not build says nothing about the options. */
static void excuse_edited(const CbBuildRequest *request, CbBuild *build)
{
    if (build->status != CB_BUILD_DONE && cb_plan_edits_program(request->plan)) {
        build->status = CB_BUILD_SKIPPED;
        build->failure = NULL;
    }
}

/* A toolkit that was installed into a prefix may have the user's files below it. */
static char **list_tool_folders(const CbBuilder *builder, const CbCase *c, const CbToolkit *toolkit)
{
    g_autoptr(CbWords) folders = cb_words_new();
    if (builder->cache_dir)
        cb_words_add(folders, cb_path_real_once(builder->cache_dir));
    g_autofree char *top = toolkit ? cb_toolkit_top(toolkit) : NULL;
    if (top && !cb_path_below(top, cb_path_real_once(cb_case_home(c))))
        cb_words_add(folders, top);
    return cb_words_copy(folders);
}

static CbBuild *build_once(CbBuilder *builder, const CbBuildRequest *request, GError **error)
{
    g_autoptr(CbBuild) build = g_new0(CbBuild, 1);
    /* A script or a command may have no use for nvcc, unless the user has named one. */
    gboolean needed = !cb_case_traits(request->c)->builds_as_it_runs ||
                      cb_builder_names_nvcc(builder, request->options);
    build->toolkit =
        cb_builder_toolkit(builder, request->c, request->options, needed ? error : NULL);
    if (needed && !build->toolkit)
        return NULL;
    g_autofree const char **env = cb_options_env(request->options);
    build->env = g_strdupv((char **)env);
    build->machine_code = cb_options_make_machine_code(request->options);
    build->targets = cb_options_with(request->options, CB_TRAIT_TARGET);
    build->tool_folders = list_tool_folders(builder, request->c, build->toolkit);
    if (!kind_of(request->c)->build(builder, request, build, error))
        return NULL;
    if (build->must_repeat)
        return build_once(builder, request, error);
    excuse_edited(request, build);
    if (!build->files)
        build->files = g_new0(char *, 1);
    return build->status != CB_BUILD_DONE || request->only_configures ||
                   cb_only_check(request->c, cb_words_of(build->files), error)
               ? g_steal_pointer(&build)
               : NULL;
}

static CbBuild *build_until_not_killed(CbBuilder *builder, const CbBuildRequest *request,
                                       GError **error)
{
    g_autoptr(CbBuild) build = build_once(builder, request, error);
    if (!build || !build->killed)
        return g_steal_pointer(&build);
    /* The builds beside it may have used up the memory. */
    g_info("%s: %s; building it again alone", request->c->name, build->killed);
    CbBuildRequest again = *request;
    again.after_kill = TRUE;
    return build_once(builder, &again, error);
}

/* Skips `build` if it failed only because its cuda= or ptxas= refuses the source, which is so if
 * the source builds without them. A crash is no refusal, and where building is the test, a refusal
 * is the failure. But PTX that is too new for an old ptxas is never that one's fault. */
static gboolean skip_if_refused(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                                GError **error)
{
    g_autoptr(CbOptions) swaps = cb_options_copy(NULL);
    g_autoptr(CbOptions) rest = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, request->options)
        g_ptr_array_add(cb_option_swaps_toolkit(option) ? swaps : rest, (gpointer)option);
    gboolean rejected = build->status == CB_BUILD_INVALID ||
                        build->failure == cb_failure_of(CB_FAILURE_COMPILE) ||
                        build->failure == cb_failure_of(CB_FAILURE_LINK);
    if (!swaps->len || !rejected)
        return TRUE;

    gboolean refused =
        cb_options_value_of(swaps, CB_OPTION_PTXAS) && strstr(build->reason, "requires PTX ISA");
    gboolean is_the_test = request->only_builds && build->status == CB_BUILD_FAILED;
    if (!refused && !is_the_test && cb_builder_toolkit(builder, request->c, rest, NULL)) {
        g_autofree char *folder = cb_folder_make_unique(request->folder, "usual", error);
        CbBuildRequest usual = { .c = request->c, .options = rest, .folder = folder };
        g_autoptr(CbBuild) control = folder ? build_until_not_killed(builder, &usual, error) : NULL;
        if (!control)
            return FALSE;
        refused = control->status == CB_BUILD_DONE ||
                  (control->status == CB_BUILD_FAILED && build->status == CB_BUILD_INVALID);
    }
    g_autofree char *names = cb_options_join(swaps);
    g_autofree char *reason = g_strdup(build->reason);
    return !refused || cb_build_skip(build, "%s cannot build this: %s", names, reason);
}

CbBuild *cb_builder_build(CbBuilder *builder, const CbBuildRequest *request, GError **error)
{
    g_autoptr(CbBuild) build = build_until_not_killed(builder, request, error);
    return build && skip_if_refused(builder, request, build, error) ? g_steal_pointer(&build)
                                                                    : NULL;
}

gboolean cb_builder_end_run(CbBuilder *builder, const CbCase *c, CbBuild *build, gboolean failed,
                            GError **error)
{
    if (!build->watch)
        return TRUE;
    g_clear_pointer(&build->run_record, cb_file_record_free);
    build->run_record = cb_watch_take_record(build->watch);
    cb_command_note_framework(builder, c, build->run_record);
    g_autoptr(CbWords) code =
        cb_build_put_back(build->run_record, c->project ? c->project : c->dir, error);
    const char *stopped = cb_build_stopped_write(build->run_record);
    if (code && !stopped && kind_of(c)->must_repeat)
        build->must_repeat = kind_of(c)->must_repeat(builder, c, build);
    if (!code || !stopped)
        return code && (!build->partial || cb_partial_end_run(builder, c, build, failed, error));
    if (build->base) /* Its sets can no longer share one folder. */
        cb_builder_widen(builder, c);
    if (kind_of(c)->check_writes)
        return kind_of(c)->check_writes(builder, c, build, error);
    return cb_fail(error, CB_ERROR_INPUT,
                   "%s: it would replace %s, and was stopped\n"
                   "hint: move that file away, or have it written under $TMPDIR, which is private "
                   "to each set of flags. For a project that builds in place, use --build",
                   c->name, stopped);
}

gboolean cb_builder_read_run(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                             const CbProcessResult *run, gboolean failed, GError **error)
{
    const CbKind *kind = kind_of(request->c);
    if (kind->read_run && !kind->read_run(builder, request, build, run, failed, error))
        return FALSE;
    excuse_edited(request, build);
    return failed || cb_only_check(request->c, cb_words_of(build->files), error);
}

gboolean cb_builder_takes(CbBuilder *builder, const CbCase *c, const CbOptions *options)
{
    const CbKind *kind = kind_of(c);
    CB_FOR_EACH (const CbOption, option, options)
        if (kind->takes && !kind->takes(builder, c, option))
            return FALSE;
    return TRUE;
}

char *cb_build_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autofree char *chosen = cb_build_named_nvcc(c, options, nvcc);
    return (*c->only ? cb_project_command : kind_of(c)->command)(c, options, chosen);
}

char *cb_build_run_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    if (c->project || c->database) {
        g_autofree char *chosen = cb_build_named_nvcc(c, options, nvcc);
        return cb_project_run_command(c, options, chosen);
    }
    const CbKind *kind = kind_of(c);
    return kind->run_command && !*c->only ? kind->run_command(c, options) : NULL;
}

char **cb_builder_files(CbBuilder *builder, const CbCase *c)
{
    const CbKind *kind = kind_of(c);
    g_auto(GStrv) all = kind->list_sources ? kind->list_sources(builder, c) : NULL;
    g_autoptr(CbWords) reached = cb_words_new();
    for (char **source = all; source && *source; source++)
        if (cb_sources_match(cb_words_of(c->only), *source))
            cb_words_add(reached, *source);
    return cb_words_copy(reached);
}

char *cb_builder_workaround(CbBuilder *builder, const CbCase *c, const CbOptions *failing,
                            const CbBuildPlan *passing)
{
    const CbKind *kind = kind_of(c);
    CbWorkaround request = { builder, c, passing->options, failing, cb_words_of(passing->sources) };
    return kind->workaround ? kind->workaround(&request) : NULL;
}
