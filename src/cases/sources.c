/* A `sources` case is one nvcc command, or, under a plan that names sources, one for each
 * source and a link. */
#include "builder.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/path.h"
#include "cudabisect/nvcc/command.h"
#include "cudabisect/toolchain/ptxas.h"

typedef struct {
    CbBuilder *builder;
    const CbBuildRequest *request;
    CbBuild *build;
    const char *program;
    GString *log;
    char **watch_env;
    const char *const *compiled; /* in a split build, the sources that are compiled one by one */
    GError **error;
} SourcesBuild;

/* The flags go before the sources, and libraries after them, as a linker wants. Words for the host
 * compiler and for nvlink are flags whatever they name, so that they keep their order. */
static gboolean follows_sources(const CbOption *option)
{
    return option->kind == CB_OPTION_FILE ||
           g_strv_contains(CB_WORDS("-l", "-L", "-Xlinker"), option->name);
}

static CbOptions *flags_before_sources(const CbOptions *options)
{
    CbOptions *flags = cb_options_copy(options);
    for (guint i = flags->len; i-- > 0;)
        if (follows_sources(cb_options_at(flags, i)))
            g_ptr_array_remove_index(flags, i);
    return flags;
}

/* Whether nvcc makes one file of all the inputs, and not one of each. */
static gboolean joins_inputs(const CbCase *c)
{
    g_autofree const char **mode = cb_options_words(c->mode);
    g_autoptr(CbNvccCommand) call = cb_nvcc_command_parse(mode, c->dir);
    return !*mode || cb_nvcc_command_joins_inputs(call);
}

/* The stage cache knows links and -c. */
static gboolean is_cacheable(const CbOptions *mode)
{
    return !mode || !mode->len ||
           (mode->len == 1 &&
            g_strv_contains(CB_WORDS("-c", "-shared"), cb_options_at(mode, 0)->name));
}

typedef struct {
    const char *text;
    gboolean is_file; /* so it may need an alias */
} Argument;

/* nvcc's arguments (Argument) but the mode and the output, both to run and to paste. */
static GArray *arrange(const CbOptions *options, const char *const *inputs)
{
    GArray *args = g_array_new(FALSE, FALSE, sizeof(Argument));
    guint n_leading = 0;
    for (; *inputs; inputs++)
        CB_APPEND(args, Argument, *inputs, TRUE);
    CB_FOR_EACH (const CbOption, option, options) {
        gboolean is_file = option->kind == CB_OPTION_FILE;
        const char *const *words = is_file ? CB_WORDS(option->value) : option->words;
        for (; *words; words++)
            g_array_insert_vals(args, follows_sources(option) ? args->len : n_leading++,
                                &(Argument){ *words, is_file }, 1);
    }
    return args;
}

static CbWords *arguments_to_run(const CbBuilder *builder, const CbCase *c,
                                 const CbOptions *options, const char *const *inputs,
                                 GError **error)
{
    g_autoptr(GArray) args = arrange(options, inputs);
    g_autoptr(CbWords) words = cb_words_new();
    CB_FOR_EACH_STRUCT (const Argument, arg, args) {
        char *word = arg->is_file ? cb_alias_name(c->dir, arg->text, builder->scratch, error)
                                  : g_strdup(arg->text);
        if (!word)
            return NULL;
        g_ptr_array_add(words, word);
    }
    return g_steal_pointer(&words);
}

/* Runs nvcc once, and has the build judged if it fails. `sources` are those of `inputs` that the
 * user wrote, and `output` is -o or -odir with its value. FALSE on an error or a failed build. */
static gboolean call_nvcc(SourcesBuild *state, const char *const *inputs,
                          const char *const *sources, const CbOptions *options,
                          const CbOptions *mode, const char *const *output)
{
    const CbBuildRequest *request = state->request;
    GError **error = state->error;
    g_autoptr(CbWords) args = arguments_to_run(state->builder, request->c, options, inputs, error);
    if (!args)
        return FALSE;
    cb_words_add_all(args, output);
    cb_words_add_options(args, mode);
    gboolean plain = request->plain || !is_cacheable(mode) || !g_str_equal(*output, "-o");
    const CbToolkit *toolkit = cb_builder_toolkit(state->builder, request->c, options, error);
    const char *nvcc =
        toolkit ? cb_ptxas_nvcc(toolkit->nvcc, options, request->c->dir, error) : NULL;
    g_autofree char *scratch = nvcc ? cb_folder_make_unique(request->folder, "nvcc", error) : NULL;
    if (!scratch)
        return FALSE;
    g_autoptr(CbOptions) with_variables = cb_options_trim_variables(options, request->c->dir);
    g_autofree const char **env = cb_options_env(with_variables);

    g_autofree char *id = g_strjoinv(" ", (char **)sources);
    CbNvccCall call = { .nvcc = nvcc,
                        .args = cb_words_view(args),
                        .dir = request->c->dir,
                        .env = env,
                        .watch_env = state->watch_env,
                        .scratch = scratch,
                        .timeout_s = cb_build_time_limit(request),
                        .plain = plain,
                        .alone = request->retry_alone || request->after_kill,
                        .plan = request->plan,
                        .id = id,
                        .sources = sources };
    g_auto(CbDiagnosis) diagnosis = { 0 };
    gboolean staged = FALSE;
    g_autoptr(CbProcessResult) result =
        cb_diagnosis_run(&diagnosis, state->builder->compiler, &call, &staged, error);
    if (!result)
        return FALSE;

    g_autofree char *text = cb_process_text(result);
    g_string_append(state->log, text);
    state->build->staged |= staged;
    state->build->seconds += result->seconds;
    g_autoptr(CbOptions) in_mode = cb_options_layer(with_variables, mode);
    CbFailedBuild failed = { &diagnosis,        toolkit, in_mode,
                             request->c->dir,   plain,   cb_words_of(request->c->sources),
                             request->c->pasted };
    if (diagnosis.fault != CB_FAULT_NONE)
        cb_flag_check_judge(state->builder->flag_check, &failed, state->build, error);
    return diagnosis.fault == CB_FAULT_NONE;
}

/* The mode for a source that is compiled by itself. */
static CbOptions *single_source_mode(const CbCase *c)
{
    return joins_inputs(c) ? cb_options_parse_command(CB_WORDS("-c"), NULL, NULL)
                           : cb_options_copy(c->mode);
}

static gboolean compile_part(void *data, guint index, const CbOptions *options, const char *object)
{
    SourcesBuild *state = data;
    const char *const *source = CB_WORDS(state->compiled[index]);
    g_autoptr(CbOptions) flags = flags_before_sources(options);
    g_autoptr(CbOptions) mode = single_source_mode(state->request->c);
    return call_nvcc(state, source, source, flags, mode, CB_WORDS("-o", object));
}

static CbOptions *without_language(const CbOptions *options)
{
    CbOptions *rest = cb_options_copy(options);
    for (guint i = rest->len; i-- > 0;)
        if (g_str_equal(cb_options_at(rest, i)->name, "-x"))
            g_ptr_array_remove_index(rest, i);
    return rest;
}

static gboolean link_parts(void *data, const char *const *objects)
{
    SourcesBuild *state = data;
    const CbCase *c = state->request->c;
    g_autoptr(CbWords) inputs = cb_words_new();
    for (char **source = c->sources; *source; source++)
        cb_words_add(inputs, g_strv_contains(state->compiled, *source) ? *objects++ : *source);
    /* -x would have nvcc compile the objects. */
    g_autoptr(CbOptions) options = without_language(state->request->options);
    return call_nvcc(state, cb_words_view(inputs), CB_WORDS(NULL), options, c->mode,
                     CB_WORDS("-o", state->program));
}

static char **sources_list(G_GNUC_UNUSED CbBuilder *builder, const CbCase *c)
{
    g_autoptr(CbWords) files = cb_words_new();
    for (char **source = c->sources; *source; source++)
        if (cb_path_is_source(*source))
            cb_words_add(files, *source);
    return cb_words_copy(files);
}

/* FALSE on an error or a failed build. */
static gboolean make_program(SourcesBuild *state)
{
    const CbBuildRequest *request = state->request;
    const CbCase *c = request->c;
    const char *const *sources = cb_words_of(c->sources);
    gboolean joins = joins_inputs(c);
    g_autoptr(CbOptions) others = cb_only_others(request);
    CbBuildPlan plan = cb_only_plan(request, others);
    if (plan.sources || plan.only) {
        g_autoptr(CbOptions) rest = without_language(request->options);
        gboolean all = !joins || (request->options && rest->len < request->options->len);
        g_autofree char *prefix = g_strconcat(request->folder, "/", NULL);
        state->compiled = all ? sources : cb_words_of(state->build->files);
        return cb_nvcc_command_split(
            state->compiled, &plan, request->options, prefix,
            (CbSplitRunner){ compile_part, joins ? link_parts : NULL, state });
    }
    gboolean one_input = !sources[1] && !cb_options_value_of(request->options, CB_OPTION_FILE);
    return call_nvcc(state, sources, sources, request->options, c->mode,
                     one_input || joins ? CB_WORDS("-o", state->program)
                                        : CB_WORDS("-odir", request->folder));
}

static char *digest_of(const char *path, GError **error)
{
    g_autoptr(GBytes) file = cb_bytes_read(path, error);
    if (!file) {
        g_prefix_error(error, "nvcc reported success, but made no program: ");
        return NULL;
    }
    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file);
}

static gboolean sources_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                              GError **error)
{
    g_autofree char *program = g_build_filename(request->folder, "app", NULL);
    g_autoptr(GString) log = g_string_new(NULL);
    build->files = sources_list(builder, request->c);
    g_autoptr(CbWatch) watch = cb_watch_new(CB_WRITES_FREE);
    cb_watch_record_also(watch, CB_EVENT_MISSING);
    g_auto(GStrv) watch_env = cb_watch_variables(watch, cb_words_of(build->env), error);
    SourcesBuild state = { builder, request, build, program, log, watch_env, .error = error };
    if (!watch_env || (!make_program(&state) && build->status == CB_BUILD_DONE))
        return FALSE;
    build->record = cb_watch_take_record(watch);
    build->record->only_reads = TRUE;
    build->log = log->len ? g_strdup(log->str) : NULL;
    if (build->status != CB_BUILD_DONE || request->c->compile_only)
        return TRUE;

    build->argv = cb_words_concat(CB_WORDS(program), cb_words_of(request->c->args));
    build->dir = g_strdup(request->c->dir);
    cb_build_find_libraries(build, request->options);
    /* The shared libraries that it loads follow from these bytes and its environment. */
    build->binary = digest_of(program, error);
    return build->binary &&
           cb_build_watch_runs(builder, build, cb_watch_new(CB_WRITES_FREE), error);
}

static char *paste(const CbCase *c, const CbOptions *options, const CbOptions *mode,
                   const char *nvcc, const char *const *inputs)
{
    g_autoptr(CbOptions) with_variables = cb_options_trim_variables(options, c->dir);
    g_autofree const char **env = cb_options_env(with_variables);
    g_autofree char *start = cb_shell_join(env, CB_WORDS(nvcc ? nvcc : "nvcc"));
    g_autoptr(GString) line = g_string_new(start);
    g_autoptr(GString) preamble = g_string_new(NULL);
    g_autoptr(GArray) args = arrange(options, inputs);
    CB_FOR_EACH_STRUCT (const Argument, arg, args) {
        if (arg->is_file)
            cb_alias_paste(c->dir, arg->text, preamble, line);
        else
            cb_shell_append(line, arg->text);
    }
    CB_FOR_EACH (const CbOption, option, mode)
        cb_shell_append(line, option->text);
    return g_strconcat(preamble->str, preamble->len ? " " : "", line->str, NULL);
}

static char *sources_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    return paste(c, options, c->mode, nvcc, cb_words_of(c->sources));
}

static char *sources_run_command(const CbCase *c, const CbOptions *options)
{
    if (c->compile_only)
        return NULL;
    g_autofree const char **env = cb_options_env(options);
    g_auto(GStrv) words = cb_words_concat(CB_WORDS("./a.out"), cb_words_of(c->args));
    return cb_shell_join(env, cb_words_of(words));
}

/* One compile for each file, with the passing options; then the user's command with their objects.
 */
static char *sources_workaround(const CbWorkaround *request)
{
    const CbCase *c = request->c;
    g_autofree char *passing_nvcc =
        cb_build_named_nvcc(c, request->passing, request->builder->nvcc);
    g_autofree char *failing_nvcc =
        cb_build_named_nvcc(c, request->failing, request->builder->nvcc);
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(CbWords) inputs = cb_words_new();
    g_autoptr(CbOptions) flags = flags_before_sources(request->passing);
    g_autoptr(CbOptions) mode = single_source_mode(c);
    for (char **source = c->sources; *source; source++) {
        if (!g_strv_contains(request->files, *source)) {
            cb_words_add(inputs, *source);
            continue;
        }
        g_autofree char *object = g_strconcat(*source, ".o", NULL);
        g_autofree char *compile = paste(c, flags, mode, passing_nvcc, CB_WORDS(*source));
        g_autofree char *output = cb_shell_join(NULL, CB_WORDS("-o", object));
        if (joins_inputs(c))
            g_string_append_printf(lines, "%s %s\n", compile, output);
        else
            g_string_append_printf(lines, "%s\n", compile);
        cb_words_add(inputs, object);
    }
    if (!joins_inputs(c))
        return g_strchomp(g_strdup(lines->str));
    g_autofree char *link =
        paste(c, request->failing, c->mode, failing_nvcc, cb_words_view(inputs));
    return g_strconcat(lines->str, link, NULL);
}

/* Where the only source is PTX and nothing is linked, ptxas is all that runs. */
static gboolean sources_take(G_GNUC_UNUSED CbBuilder *builder, const CbCase *c,
                             const CbOption *option)
{
    gboolean only_ptxas =
        c->compile_only && !c->sources[1] && g_str_has_suffix(c->sources[0], ".ptx");
    return !only_ptxas ||
           (option->kind != CB_OPTION_ENV && cb_option_reaches(option, CB_TOOL_PTXAS));
}

const CbKind cb_kind_sources = {
    .traits = { .has_loose_sources = TRUE },
    .takes = sources_take,
    .build = sources_build,
    .command = sources_command,
    .run_command = sources_run_command,
    .list_sources = sources_list,
    .workaround = sources_workaround,
};
