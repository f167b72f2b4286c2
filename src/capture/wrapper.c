/* Stands in for one compiler call of a project's build; hook/hook.c brings the call here. */
#include "cudabisect/capture/wrapper.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/host.h"
#include "cudabisect/capture/preload.h"
#include "cudabisect/capture/records.h"
#include "cudabisect/nvcc/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define TURN_POLL_US 20000
#define EXIT_CANNOT_START 127

typedef struct {
    const char *post, *dir;
    const char *program; /* as the project called it */
    const CbWrapperSettings *orders;
    gboolean overlapped;
} Shim;

/* One run of a compiler. A call that is mixed takes several. */
typedef struct {
    const char *const *sources;
    gboolean mixed;
    const char *output; /* as the project names it, or NULL */
} Step;

/* Returns only on failure. */
static int become(const char *program, const char *const *args)
{
    g_auto(GStrv) argv = cb_words_concat(CB_WORDS(program), args);
    execvp(program, argv);
    perror(program);
    return EXIT_CANNOT_START;
}

static int file_receipt(const Shim *shim, CbCallRecord receipt, int status)
{
    g_autoptr(GError) error = NULL;
    receipt.overlapped = shim->overlapped;
    receipt.ended_us = g_get_monotonic_time();
    if (cb_call_record_write(&receipt, shim->post, &error))
        return status;
    g_printerr("cudabisect: %s\n", error->message);
    return EXIT_FAILURE;
}

static int object(const Shim *shim, CbObjection objection, const char *reason)
{
    g_printerr("cudabisect: %s\n", reason);
    return file_receipt(shim, (CbCallRecord){ .objection = objection, .reason = (char *)reason },
                        EXIT_FAILURE);
}

/* Holds the build to its share of the cores, whatever -j it was written with. The lock goes when
 * this process, or the compiler that it becomes, ends. */
static void await_turn(Shim *shim)
{
    for (guint seat = 0;; seat = (seat + 1) % shim->orders->jobs) {
        g_autofree char *path = g_strdup_printf("%s/seat-%u", shim->post, seat);
        int fd = open(path, O_RDONLY | O_CREAT, 0600);
        if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        close(fd);
        shim->overlapped = TRUE;
        if (seat + 1 == shim->orders->jobs)
            g_usleep(TURN_POLL_US);
    }
}

/* A name for the source that is the same in every cell. */
static char *name_of(const Shim *shim, const char *source)
{
    g_autofree char *path = cb_path_real(shim->dir, source);
    const char *name = cb_path_below(shim->orders->sources, path);
    if (name)
        return g_strdup(name);
    if ((name = cb_path_below(shim->orders->mirror, path)))
        return g_strconcat("/", name, NULL);
    for (char **folder = shim->orders->binary_dirs; *folder; folder++)
        if ((name = cb_path_below(*folder, path)))
            return g_strconcat(CB_BINARY_DIR, name, NULL);
    name = cb_path_below(shim->orders->work, path);
    return g_strdup(name ? name : path);
}

static char **names_of(const Shim *shim, const char *const *sources)
{
    g_autoptr(CbWords) names = cb_words_new();
    for (; *sources; sources++)
        g_ptr_array_add(names, name_of(shim, *sources));
    return cb_words_copy(names);
}

static gboolean is_mixed(const Shim *shim, const char *source)
{
    g_autofree char *name = name_of(shim, source);
    return cb_plan_options_for(shim->orders->plan, name, NULL) != NULL;
}

/* Why the compiler must not write `output`, or NULL. Cells would overwrite each other's files
 * there, and the user's. */
static char *check_output(const Shim *shim, const char *output)
{
    g_autofree char *path = cb_path_real(shim->dir, output ? output : ".");
    if (cb_path_below(shim->orders->work, path) || cb_path_below("/dev", path) ||
        cb_path_below("/proc", path))
        return NULL;
    return g_strdup_printf("the build would write %s, outside its private folder\n"
                           "hint: have it name its outputs by relative paths, or under $TMPDIR",
                           path);
}

static const CbOptions *options_for(const Shim *shim, gboolean mixed)
{
    return mixed ? shim->orders->plan->options : shim->orders->options;
}

static const char *nvcc_for(const Shim *shim, gboolean mixed)
{
    const char *chosen = cb_options_value_of(options_for(shim, mixed), CB_OPTION_COMPILER);
    return chosen ? chosen : shim->program;
}

/* The stage cache needs the output named, where nvcc would choose the name. */
static gboolean make_cacheable(const CbNvccCommand *call, const Step *step, CbWords *args)
{
    if ((call->kind != CB_MODE_OBJECT && call->kind != CB_MODE_LINK) || !step->sources[0] ||
        cb_nvcc_command_find(call, "-odir") || cb_nvcc_command_find(call, "-dlink") ||
        cb_nvcc_command_find(call, "-run"))
        return FALSE;
    if (cb_nvcc_command_find(call, "-o") || g_strv_contains(cb_words_view(args), "-o"))
        return TRUE;
    if (!step->output)
        return FALSE;
    cb_words_add_all(args, CB_WORDS("-o", step->output));
    return TRUE;
}

static void take_note(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                      const char *message, void *notes)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    cb_words_add(notes, message);
}

static CbProcessResult *compile(const Shim *shim, CbNvccCall *call, CbCallRecord *receipt,
                                GError **error)
{
    const CbWrapperSettings *orders = shim->orders;
    g_autoptr(CbSlots) slots = cb_slots_new(1);
    g_autoptr(CbCompiler) compiler =
        cb_compiler_new(slots, *orders->cache_dir ? orders->cache_dir : NULL, error);
    g_autofree char *scratch =
        compiler ? cb_folder_make_unique(cb_shutdown_scratch(), "nvcc", error) : NULL;
    if (!scratch)
        return NULL;
    CbNvccCall whole = *call;
    whole.scratch = scratch;
    if (cb_path_below(orders->root, shim->dir)) {
        whole.root = orders->root;
        whole.root_as = orders->root_as;
    }
    return cb_diagnosis_run(&receipt->diagnosis, compiler, &whole, &receipt->staged, error);
}

static int run_step(const Shim *shim, const CbNvccCommand *call, const Step *step, CbWords *args)
{
    const CbOptions *options = options_for(shim, step->mixed);
    const CbOption *obstacle = step->sources[0] ? cb_nvcc_command_obstacle(call, options) : NULL;
    if (obstacle) {
        g_autofree char *reason = g_strdup_printf(
            "these options can neither displace the project's own %s nor work beside it",
            obstacle->text);
        return object(shim, CB_OBJECTION_SKIP, reason);
    }

    g_autofree char *nvcc = cb_path_resolve(shim->dir, nvcc_for(shim, step->mixed));
    g_auto(GStrv) files = names_of(shim, step->sources);
    g_autoptr(CbOptions) tuning = cb_nvcc_command_tuning(call, options);
    g_autofree const char **own = cb_options_plain_words(tuning);
    CbCallRecord receipt = { .nvcc = nvcc,
                             .files = files,
                             .output = (char *)step->output,
                             .own = (char **)own,
                             .mixed = step->mixed };
    g_autofree char *output = name_of(shim, step->output ? step->output : ".");
    g_autofree char *inputs = g_strjoinv(" ", files);
    g_autofree char *id = g_strconcat(output, ": ", inputs, NULL);
    CbNvccCall nvcc_call = { .nvcc = nvcc,
                             .dir = shim->dir,
                             .plan = shim->orders->plan,
                             .id = id,
                             .sources = (const char *const *)files };
    nvcc_call.plain = !make_cacheable(call, step, args);
    nvcc_call.args = cb_words_view(args);
    g_autoptr(GError) error = NULL;
    g_autoptr(CbWords) notes = cb_words_new();
    guint handler = g_log_set_handler(NULL, G_LOG_LEVEL_INFO, take_note, notes);
    g_autoptr(CbProcessResult) result = compile(shim, &nvcc_call, &receipt, &error);
    g_log_remove_handler(NULL, handler);
    receipt.notes = (char **)cb_words_view(notes);
    if (!result) /* An interrupt is the end of the build's time, or of the whole run. */
        return g_error_matches(error, CB_ERROR, CB_ERROR_INTERRUPTED)
                   ? EXIT_FAILURE
                   : object(shim, CB_OBJECTION_SYSTEM, error->message);

    (void)fwrite(result->out->str, 1, result->out->len, stdout);
    (void)fwrite(result->err->str, 1, result->err->len, stderr);
    int status = result->signal ? CB_SIGNAL_EXIT_BASE + result->signal : result->exit_code;
    status = file_receipt(shim, receipt, status);
    cb_diagnosis_clear(&receipt.diagnosis);
    return status;
}

/* What nvcc makes of `sources` in this call, if that is one file; or NULL. */
static char *output_of(const CbNvccCommand *call, const char *const *sources)
{
    const CbOption *named = cb_nvcc_command_find(call, "-o");
    if (named)
        return g_strdup(named->value);
    if (call->kind == CB_MODE_LINK)
        return g_strdup("a.out");
    if (call->kind != CB_MODE_OBJECT || !sources[0] || sources[1])
        return NULL;
    g_autofree char *stem = cb_path_stem(sources[0]);
    return g_strconcat(stem, ".o", NULL);
}

/* Gives each source a run of its own, since some of them are on the other side of the mix. */
static int run_apart(const Shim *shim, const CbNvccCommand *call)
{
    g_autoptr(CbWords) objects = cb_words_new();
    for (guint i = 0; i < call->sources->len; i++) {
        const char *sources[] = { call->sources->pdata[i], NULL };
        g_autofree char *output = output_of(call, sources);
        Step step = { sources, is_mixed(shim, sources[0]), output };
        cb_words_add_printf(objects, "%s/%u.o", cb_shutdown_scratch(), i);
        g_autoptr(CbWords) args = cb_nvcc_command_rewrite_source(
            call, options_for(shim, step.mixed), sources[0], objects->pdata[i]);
        int status = run_step(shim, call, &step, args);
        if (status != 0)
            return status;
    }
    if (call->kind != CB_MODE_LINK && call->kind != CB_MODE_ARCHIVE)
        return 0;
    g_autoptr(CbWords) args =
        cb_nvcc_command_rewrite_link(call, shim->orders->options, cb_words_view(objects));
    return run_step(shim, call, &(Step){ .sources = (const char *[]){ NULL } }, args);
}

static int run_call(const Shim *shim, const CbNvccCommand *call)
{
    const char *const *sources = cb_words_view(call->sources);
    for (const char *const *source = sources; *source; source++)
        if (is_mixed(shim, *source))
            return run_apart(shim, call);
    g_autofree char *output = output_of(call, sources);
    g_autoptr(CbWords) args = cb_nvcc_command_rewrite(call, shim->orders->options);
    return run_step(shim, call, &(Step){ sources, FALSE, output }, args);
}

/* Moves the words of a variable that nvcc would read among the arguments, where they can lose. */
static void take_variable(CbWords *words, const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(g_getenv(name) ? g_getenv(name) : "", " \t\n", -1);
    for (char **part = parts; *part; part++)
        if (**part)
            cb_words_add(words, *part);
    g_unsetenv(name);
}

static int stand_in_for_nvcc(Shim *shim, const char *const *args)
{
    g_autoptr(CbWords) words = cb_words_new();
    take_variable(words, "NVCC_PREPEND_FLAGS");
    cb_words_add_all(words, args);
    take_variable(words, "NVCC_APPEND_FLAGS");
    g_autoptr(CbNvccCommand) call = cb_nvcc_command_parse(cb_words_view(words), shim->dir);
    if (call->kind == CB_MODE_QUERY)
        return become(nvcc_for(shim, FALSE), cb_words_view(words));
    if (call->kind == CB_MODE_LISTING || cb_nvcc_command_find(call, "-")) {
        g_autoptr(CbWords) rewritten = cb_nvcc_command_rewrite(call, shim->orders->options);
        return become(nvcc_for(shim, FALSE), cb_words_view(rewritten));
    }

    const CbOption *output =
        cb_nvcc_command_find(call, cb_nvcc_command_find(call, "-o") ? "-o" : "-odir");
    g_autofree char *trespass = check_output(shim, output ? output->value : NULL);
    if (trespass)
        return object(shim, CB_OBJECTION_INPUT, trespass);
    g_autoptr(GError) error = NULL;
    if (!cb_shutdown_prepare(&error))
        return object(shim, CB_OBJECTION_SYSTEM, error->message);
    await_turn(shim);
    int status = run_call(shim, call);
    (void)fflush(stdout);
    cb_shutdown_finish();
    return status;
}

static int stand_in_for_host(Shim *shim, const char *const *args)
{
    CbHostCall call = cb_host_parse(args);
    if (call.kind == CB_HOST_OTHER)
        return become(shim->program, args);
    g_autofree char *trespass = check_output(shim, call.output);
    if (trespass)
        return object(shim, CB_OBJECTION_INPUT, trespass);

    gboolean takes_options = shim->orders->any_language && call.source;
    gboolean mixed = takes_options && is_mixed(shim, call.source);
    g_auto(GStrv) files = names_of(shim, CB_WORDS(takes_options ? call.source : NULL));
    g_autoptr(CbWords) rewritten = cb_host_rewrite(&call, options_for(shim, mixed), takes_options);
    /* What the plan adds to a link goes before the libraries that it needs. */
    char **more = call.kind == CB_HOST_LINK ? shim->orders->plan->link_words : NULL;
    g_auto(GStrv) words = cb_words_concat((const char *const *)more, cb_words_view(rewritten));
    await_turn(shim);
    if (file_receipt(shim, (CbCallRecord){ .files = files, .output = (char *)call.output }, 0) != 0)
        return EXIT_FAILURE;
    return become(shim->program, (const char *const *)words);
}

/* Where CMake tries out a compiler, in a build that runs CMake itself. */
static gboolean is_cmake_probe(const char *dir)
{
    return g_regex_match_simple("/CMakeFiles/(?:CMakeTmp|CMakeScratch|[^/]+/CompilerId)", dir,
                                G_REGEX_RAW, 0);
}

gboolean cb_wrapper_invoked(int argc, char **argv)
{
    static const char *const roles[] = { CB_PRELOAD_ROLE_NVCC, CB_PRELOAD_ROLE_HOST,
                                         CB_PRELOAD_ROLE_LAUNCHER, NULL };
    return argc >= 3 && g_strv_contains(roles, argv[1]) && g_getenv(CB_POST_VARIABLE);
}

int cb_wrapper_main(G_GNUC_UNUSED int argc, char **argv)
{
    const char *role = argv[1];
    const char *program = argv[2];
    const char *const *args = (const char *const *)argv + 3;
    /* sccache would answer for the project's own flags, or compile in its daemon, past the hook. */
    if (g_str_equal(role, CB_PRELOAD_ROLE_LAUNCHER) && args[0] && args[0][0] != '-')
        return become(args[0], args + 1);

    /* From here on compilers are themselves. */
    g_unsetenv(CB_PRELOAD_WRAPPER_VARIABLE);
    g_autofree char *dir = cb_path_real(NULL, ".");
    if (g_str_equal(role, CB_PRELOAD_ROLE_LAUNCHER) || is_cmake_probe(dir))
        return become(program, args);

    g_autoptr(GError) error = NULL;
    g_autofree char *post = g_strdup(g_getenv(CB_POST_VARIABLE));
    Shim shim = { .post = post, .dir = dir, .program = program };
    g_autoptr(CbWrapperSettings) orders = cb_wrapper_settings_read(post, &error);
    if (!orders)
        return object(&shim, CB_OBJECTION_SYSTEM, error->message);
    shim.orders = orders;
    return g_str_equal(role, CB_PRELOAD_ROLE_NVCC) ? stand_in_for_nvcc(&shim, args)
                                                   : stand_in_for_host(&shim, args);
}
