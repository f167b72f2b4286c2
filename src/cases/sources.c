/* A `sources` case is one nvcc command; a mix of it is one for each source, and a link. */
#include "builder.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/base/words.h"
#include "cudabisect/nvcc/alias.h"
#include "cudabisect/nvcc/command.h"

typedef struct {
    CbBuilder *builder;
    const CbBuildRequest *request;
    CbBuild *build;
    GString *log;
} Job;

/* The flags go before the sources, and libraries after them, as a linker wants. Words for the host
 * compiler and for nvlink are flags whatever they name, so that they keep their order. */
static gboolean trails(const CbOption *option)
{
    return option->kind == CB_OPTION_FILE ||
           g_strv_contains(CB_WORDS("-l", "-L", "-Xlinker"), option->name);
}

static CbOptions *leading(const CbOptions *options)
{
    CbOptions *flags = cb_options_copy(options);
    for (guint i = flags->len; i-- > 0;)
        if (trails(cb_options_at(flags, i)))
            g_ptr_array_remove_index(flags, i);
    return flags;
}

/* Whether nvcc makes one file of all the inputs, and not one of each. */
static gboolean joins_inputs(const CbCase *c)
{
    g_autofree const char **mode = cb_options_words(c->mode);
    g_autoptr(CbNvccCommand) call = cb_nvcc_command_parse(mode, c->dir);
    return !*mode || call->kind == CB_MODE_LINK || call->kind == CB_MODE_ARCHIVE;
}

/* The stage cache knows links and -c. */
static gboolean is_cacheable(const CbOptions *mode)
{
    return !mode || !mode->len ||
           (mode->len == 1 &&
            g_strv_contains(CB_WORDS("-c", "-shared"), cb_options_at(mode, 0)->name));
}

static gboolean add_file(Job *job, CbWords *args, const char *file, GError **error)
{
    char *name = cb_alias_name(job->request->c->dir, file, job->builder->scratch, error);
    if (name)
        g_ptr_array_add(args, name);
    return name != NULL;
}

static gboolean add_trailing(Job *job, CbWords *args, GError **error)
{
    const CbOptions *options = job->request->options;
    for (guint i = 0; options && i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind == CB_OPTION_FILE) {
            if (!add_file(job, args, option->value, error))
                return FALSE;
        } else if (trails(option)) {
            cb_words_add_all(args, option->words);
        }
    }
    return TRUE;
}

/* Runs nvcc once on `sources`, with `mode` after `args`, and has the build judged if it fails. */
static gboolean call_nvcc(Job *job, const char *const *sources, const CbOptions *options,
                          const CbOptions *mode, CbWords *args, GError **error)
{
    const CbBuildRequest *request = job->request;
    gboolean plain =
        request->plain || !is_cacheable(mode) || !g_strv_contains(cb_words_view(args), "-o");
    cb_words_add_options(args, mode);
    const CbToolkit *toolkit = cb_builder_toolkit(job->builder, request->c, options, error);
    g_autofree char *scratch =
        toolkit ? cb_folder_make_unique(request->folder, "nvcc", error) : NULL;
    if (!scratch)
        return FALSE;
    g_autofree const char **env = cb_options_env(options);

    g_autofree char *id = g_strjoinv(" ", (char **)sources);
    CbNvccCall call = { .nvcc = toolkit->nvcc,
                        .args = cb_words_view(args),
                        .dir = request->c->dir,
                        .env = env,
                        .scratch = scratch,
                        .timeout_s = cb_build_time_limit(request),
                        .plain = plain,
                        .alone = request->retry_alone,
                        .plan = request->plan,
                        .id = id,
                        .sources = sources };
    CbCompiler *compiler = job->builder->compiler;
    g_auto(CbDiagnosis) diagnosis = { 0 };
    gboolean staged = FALSE;
    g_autoptr(CbProcessResult) result =
        cb_diagnosis_run(&diagnosis, compiler, &call, &staged, error);
    if (result && diagnosis.fault == CB_FAULT_KILLED && !call.alone) {
        g_info("%s: %s; building it again alone", request->c->name, diagnosis.line);
        call.alone = TRUE;
        cb_process_result_free(result);
        result = cb_diagnosis_run(&diagnosis, compiler, &call, &staged, error);
    }
    if (!result)
        return FALSE;

    g_autofree char *text = cb_process_text(result);
    g_string_append(job->log, text);
    job->build->staged |= staged;
    g_autoptr(CbOptions) in_mode = cb_options_layer(options, mode);
    CbFailedBuild charge = { &diagnosis, toolkit, in_mode, request->c->dir, plain };
    return diagnosis.fault == CB_FAULT_NONE ||
           cb_flag_check_judge(job->builder->flag_check, &charge, job->build, error);
}

/* The mode for a source that is compiled by itself. */
static CbOptions *mode_apart(const CbCase *c)
{
    return joins_inputs(c) ? cb_options_parse_command(CB_WORDS("-c"), NULL, NULL)
                           : cb_options_copy(c->mode);
}

/* Compiles source `index` by itself, and adds its object to `link`. */
static gboolean compile_apart(Job *job, guint index, CbWords *link, GError **error)
{
    const CbBuildRequest *request = job->request;
    const char *source = request->c->sources[index];
    const CbOptions *options = cb_plan_options_for(request->plan, source, request->options);
    g_autofree char *object = g_strdup_printf("%s/%u.o", request->folder, index);
    g_autoptr(CbOptions) flags = leading(options);
    g_autoptr(CbWords) args = cb_words_new();
    cb_words_add_options(args, flags);
    if (!add_file(job, args, source, error))
        return FALSE;
    cb_words_add_all(args, CB_WORDS("-o", object));
    cb_words_add(link, object);
    g_autoptr(CbOptions) mode = mode_apart(request->c);
    return call_nvcc(job, CB_WORDS(source), options, mode, args, error);
}

/* Adds the arguments that make the program, but its name. Sources that have to be compiled apart
 * are compiled on the way, until one fails. */
static gboolean gather(Job *job, gboolean apart, CbWords *args, GError **error)
{
    const CbBuildRequest *request = job->request;
    g_autoptr(CbOptions) flags = leading(request->options);
    gboolean all_are_sources = !joins_inputs(request->c);
    for (guint i = flags->len; apart && i-- > 0;)
        if (g_str_equal(cb_options_at(flags, i)->name, "-x")) {
            all_are_sources = TRUE;
            g_ptr_array_remove_index(flags, i); /* It would have nvcc compile the objects. */
        }
    cb_words_add_options(args, flags);

    for (guint i = 0; request->c->sources[i]; i++) {
        const char *source = request->c->sources[i];
        if (!apart || !(all_are_sources || cb_path_is_source(source))) {
            if (!add_file(job, args, source, error))
                return FALSE;
        } else if (job->build->status == CB_BUILD_DONE && !compile_apart(job, i, args, error)) {
            return FALSE;
        }
    }
    return add_trailing(job, args, error);
}

char **cb_builder_arguments(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                            GError **error)
{
    Job job = { builder, &(CbBuildRequest){ .c = c, .options = options }, NULL, NULL };
    g_autoptr(CbWords) args = cb_words_new();
    return gather(&job, FALSE, args, error) ? cb_words_copy(args) : NULL;
}

static gboolean make_program(Job *job, const char *program, GError **error)
{
    const CbBuildRequest *request = job->request;
    g_autoptr(CbWords) args = cb_words_new();
    const CbCase *c = request->c;
    gboolean apart = request->plan && request->plan->sources;
    if (!gather(job, apart, args, error))
        return FALSE;
    if (job->build->status != CB_BUILD_DONE || (apart && !joins_inputs(c)))
        return TRUE;
    gboolean one_input = !c->sources[1] && !cb_options_value_of(request->options, CB_OPTION_FILE);
    if (one_input || joins_inputs(c))
        cb_words_add_all(args, CB_WORDS("-o", program));
    else
        cb_words_add_all(args, CB_WORDS("-odir", request->folder));
    return call_nvcc(job, apart ? CB_WORDS(NULL) : (const char *const *)c->sources,
                     request->options, c->mode, args, error);
}

static char *digest_of(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file) {
        g_prefix_error(error, "nvcc reported success, but made no program: ");
        return NULL;
    }
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256,
                                       (const guchar *)g_mapped_file_get_contents(file),
                                       g_mapped_file_get_length(file));
}

static gboolean sources_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                              GError **error)
{
    g_autofree char *program = g_build_filename(request->folder, "app", NULL);
    g_autoptr(GString) log = g_string_new(NULL);
    Job job = { builder, request, build, log };
    if (!make_program(&job, program, error))
        return FALSE;
    build->log = log->len ? g_strdup(log->str) : NULL;
    build->files = cb_builder_files(builder, request->c);
    if (build->status != CB_BUILD_DONE || request->c->compile_only)
        return TRUE;

    build->argv = cb_words_concat(CB_WORDS(program), (const char *const *)request->c->args);
    build->dir = g_strdup(request->c->dir);
    cb_build_find_libraries(build, request->options);
    /* The shared libraries that it loads follow from these bytes and its environment. */
    build->binary = digest_of(program, error);
    return build->binary != NULL;
}

static char *paste(const CbCase *c, const CbOptions *options, const CbOptions *mode,
                   const char *nvcc, const char *const *inputs)
{
    g_autofree const char **env = cb_options_env(options);
    g_autoptr(CbOptions) flags = leading(options);
    g_autoptr(CbWords) words = cb_words_new();
    cb_words_add(words, nvcc ? nvcc : "nvcc");
    cb_words_add_options(words, flags);
    g_autofree char *start = cb_shell_join(env, cb_words_view(words));

    g_autoptr(GString) line = g_string_new(start);
    g_autoptr(GString) preamble = g_string_new(NULL);
    for (; *inputs; inputs++)
        cb_alias_paste(c->dir, *inputs, preamble, line);
    for (guint i = 0; options && i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind == CB_OPTION_FILE)
            cb_alias_paste(c->dir, option->value, preamble, line);
        else if (trails(option))
            for (const char *const *word = option->words; *word; word++)
                cb_shell_append(line, *word);
    }
    for (guint i = 0; i < mode->len; i++)
        cb_shell_append(line, cb_options_at(mode, i)->text);
    return g_strconcat(preamble->str, preamble->len ? " " : "", line->str, NULL);
}

static char *sources_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    return paste(c, options, c->mode, nvcc, (const char *const *)c->sources);
}

static char *sources_run_command(const CbCase *c, const CbOptions *options)
{
    if (c->compile_only)
        return NULL;
    g_autofree const char **env = cb_options_env(options);
    g_auto(GStrv) words = cb_words_concat(CB_WORDS("./a.out"), (const char *const *)c->args);
    return cb_shell_join(env, (const char *const *)words);
}

/* The files apart, with the options that pass; then the user's command with their objects. */
static char *sources_workaround(const CbRemedy *remedy)
{
    const CbCase *c = remedy->c;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(CbWords) inputs = cb_words_new();
    g_autoptr(CbOptions) flags = leading(remedy->passing);
    g_autoptr(CbOptions) mode = mode_apart(c);
    for (char **source = c->sources; *source; source++) {
        if (!g_strv_contains(remedy->files, *source)) {
            cb_words_add(inputs, *source);
            continue;
        }
        g_autofree char *object = g_strconcat(*source, ".o", NULL);
        g_autofree char *compile = paste(c, flags, mode, remedy->passing_nvcc, CB_WORDS(*source));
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
        paste(c, remedy->failing, c->mode, remedy->failing_nvcc, cb_words_view(inputs));
    return g_strconcat(lines->str, link, NULL);
}

static void sources_find_inputs(CbFinder *finder, const CbCase *c)
{
    cb_finder_add_compiled(finder, CB_INPUT_FIXED);
    cb_finder_add_linked(finder, CB_INPUT_FIXED);
    cb_finder_add_arguments(finder, c->dir, c->args);
}

const CbKind cb_kind_sources = {
    .traits = { .has_loose_sources = TRUE },
    .find_inputs = sources_find_inputs,
    .build = sources_build,
    .command = sources_command,
    .run_command = sources_run_command,
    .workaround = sources_workaround,
};
