/* The compiler wrapper, a process for each caught compiler call; the preload library starts it. */
#include "cudabisect/base/activity.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/host.h"
#include "cudabisect/capture/preload.h"
#include "cudabisect/options/paths.h"
#include "cudabisect/toolchain/ptxas.h"
#include "cudabisect/toolchain/toolkit.h"
#include "run_time.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLOT_POLL_US 20000
#define EXIT_CANNOT_START 127

typedef struct {
    const char *capture_dir, *dir;
    const char *program; /* as the project called it */
    const CbWrapperSettings *settings;
    const CbNvccCommand *call; /* of nvcc; or NULL */
    gint64 started_us;
    gboolean overlapped;
} Wrapper;

/* One nvcc call that we make. A caught call is split into several if the plan names its sources. */
typedef struct {
    const char *const *sources;
    const CbOptions *options;
    const char *output; /* as the project names it, or NULL */
} Unit;

/* Returns only on failure. */
static int exec_compiler(const char *program, const char *const *args)
{
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(program), args);
    execvp(program, argv);
    perror(program);
    return EXIT_CANNOT_START;
}

static int write_record(const Wrapper *wrapper, CbCallRecord record, int status)
{
    g_autoptr(GError) error = NULL;
    record.dir = (char *)wrapper->dir;
    record.overlapped = wrapper->overlapped;
    record.started_us = wrapper->started_us;
    record.ended_us = g_get_monotonic_time();
    if (cb_call_record_write(&record, wrapper->capture_dir, &error))
        return status;
    g_printerr("cudabisect: %s\n", error->message);
    return EXIT_FAILURE;
}

static int refuse(const Wrapper *wrapper, CbRefusal refusal, const char *reason)
{
    g_printerr("cudabisect: %s\n", reason);
    return write_record(wrapper, (CbCallRecord){ .refusal = refusal, .reason = (char *)reason },
                        EXIT_FAILURE);
}

/* Locks one of `jobs` files, which limits the compilers at work whatever -j the build uses. The
 * lock goes when this process, or the compiler that it becomes, ends. Each file is opened only
 * once, since opening it is watched, and costs far more than trying its lock. */
static void wait_for_slot(Wrapper *wrapper)
{
    guint jobs = wrapper->settings->jobs, n_open = 0, slot = 0;
    g_autofree int *fds = g_new(int, jobs);
    for (;; slot = (slot + 1) % jobs) {
        if (slot == n_open) {
            g_autofree char *path = g_strdup_printf("%s/slot-%u", wrapper->capture_dir, slot);
            fds[n_open++] = open(path, O_RDONLY | O_CREAT, 0600);
        }
        if (fds[slot] < 0 || flock(fds[slot], LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        wrapper->overlapped = TRUE;
        if (slot + 1 == jobs)
            g_usleep(SLOT_POLL_US);
    }
    for (guint i = 0; i < n_open; i++)
        if (i != slot)
            close(fds[i]);
}

/* As name_of(), for a file that a front end has written in its cache or under $TMPDIR. */
static char *name_generated(const Wrapper *wrapper, const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return g_path_get_basename(path);
    return cb_unit_name_source(
        text, cb_unit_digest(wrapper->call, CB_WORDS(path), wrapper->dir, wrapper->settings->work));
}

/* A name for the source that is the same in every cell. */
static char *name_of(const Wrapper *wrapper, const char *source)
{
    g_autofree char *path = cb_path_real(wrapper->dir, source);
    if (wrapper->settings->run_time && cb_path_below(wrapper->settings->work, path))
        return name_generated(wrapper, path);
    const char *name = cb_path_below(wrapper->settings->sources, path);
    if (name)
        return g_strdup(name);
    if ((name = cb_path_below(wrapper->settings->copy_root, path)))
        return g_strconcat("/", name, NULL);
    for (char **folder = wrapper->settings->binary_dirs; *folder; folder++)
        if ((name = cb_path_below(*folder, path)))
            return g_strconcat(CB_BINARY_DIR, name, NULL);
    name = cb_path_below(wrapper->settings->work, path);
    return g_strdup(name ? name : path);
}

static char **names_of(const Wrapper *wrapper, const char *const *sources)
{
    g_autoptr(CbWords) names = cb_words_new();
    for (; *sources; sources++)
        g_ptr_array_add(names, name_of(wrapper, *sources));
    return cb_words_copy(names);
}

/* `source` may be NULL. */
static const CbOptions *options_for(const Wrapper *wrapper, const char *source)
{
    const CbWrapperSettings *settings = wrapper->settings;
    g_autofree char *name = source ? name_of(wrapper, source) : NULL;
    return name ? cb_plan_options_for(settings->plan, name, settings->options) : settings->options;
}

static const char *nvcc_for(const Wrapper *wrapper, const CbOptions *options)
{
    const char *chosen = cb_options_value_of(options, CB_OPTION_COMPILER);
    return chosen ? chosen : wrapper->program;
}

/* Another compiler comes with its own headers and libraries, whichever the project names. */
static void redirect_toolkit_paths(const CbOptions *options, CbWords *args)
{
    const char *nvcc = cb_options_value_of(options, CB_OPTION_COMPILER);
    for (guint i = 0; nvcc && i < args->len; i++) {
        g_autofree char *word = args->pdata[i];
        args->pdata[i] = cb_toolkit_redirect_paths(nvcc, word);
    }
}

static char **search_dirs_of(const Wrapper *wrapper, CbWords *args)
{
    g_autoptr(CbPaths) paths = cb_paths_new();
    cb_paths_add_words(paths, cb_words_view(args), wrapper->dir);
    return cb_words_concat(cb_words_view(paths->of[CB_PATH_INCLUDE_DIR]),
                           cb_words_view(paths->of[CB_PATH_LIBRARY_DIR]));
}

/* Points into `text`, which loses the white space at its end. */
static char *last_line_of(char *text)
{
    char *line_break = strrchr(g_strchomp(text), '\n');
    return line_break ? line_break + 1 : text;
}

/* The stage cache needs the output named, where nvcc would choose the name. */
static gboolean make_cacheable(const CbNvccCommand *call, const Unit *unit, CbWords *args)
{
    if ((call->mode != CB_MODE_OBJECT && call->mode != CB_MODE_LINK) || !unit->sources[0] ||
        cb_options_find(call->options, "-odir") || cb_options_find(call->options, "-dlink") ||
        cb_options_find(call->options, "-run"))
        return FALSE;
    if (cb_options_find(call->options, "-o") || cb_words_have(args, "-o"))
        return TRUE;
    if (!unit->output)
        return FALSE;
    cb_words_add_all(args, CB_WORDS("-o", unit->output));
    return TRUE;
}

static void collect_message(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                            const char *message, void *notes)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    cb_words_add(notes, message);
}

static CbProcessResult *compile(const Wrapper *wrapper, CbNvccCall *call, CbCallRecord *record,
                                GError **error)
{
    const CbWrapperSettings *settings = wrapper->settings;
    g_autoptr(CbSlots) slots = cb_slots_new(1);
    g_autoptr(CbCompiler) compiler =
        cb_compiler_new(slots, *settings->cache_dir ? settings->cache_dir : NULL, error);
    g_autofree char *scratch =
        compiler ? cb_folder_make_unique(cb_shutdown_scratch(), "nvcc", error) : NULL;
    if (!scratch)
        return NULL;
    call->scratch = scratch;
    if (cb_path_below(settings->root, wrapper->dir)) {
        call->root = settings->root;
        call->root_as = settings->root_as;
    }
    if (call->host)
        return cb_compiler_run(compiler, call, &record->staged, error);
    return cb_diagnosis_run(&record->diagnosis, compiler, call, &record->staged, error);
}

/* Compiles, passes on what the compiler printed, and records the call. Returns the exit status. */
static int compile_and_record(const Wrapper *wrapper, CbNvccCall *call, CbCallRecord record)
{
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(call->nvcc), call->args);
    record.argv = argv;
    if (wrapper->settings->only_records)
        return write_record(wrapper, record, 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(CbWords) notes = cb_words_new();
    guint handler = g_log_set_handler(NULL, G_LOG_LEVEL_INFO, collect_message, notes);
    g_autoptr(CbProcessResult) result = compile(wrapper, call, &record, &error);
    g_log_remove_handler(NULL, handler);
    record.notes = (char **)cb_words_view(notes);
    if (!result) /* An interrupt is the end of the build's time, or of the whole run. */
        return g_error_matches(error, CB_ERROR, CB_ERROR_INTERRUPTED)
                   ? EXIT_FAILURE
                   : refuse(wrapper, CB_REFUSAL_SYSTEM, error->message);

    record.printed = result->err->str;
    (void)fwrite(result->out->str, 1, result->out->len, stdout);
    (void)fwrite(result->err->str, 1, result->err->len, stderr);
    int status = result->signal ? CB_SIGNAL_EXIT_BASE + result->signal : result->exit_code;
    record.last_line = last_line_of(result->err->str);
    status = write_record(wrapper, record, status);
    cb_diagnosis_clear(&record.diagnosis);
    return status;
}

/* Names the call alike in every set. A front end gives its outputs temporary names, and may compile
 * one source several times. */
static char *id_of(const Wrapper *wrapper, const Unit *unit, char **files)
{
    g_autofree char *inputs = g_strjoinv(" ", files);
    if (wrapper->settings->run_time) {
        CbDigest digest =
            cb_unit_digest(wrapper->call, unit->sources, wrapper->dir, wrapper->settings->work);
        return g_strdup_printf("%s %.8s", inputs, digest.hex);
    }
    g_autofree char *output = name_of(wrapper, unit->output ? unit->output : ".");
    return g_strconcat(output, ": ", inputs, NULL);
}

static int run_unit(const Wrapper *wrapper, const CbNvccCommand *call, const Unit *unit,
                    CbWords *args)
{
    const CbOptions *options = unit->options;
    const CbOption *obstacle = unit->sources[0] ? cb_nvcc_command_obstacle(call, options) : NULL;
    if (obstacle) {
        g_autofree char *reason = g_strdup_printf(
            "these options conflict with the project's own %s, which cudabisect cannot remove",
            obstacle->text);
        return refuse(wrapper, CB_REFUSAL_SKIP, reason);
    }

    g_autofree char *nvcc = cb_path_resolve(wrapper->dir, nvcc_for(wrapper, options));
    g_auto(GStrv) files = names_of(wrapper, unit->sources);
    g_autoptr(CbOptions) tuning = cb_nvcc_command_tuning(call, options);
    g_autofree const char **own = cb_options_texts(tuning);
    g_autofree const char **removed = cb_options_removed_texts(options, call->options);
    redirect_toolkit_paths(options, args);
    g_auto(GStrv) search_dirs = search_dirs_of(wrapper, args);
    CbCallRecord record = { .nvcc = nvcc,
                            .files = files,
                            .output = (char *)unit->output,
                            .own = (char **)own,
                            .removed = (char **)removed,
                            .search_dirs = search_dirs,
                            .mixed = options == wrapper->settings->plan->options };
    g_autofree char *id = id_of(wrapper, unit, files);
    g_autoptr(GError) error = NULL;
    const char *with_ptxas = cb_ptxas_nvcc(nvcc, options, NULL, &error);
    if (!with_ptxas)
        return refuse(wrapper, CB_REFUSAL_INPUT, error->message);
    CbNvccCall nvcc_call = { .nvcc = with_ptxas,
                             .dir = wrapper->dir,
                             .plan = wrapper->settings->plan,
                             .id = id,
                             .sources = cb_words_of(files) };
    nvcc_call.plain = !make_cacheable(call, unit, args);
    nvcc_call.args = cb_words_view(args);
    return compile_and_record(wrapper, &nvcc_call, record);
}

/* What nvcc makes of `sources` in this call, if that is one file; or NULL. */
static char *output_of(const CbNvccCommand *call, const char *const *sources)
{
    const CbOption *named = cb_options_find(call->options, "-o");
    if (named)
        return g_strdup(named->value);
    if (call->mode == CB_MODE_LINK)
        return g_strdup("a.out");
    if (call->mode != CB_MODE_OBJECT || !sources[0] || sources[1])
        return NULL;
    g_autofree char *stem = cb_path_stem(sources[0]);
    return g_strconcat(stem, ".o", NULL);
}

typedef struct {
    const Wrapper *wrapper;
    const CbNvccCommand *call;
    int status;
} Split;

static gboolean compile_part(void *data, guint index, const CbOptions *options, const char *object)
{
    Split *split = data;
    const char *sources[] = { split->call->sources->pdata[index], NULL };
    g_autofree char *output = output_of(split->call, sources);
    Unit unit = { sources, options, output };
    g_autoptr(CbWords) args =
        cb_nvcc_command_rewrite_source(split->call, options, *sources, object);
    split->status = run_unit(split->wrapper, split->call, &unit, args);
    return split->status == 0;
}

static gboolean link_parts(void *data, const char *const *objects)
{
    Split *split = data;
    g_autoptr(CbWords) args =
        cb_nvcc_command_rewrite_link(split->call, split->wrapper->settings->options, objects);
    split->status =
        run_unit(split->wrapper, split->call,
                 &(Unit){ CB_WORDS(NULL), .options = split->wrapper->settings->options }, args);
    return split->status == 0;
}

/* `archive` is the call's output if it makes one, or NULL. Its objects outlast the call, under the
 * same names in every build: a partial build finds the source of each module by them. They are also
 * the names of the archive's members, so those of other sources must differ. */
static int run_split(const Wrapper *wrapper, const CbNvccCommand *call, const char *archive)
{
    g_auto(GStrv) names = names_of(wrapper, cb_words_view(call->sources));
    g_autofree char *target = archive ? name_of(wrapper, archive) : NULL;
    g_autofree char *sources = g_strjoinv("\n", names);
    g_autofree char *name = target ? g_strconcat(target, "\n", sources, NULL) : NULL;
    g_autofree char *prefix = name ? g_strdup_printf("%s/%.16s-", wrapper->capture_dir,
                                                     cb_digest_finish(cb_digest_start(name)).hex)
                                   : g_strconcat(cb_shutdown_scratch(), "/", NULL);
    Split split = { wrapper, call, 0 };
    CbSplitRunner runner = { compile_part, cb_nvcc_command_joins_inputs(call) ? link_parts : NULL,
                             &split };
    cb_nvcc_command_split(cb_words_of(names), wrapper->settings->plan, wrapper->settings->options,
                          prefix, runner);
    return split.status;
}

/* The cache and a plan need the stages of each source, which the stage graph has only for an
 * object. The cache is not worth losing another output for, such as that of -MD. */
static gboolean hides_stages(const Wrapper *wrapper, const CbNvccCommand *call)
{
    g_autoptr(CbOptions) outputs = cb_options_with(call->options, CB_TRAIT_OUTPUT);
    gboolean only_archives = outputs->len == 2 && cb_options_find(outputs, "-o");
    return call->mode == CB_MODE_ARCHIVE && ((*wrapper->settings->cache_dir && only_archives) ||
                                             cb_plan_needs_stages(wrapper->settings->plan));
}

static int run_call(const Wrapper *wrapper, const CbNvccCommand *call)
{
    const char *const *sources = cb_words_view(call->sources);
    g_autofree char *output = output_of(call, sources);
    for (const char *const *source = sources; *source; source++)
        if (hides_stages(wrapper, call) ||
            options_for(wrapper, *source) != wrapper->settings->options)
            return run_split(wrapper, call, call->mode == CB_MODE_ARCHIVE ? output : NULL);
    g_autoptr(CbWords) args = cb_nvcc_command_rewrite(call, wrapper->settings->options);
    return run_unit(wrapper, call, &(Unit){ sources, wrapper->settings->options, output }, args);
}

/* Moves a variable that nvcc would read into `words`, so that options can override its flags. */
static void take_variable(CbWords *words, const char *name)
{
    cb_variable_add_words(words, g_getenv(name));
    g_unsetenv(name);
}

static int wrap_nvcc(Wrapper *wrapper, const char *const *args)
{
    g_autoptr(CbWords) words = cb_words_new();
    take_variable(words, CB_PREPEND_VARIABLE);
    cb_words_add_all(words, args);
    take_variable(words, CB_APPEND_VARIABLE);
    g_autoptr(CbNvccCommand) call = cb_nvcc_command_parse(cb_words_view(words), wrapper->dir);
    if (call->mode == CB_MODE_QUERY)
        return exec_compiler(nvcc_for(wrapper, wrapper->settings->options), cb_words_view(words));
    if (call->mode == CB_MODE_LISTING && wrapper->settings->only_records)
        return EXIT_SUCCESS;
    if (call->mode == CB_MODE_LISTING || cb_options_find(call->options, "-")) {
        g_autoptr(CbWords) rewritten = cb_nvcc_command_rewrite(call, wrapper->settings->options);
        redirect_toolkit_paths(wrapper->settings->options, rewritten);
        return exec_compiler(nvcc_for(wrapper, wrapper->settings->options),
                             cb_words_view(rewritten));
    }

    g_autoptr(GError) error = NULL;
    if (!cb_shutdown_prepare(&error))
        return refuse(wrapper, CB_REFUSAL_SYSTEM, error->message);
    wait_for_slot(wrapper);
    cb_activity_begin_files(call->sources->len);
    wrapper->call = call;
    int status = run_call(wrapper, call);
    (void)fflush(stdout);
    cb_shutdown_finish();
    return status;
}

/* Through the stage cache, a file that no option changes is compiled once for all cells. */
static int compile_host_cached(Wrapper *wrapper, const char *const *args, CbCallRecord record)
{
    g_autoptr(GError) error = NULL;
    if (!cb_shutdown_prepare(&error))
        return refuse(wrapper, CB_REFUSAL_SYSTEM, error->message);
    wait_for_slot(wrapper);
    cb_activity_begin_files(1);
    CB_ACTIVITY activity = cb_activity_begin("compiling %s", record.host_source);
    g_autofree char *program = cb_path_resolve(wrapper->dir, wrapper->program);
    CbNvccCall call = { .nvcc = program, .args = args, .dir = wrapper->dir, .host = TRUE };
    int status = compile_and_record(wrapper, &call, record);
    (void)fflush(stdout);
    cb_shutdown_finish();
    return status;
}

static int wrap_host(Wrapper *wrapper, const char *const *args)
{
    CbHostCall call = cb_host_parse(args);
    if (call.kind == CB_HOST_OTHER || wrapper->settings->run_time)
        return exec_compiler(wrapper->program, args);
    const CbOptions *options = options_for(wrapper, call.source);
    g_autoptr(CbWords) rewritten = cb_host_rewrite(&call, options);
    redirect_toolkit_paths(options, rewritten);

    g_autofree char *source = call.source ? name_of(wrapper, call.source) : NULL;
    char *files[] = { cb_host_is_reached(&call, options) ? source : NULL, NULL };
    g_autoptr(CbOptions) tuning = cb_host_own_flags(&call, options);
    g_autofree const char **own = cb_options_texts(tuning);
    g_autoptr(CbOptions) all = cb_host_own_flags(&call, NULL);
    g_autofree const char **removed = cb_options_removed_texts(options, all);
    g_auto(GStrv) search_dirs = search_dirs_of(wrapper, rewritten);
    CbCallRecord record = { .files = files,
                            .output = (char *)call.output,
                            .own = (char **)own,
                            .removed = (char **)removed,
                            .host_source = source,
                            .search_dirs = search_dirs };
    g_auto(GStrv) words = cb_words_copy(rewritten);
    if (call.kind == CB_HOST_COMPILE && call.source && *wrapper->settings->cache_dir)
        return compile_host_cached(wrapper, cb_words_of(words), record);
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(wrapper->program), cb_words_of(words));
    record.argv = argv;
    wait_for_slot(wrapper);
    cb_activity_begin_files(source != NULL);
    int status = write_record(wrapper, record, 0);
    if (status != 0 || wrapper->settings->only_records)
        return status;
    return exec_compiler(wrapper->program, cb_words_of(words));
}

static int wrap_run_time(Wrapper *wrapper, CbRunTimeFunc carry_out, const char *const *args)
{
    if (!wrapper->settings->run_time) /* A project's own call of ptxas. */
        return exec_compiler(wrapper->program, args);
    (void)signal(SIGCHLD, SIG_DFL);
    CbRunTimeCall call = { wrapper->settings, wrapper->capture_dir, wrapper->dir, wrapper->program,
                           args };
    g_autoptr(GError) error = NULL;
    int status = carry_out(&call, &error);
    if (!error || g_error_matches(error, CB_ERROR, CB_ERROR_INTERRUPTED))
        return status;
    gboolean input = g_error_matches(error, CB_ERROR, CB_ERROR_INPUT);
    return refuse(wrapper, input ? CB_REFUSAL_INPUT : CB_REFUSAL_SYSTEM, error->message);
}

/* Where CMake or Meson tries out a compiler, in a build that configures itself. */
static gboolean is_probe_folder(const char *dir)
{
    return g_regex_match_simple(
        "/CMakeFiles/(?:CMakeTmp|CMakeScratch|[^/]+/CompilerId)|/meson-private(?:/|$)", dir,
        G_REGEX_RAW, 0);
}

gboolean cb_wrapper_invoked(int argc, char **argv)
{
    static const char *const roles[] = { CB_PRELOAD_ROLE_NVCC,         CB_PRELOAD_ROLE_HOST,
                                         CB_PRELOAD_ROLE_LAUNCHER,     CB_PRELOAD_ROLE_PTXAS,
                                         CB_PRELOAD_ROLE_BEFORE_NVRTC, CB_PRELOAD_ROLE_AFTER_NVRTC,
                                         CB_PRELOAD_ROLE_MODULE,       NULL };
    return argc >= 3 && g_strv_contains(roles, argv[1]) && g_getenv(CB_CAPTURE_DIR_VARIABLE);
}

int cb_wrapper_main(G_GNUC_UNUSED int argc, char **argv)
{
    const char *role = argv[1];
    const char *program = argv[2];
    const char *const *args = cb_words_of(argv) + 3;
    /* sccache would answer for the project's own flags, or compile in its daemon, past the preload
     * library. */
    if (g_str_equal(role, CB_PRELOAD_ROLE_LAUNCHER) && args[0] && args[0][0] != '-')
        return exec_compiler(args[0], args + 1);

    /* Compilers that this process starts must not be caught again. */
    g_unsetenv(CB_PRELOAD_WRAPPER_VARIABLE);
    g_autofree char *dir = cb_path_real(NULL, ".");
    if (g_str_equal(role, CB_PRELOAD_ROLE_LAUNCHER) || is_probe_folder(dir))
        return exec_compiler(program, args);

    g_autoptr(GError) error = NULL;
    g_autofree char *capture_dir = g_strdup(g_getenv(CB_CAPTURE_DIR_VARIABLE));
    Wrapper wrapper = { .capture_dir = capture_dir,
                        .dir = dir,
                        .program = program,
                        .started_us = g_get_monotonic_time() };
    g_autoptr(CbWrapperSettings) settings = cb_wrapper_settings_read(capture_dir, &error);
    if (!settings)
        return refuse(&wrapper, CB_REFUSAL_SYSTEM, error->message);
    if (!cb_path_same_file(dir, "."))
        return refuse(&wrapper, CB_REFUSAL_SYSTEM,
                      "a compiler was started in a folder that its own path does not lead to, as "
                      "in a container or on another node, so its files cannot be followed");
    wrapper.settings = settings;
    if (g_str_equal(role, CB_PRELOAD_ROLE_PTXAS))
        return wrap_run_time(&wrapper, cb_run_time_ptxas, args);
    if (g_str_equal(role, CB_PRELOAD_ROLE_BEFORE_NVRTC))
        return wrap_run_time(&wrapper, cb_run_time_before_nvrtc, args);
    if (g_str_equal(role, CB_PRELOAD_ROLE_AFTER_NVRTC))
        return wrap_run_time(&wrapper, cb_run_time_after_nvrtc, args);
    if (g_str_equal(role, CB_PRELOAD_ROLE_MODULE))
        return wrap_run_time(&wrapper, cb_run_time_module, args);
    cb_activity_export(capture_dir);
    return g_str_equal(role, CB_PRELOAD_ROLE_NVCC) ? wrap_nvcc(&wrapper, args)
                                                   : wrap_host(&wrapper, args);
}
