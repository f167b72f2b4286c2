/* A `command` case compiles as it runs. Its "build" prepares private caches and the catching of its
 * compiler calls; what it compiled is read after each run. If that is nothing, the PTX of the
 * modules that it loads is assembled again from then on, as if it had called ptxas for each. */
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/capture/preload.h"
#include "cudabisect/replay/hook.h"
#include "front_ends.h"
#include "project.h"

#include <string.h>

#define NOTHING_COMPILED "the command compiled nothing with nvcc, ptxas or NVRTC"

/* What all the runs of a case have compiled. The builder's lock guards it. */
typedef struct {
    GHashTable *units; /* from each unit's name to the CbTools that compiled it */
    CbTools tools;     /* of all units */
    CbFrontEnds front_ends;
    gboolean is_prebuilt;
    gboolean has_framework; /* it has loaded one whose pool of memory can be turned off */
} Compiled;

void cb_command_free(void *data)
{
    Compiled *compiled = data;
    g_hash_table_unref(compiled->units);
    g_free(compiled);
}

/* The caller holds the builder's lock. */
static Compiled *compiled_by(CbBuilder *builder, const CbCase *c)
{
    Compiled *compiled = g_hash_table_lookup(builder->commands, c->name);
    if (!compiled) {
        compiled = g_new0(Compiled, 1);
        compiled->units = cb_table_new(NULL);
        g_hash_table_insert(builder->commands, g_strdup(c->name), compiled);
    }
    return compiled;
}

static CbTools tools_of(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    return compiled_by(builder, c)->tools;
}

gboolean cb_builder_is_prebuilt(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    return compiled_by(builder, c)->is_prebuilt;
}

gboolean cb_builder_may_have_pools(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    const Compiled *compiled = compiled_by(builder, c);
    return compiled->has_framework ||
           (cb_case_traits(c)->builds_as_it_runs && !compiled->is_prebuilt);
}

void cb_command_note_framework(CbBuilder *builder, const CbCase *c, const CbFileRecord *run)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    compiled_by(builder, c)->has_framework |=
        cb_file_record_find_program(
            run, CB_WORDS("python*", "libc10*", "*xla*", "libtensorflow*")) != NULL;
}

/* A framework holds PTX for thousands of kernels, and would have the driver compile them all. */
static gboolean command_takes(CbBuilder *builder, const CbCase *c, const CbOption *option)
{
    CbTools tools = tools_of(builder, c);
    return option->stage != CB_STAGE_JIT && (!tools || cb_option_reaches(option, tools));
}

/* The control's macro, and the defaults that ask for strict floating point, need reach nothing. */
static gboolean may_go_unused(const CbOption *option)
{
    return cb_word_matches(option->text, CB_WORDS("*-DCUDABISECT_*", "-ftz=false", "-prec-*=true"));
}

/* A verdict says nothing about an option that no compiler was given. */
static void skip_if_unreached(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build)
{
    CbTools tools = tools_of(builder, request->c);
    CB_FOR_EACH (const CbOption, option, request->options) {
        if (!tools || cb_option_reaches(option, tools) || may_go_unused(option))
            continue;
        g_autofree char *names = cb_tools_describe(tools);
        cb_build_skip(build, "%s does not apply to the compilers that this command uses: %s",
                      option->text, names);
        return;
    }
}

static char *private_path(const CbBuildRequest *request, const char *name)
{
    return cb_path_real(request->folder, name);
}

/* The flags among `options`, with absolute paths; and any compiler that the user has asked for. */
static CbOptions *options_for_wrapper(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                                      GError **error)
{
    g_autoptr(CbOptions) anchored = cb_options_absolute(options, c->dir);
    g_autoptr(CbOptions) result = cb_options_copy(NULL);
    CB_FOR_EACH (CbOption, option, anchored)
        if (*option->words || option->removes || option->kind == CB_OPTION_PTXAS)
            g_ptr_array_add(result, option);
    if (cb_builder_names_nvcc(builder, options)) {
        const CbToolkit *toolkit = cb_builder_toolkit(builder, c, options, error);
        if (!toolkit)
            return NULL;
        g_ptr_array_add(result, (gpointer)cb_option_of_compiler(toolkit->nvcc));
    }
    return g_steal_pointer(&result);
}

static gboolean catch_compiles(CbBuilder *builder, const CbBuildRequest *request,
                               const CbToolkit *toolkit, CbWords *env, GError **error)
{
    const CbCase *c = request->c;
    g_autoptr(CbOptions) unreached = cb_only_others(request);
    g_autoptr(CbOptions) others = options_for_wrapper(builder, c, unreached, error);
    CbBuildPlan plan = cb_only_plan(request, others);
    g_autoptr(CbOptions) options =
        others ? options_for_wrapper(builder, c, request->options, error) : NULL;
    g_autoptr(CbOptions) mixed =
        options ? options_for_wrapper(builder, c, plan.options, error) : NULL;
    plan.options = mixed;

    g_autofree char *work = private_path(request, ".");
    g_autofree char *no_copy = private_path(request, "tree");
    g_autofree char *capture_dir = private_path(request, "capture");
    g_autofree char *home = cb_path_real(NULL, c->dir);
    g_autofree char *ptxas = toolkit ? cb_toolkit_find_tool(toolkit, "ptxas") : NULL;
    CbWrapperSettings settings = { .options = options,
                                   .plan = &plan,
                                   .work = work,
                                   .copy_root = no_copy,
                                   .sources = home,
                                   .root = work,
                                   .root_as = "/command",
                                   .cache_dir = request->plain ? NULL : builder->cache_dir,
                                   .jobs = cb_slots_size(builder->slots),
                                   .run_time = TRUE,
                                   .ptxas = ptxas };
    return mixed && cb_folder_make(capture_dir, error) &&
           cb_intercept_prepare(&settings, capture_dir, toolkit ? toolkit->nvcc : "", env, error);
}

/* With no flag and no plan, the program is run as it is. */
static gboolean catch_modules(CbBuilder *builder, const CbBuildRequest *request, CbWords *env,
                              GError **error)
{
    if (!g_environ_getenv((char **)cb_words_view(env), CB_MODULES_VARIABLE)) {
        if (!cb_builder_is_prebuilt(builder, request->c))
            return TRUE;
        g_autoptr(CbOptions) options =
            options_for_wrapper(builder, request->c, request->options, NULL);
        cb_words_add_printf(env, CB_MODULES_VARIABLE "=%s",
                            request->plan || (options && options->len) ? CB_MODULES_ASSEMBLED
                                                                       : CB_MODULES_LISTED);
    }
    g_autofree char *folder = private_path(request, "hook");
    g_autoptr(CbHookPlan) plan = cb_hook_plan_new(NULL);
    g_auto(GStrv) added = cb_folder_make(folder, error)
                              ? cb_hook_prepare(plan, folder, cb_words_view(env), error)
                              : NULL;
    cb_words_add_all(env, cb_words_of(added));
    return added != NULL;
}

static gboolean command_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                              GError **error)
{
    g_autofree char *tmp = private_path(request, "tmp");
    g_autofree char *caches = private_path(request, "caches");
    g_autoptr(CbWords) env = cb_words_from(cb_words_of(build->env));
    cb_words_add_printf(env, "TMPDIR=%s", tmp);
    if (!cb_folder_make(tmp, error) || !cb_front_ends_make_caches(caches, env, error) ||
        !catch_compiles(builder, request, build->toolkit, env, error) ||
        !catch_modules(builder, request, env, error))
        return FALSE;
    g_strfreev(build->env);
    build->env = cb_words_copy(env);
    build->argv = cb_words_concat(CB_WORDS("/bin/sh", "-c", request->c->command), NULL);
    build->dir = g_strdup(request->c->dir);
    skip_if_unreached(builder, request, build);
    return cb_build_watch_runs(builder, build,
                               cb_builder_new_watch(builder, CB_WRITES_SAVED_BUT_CODE), error);
}

/* ---- After a run */

static gboolean command_must_repeat(CbBuilder *builder, const CbCase *c, const CbBuild *build)
{
    if (!c->gpu || g_environ_getenv(build->env, CB_MODULES_VARIABLE))
        return FALSE;
    if (tools_of(builder, c))
        return cb_builder_is_prebuilt(builder, c);
    g_autoptr(GPtrArray) records =
        cb_call_records_read(g_environ_getenv(build->env, CB_CAPTURE_DIR_VARIABLE), NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Compiled *compiled = compiled_by(builder, c);
    compiled->is_prebuilt |= records && records->len == 0 && !compiled->tools;
    return compiled->is_prebuilt;
}

/* Adds the units of `records` to the build and the case. Returns whether any is new to the case. */
static gboolean note_units(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                           const GPtrArray *records)
{
    g_autofree char *caches = private_path(request, "caches");
    g_autoptr(CbWords) files = cb_words_from(cb_words_of(build->files));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Compiled *compiled = compiled_by(builder, request->c);
    guint n_known = g_hash_table_size(compiled->units);
    cb_front_ends_note_use(&compiled->front_ends, caches);
    CB_FOR_EACH (const CbCallRecord, record, records) {
        CbTools tools = *record->nvcc ? CB_TOOL_NVCC : record->tools;
        build->staged |= record->staged;
        for (char **file = record->files; *file; file++) {
            g_info("%s: compiled %s", request->c->name, *file);
            g_hash_table_replace(compiled->units, g_strdup(*file), GUINT_TO_POINTER(tools));
            compiled->tools |= tools;
            cb_words_add_once(files, *file);
        }
    }
    g_strfreev(build->files);
    build->files = cb_words_copy(files);
    return g_hash_table_size(compiled->units) > n_known;
}

/* Whether the plan edits a unit that was not compiled. */
static gboolean missed_edit(const CbBuildPlan *plan, const CbBuild *build)
{
    CB_FOR_EACH_STRUCT (const CbReplacement, replacement, plan->replacements) {
        char **file = build->files;
        while (*file && !strstr(replacement->unit, *file))
            file++;
        if (!*file)
            return TRUE;
    }
    return FALSE;
}

/* Those of a front end's own flags that change the code that it gets. Without any other, it would
 * only stop working, and each that is tried costs a run. */
static gboolean is_suspect(const CbOption *flag)
{
    return (flag->stage == CB_STAGE_CICC || flag->stage == CB_STAGE_PTXAS) &&
           cb_option_reaches(flag, CB_TOOL_PTXAS | CB_TOOL_NVRTC) &&
           !cb_word_matches(flag->text, CB_WORDS("*-lineinfo", "-Xptxas -v", "-Xptxas -warn-*"));
}

static void record_flags(CbBuilder *builder, const CbBuildRequest *request,
                         const GPtrArray *records)
{
    CbRecordedFlags *flags = cb_recorded_flags_new(records, request->options);
    for (guint i = flags->own->len; i-- > 0;)
        if (!is_suspect(cb_options_at(flags->own, i)))
            g_ptr_array_remove_index(flags->own, i);
    cb_project_keep_flags(builder, request, flags);
}

static gboolean loaded_modules(const CbBuildRequest *request)
{
    g_autofree char *folder = private_path(request, "hook");
    g_autoptr(CbHookReport) report = cb_hook_read(folder, NULL);
    return report && report->modules->len > 0;
}

/* If earlier runs did compile, this one may only have failed too soon. */
static gboolean report_nothing_compiled(CbBuilder *builder, const CbBuildRequest *request,
                                        CbBuild *build, gboolean failed, GError **error)
{
    const CbCase *c = request->c;
    gboolean compiled_before = tools_of(builder, c) != 0;
    if (compiled_before && failed)
        return cb_build_skip(build,
                             NOTHING_COMPILED " this time: it failed before it got that far, or it "
                                              "has a cache that cudabisect does not know");
    g_autofree char *end = cb_build_last_lines(build->log);
    const char *hint = cb_builder_doubt(builder, c);
    if (!hint && !compiled_before && loaded_modules(request))
        return cb_fail(
            error, CB_ERROR_INPUT,
            "%s: " NOTHING_COMPILED
            ", and the modules that it loads hold no PTX for this GPU, so no option reached it\n"
            "hint: -arch=sm_XX embeds PTX, as does -gencode arch=compute_XX,code=compute_XX, but "
            "not with -rdc; for clang it is --cuda-include-ptx=all. Or bisect its build with "
            "--cmake or --build",
            c->name);
    if (!hint)
        hint = compiled_before
                   ? "an earlier run did compile, so the command has a cache of its own; put that "
                     "cache under $TMPDIR, which is private to each set of flags"
                   : "if its kernels are prebuilt, bisect their build with --cmake or --build. If "
                     "they come from a cache, put that cache under $TMPDIR. cudabisect cannot see "
                     "code that is compiled in a container or by a statically linked NVRTC";
    return cb_fail(error, CB_ERROR_INPUT,
                   "%s: " NOTHING_COMPILED ", so no option reached it%s\nhint: %s", c->name, end,
                   hint);
}

static gboolean died(const CbProcessResult *run)
{
    return run->signal || run->exit_code > CB_SIGNAL_EXIT_BASE;
}

/* The compile that made the run fail, or NULL. A front end may try one that it can do without, as
 * an autotuner does; it then goes on to others, and does not print the diagnostic. Even the last
 * may be such a try, so unless it crashed, it is blamed only if the program prints nothing or
 * speaks of compiling. */
static const CbCallRecord *find_failure(const GPtrArray *records, const CbProcessResult *run,
                                        const char *output)
{
    const CbCallRecord *last = NULL;
    CB_FOR_EACH (const CbCallRecord, record, records)
        if (!last || record->ended_us > last->ended_us)
            last = record;
    if (last && last->diagnosis.fault != CB_FAULT_CRASH && *output &&
        !g_regex_match_simple("(?i)nvrtc|ptxas|nvcc|compil|build", output, G_REGEX_RAW, 0))
        last = NULL;
    const CbCallRecord *failure = NULL;
    CB_FOR_EACH (const CbCallRecord, record, records) {
        const CbDiagnosis *diagnosis = &record->diagnosis;
        gboolean to_blame = g_str_equal(diagnosis->line, CB_NVRTC_UNFINISHED)
                                ? died(run)
                                : record == last || strstr(output, diagnosis->line);
        if (to_blame && diagnosis->fault > (failure ? failure->diagnosis.fault : CB_FAULT_NONE))
            failure = record;
    }
    return failure;
}

static gboolean report_failure(const CbCase *c, const CbDiagnosis *diagnosis, CbBuild *build,
                               GError **error)
{
    if (diagnosis->fault == CB_FAULT_DISK || diagnosis->fault == CB_FAULT_MISSING_TOOL)
        return cb_fail(error, CB_ERROR_SYSTEM, "%s: %s", c->name, diagnosis->line);
    if (diagnosis->fault == CB_FAULT_KILLED)
        return cb_build_skip(build, "a compiler was killed: %s", diagnosis->line);
    gboolean invalid = g_regex_match_simple(
        "(?i)(?:unknown|unrecognized) option|is not defined for option", diagnosis->line, 0, 0);
    build->status = invalid ? CB_BUILD_INVALID : CB_BUILD_FAILED;
    build->failure = invalid ? NULL : cb_diagnosis_failure(diagnosis);
    build->reason = g_strdup(diagnosis->line);
    return TRUE;
}

static gboolean command_read_run(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                                 const CbProcessResult *run, gboolean failed, GError **error)
{
    g_autofree char *capture_dir = private_path(request, "capture");
    g_autoptr(GPtrArray) records = cb_call_records_read(capture_dir, error);
    if (!records)
        return FALSE;
    cb_call_records_remove(capture_dir);
    gboolean has_new_unit = note_units(builder, request, build, records);
    record_flags(builder, request, records);
    gboolean is_first_run = !build->log;
    g_free(build->log);
    build->log = cb_process_text(run);
    /* A run that was cut short may have left a lock, or half a file, in a cache. */
    build->reusable = !run->timed_out;

    CB_FOR_EACH (const CbCallRecord, record, records)
        if (record->refusal)
            return cb_build_refuse(request->c, record, build, error);
    const CbCallRecord *failure =
        failed && !run->timed_out ? find_failure(records, run, build->log) : NULL;
    if (failure)
        return report_failure(request->c, &failure->diagnosis, build, error);
    if (is_first_run && !request->plan && !run->timed_out)
        cb_reach_add_compiles(builder, request, g_strv_length(build->files));
    if (!run->timed_out && cb_reach_wants_doubt(builder, request, CB_REACH_OF_RUN) &&
        !cb_reach_add_doubt(
            builder, request->c,
            cb_doubt_of_run(request->c, build, run, cb_builder_is_prebuilt(builder, request->c)),
            error))
        return FALSE;
    if (!build->files[0])
        return report_nothing_compiled(builder, request, build, failed, error);
    if (has_new_unit && request->plan && missed_edit(request->plan, build))
        return cb_build_skip(build,
                             "the command compiled other code than that which was edited, so "
                             "its code may differ in every run");
    skip_if_unreached(builder, request, build);
    return TRUE;
}

/* ---- What the user is shown */

static char **command_units(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    g_autofree const char **names = cb_words_keys(compiled_by(builder, c)->units);
    return g_strdupv((char **)names);
}

char **cb_builder_units_of(CbBuilder *builder, const CbCase *c, CbTools tools)
{
    g_auto(GStrv) all = command_units(builder, c);
    g_autoptr(CbWords) units = cb_words_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    for (char **unit = all; *unit; unit++)
        if (GPOINTER_TO_UINT(g_hash_table_lookup(compiled_by(builder, c)->units, *unit)) == tools)
            cb_words_add(units, *unit);
    return cb_words_copy(units);
}

static char *command_workaround(const CbWorkaround *request)
{
    g_autoptr(CbChanges) changes = cb_changes_new(request->failing, request->passing);
    g_autoptr(CbOptions) added = cb_changes_added(changes, NULL);
    g_autoptr(CbOptions) removed = cb_changes_removed(changes, NULL);
    if (removed->len > 0) /* The added flags were not seen to be enough by themselves. */
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&request->builder->lock);
    const Compiled *compiled = compiled_by(request->builder, request->c);
    g_autofree char *flags = cb_options_join(added);
    if (compiled->is_prebuilt)
        return g_strdup_printf("# Build the source of those modules again with %s.\n", flags);
    return cb_front_ends_workaround(&compiled->front_ends, compiled->units, request->files, added);
}

const CbKind cb_kind_command = {
    .traits = { .builds_as_it_runs = TRUE, .has_front_ends = TRUE },
    .build = command_build,
    .command = cb_project_command,
    .list_sources = command_units,
    .workaround = command_workaround,
    .takes = command_takes,
    .read_run = command_read_run,
    .must_repeat = command_must_repeat,
};
