/* A `database` case: the user's own build, with the compile_commands.json that describes it. Each
 * of its builds is partial. */
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/matrix/pasted.h"
#include "partial.h"
#include "project.h"

enum { LISTING_TIMEOUT_S = 60 };

/* ---- From an entry of the database to its call of nvcc */

/* Runs `argv` as far as its call of a compiler, which is recorded and not made. That sees through
 * any launcher or script. */
static const CbCallRecord *record_call(CbBuilder *builder, const CbCase *c,
                                       const CbCompileCommand *entry, const char *const *argv,
                                       GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(builder->scratch, "call", error);
    if (!folder)
        return NULL;
    g_autofree char *home = cb_path_real(NULL, c->dir);
    CbWrapperSettings settings = {
        .work = folder, .copy_root = folder, .sources = home, .jobs = 1, .only_records = TRUE
    };
    g_autoptr(CbWords) env = cb_words_from(CB_WORDS("CCACHE_DISABLE=1"));
    cb_words_add_printf(env, "TMPDIR=%s", folder);
    g_autoptr(CbWatch) watch = cb_builder_new_watch(builder, CB_WRITES_STOPPED);
    g_auto(GStrv) watched = cb_intercept_prepare(&settings, folder, "", env, error)
                                ? cb_watch_variables(watch, cb_words_view(env), error)
                                : NULL;
    cb_words_add_all(env, cb_words_of(watched));
    CbCommand command = { argv, entry->dir, cb_words_view(env), .timeout_s = LISTING_TIMEOUT_S };
    g_autoptr(CbProcessResult) result = watched ? cb_process_run(&command, error) : NULL;
    GPtrArray *records = result ? cb_call_records_read(folder, error) : NULL;
    if (!records)
        return NULL;
    g_ptr_array_add(cb_partial_of(builder, c)->owned, records);
    CB_FOR_EACH (const CbCallRecord, record, records)
        if (*record->nvcc ? record->files[0] != NULL : *record->host_source)
            return record;
    g_autofree char *text = cb_process_text(result);
    g_autofree char *end = cb_build_last_lines(text);
    return cb_fail_null(error, CB_ERROR_INPUT,
                        "%s: the command for %s starts no nvcc, gcc or clang here%s\n"
                        "hint: configure and build the project again, on this machine",
                        c->database, entry->source, end);
}

/* CMake leaves out of the database a launcher, such as Kokkos's, that hands a host compiler's
 * command to nvcc. */
static const CbCallRecord *give_to_nvcc(CbBuilder *builder, const CbCase *c,
                                        const CbCompileCommand *entry, const CbCallRecord *host,
                                        GError **error)
{
    const CbToolkit *toolkit = cb_builder_toolkit(builder, c, NULL, error);
    if (!toolkit)
        return NULL;
    g_autoptr(CbWords) argv = cb_words_from(CB_WORDS(
        toolkit->nvcc, "-ccbin", host->argv[0], "-forward-unknown-to-host-compiler", "-x", "cu"));
    for (char **word = host->argv + 1; *word; word++)
        if (cb_word_matches(*word, CB_WORDS("-Os", "-Og", "-Oz", "-Ofast")))
            cb_words_add_printf(argv, "-Xcompiler=%s", *word); /* nvcc's -O takes only a number. */
        else if (!g_str_has_prefix(*word, "-Werror"))          /* Its -Werror takes other values. */
            g_ptr_array_add(argv, cb_word_substitute(*word, "^-std=gnu", "-std=c"));
    return record_call(builder, c, entry, cb_words_view(argv), error);
}

static gboolean find_call(CbBuilder *builder, const CbCase *c, void *maker,
                          const CbCallRecord **call, GError **error)
{
    const CbCompileCommand *entry = maker;
    if (!cb_object_check_age(entry->output, entry->source, error))
        return FALSE;
    const char *const *words = cb_words_of(entry->words);
    if (cb_pasted_is_clang(words))
        return cb_fail(error, CB_ERROR_INPUT, "%s: " CB_CLANG_REFUSAL, c->database);
    g_autofree char *line = words[1] ? cb_shell_join(NULL, words) : g_strdup(*words);
    *call = record_call(builder, c, entry, CB_WORDS("/bin/sh", "-c", line), error);
    if (*call && !*(*call)->nvcc)
        *call = give_to_nvcc(builder, c, entry, *call, error);
    return *call != NULL;
}

static gboolean read_database(CbBuilder *builder, const CbCase *c, GError **error)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->setup);
    g_autofree char *path = cb_path_resolve(c->dir, c->database);
    GPtrArray *entries = partial->makers ? NULL : cb_compile_commands_load(path, error);
    if (!entries)
        return partial->makers != NULL;
    partial->owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_ptr_array_add(partial->owned, entries);
    partial->find_call = find_call;
    partial->makers = cb_table_new(NULL);
    g_autoptr(CbWords) sources = cb_words_new();
    CB_FOR_EACH (CbCompileCommand, entry, entries) {
        g_hash_table_insert(partial->makers, g_strdup(entry->output), entry);
        cb_words_add(sources, entry->source);
    }
    return cb_only_check(c, cb_words_view(sources), error);
}

/* ---- The kind */

/* Variables reach the run. The driver's JIT is given the PTX that the program holds anyway. */
static gboolean database_takes(G_GNUC_UNUSED CbBuilder *builder, G_GNUC_UNUSED const CbCase *c,
                               const CbOption *option)
{
    return option->kind == CB_OPTION_ENV || cb_option_changes_only_kernels(option);
}

/* Ends `build`, whose `option` is not taken. One that nvcc does not know is a typing error. */
static gboolean refuse_option(CbBuilder *builder, const CbCase *c, const CbOption *option,
                              CbBuild *build, GError **error)
{
    g_autoptr(CbOptions) alone = cb_options_copy(NULL);
    g_ptr_array_add(alone, (void *)option);
    CbFailedBuild trial = { &(CbDiagnosis){ 0 }, cb_builder_toolkit(builder, c, NULL, NULL), alone,
                            .dir = c->dir };
    const char *rejection = NULL;
    if (option->kind == CB_OPTION_FLAG && trial.toolkit &&
        !cb_flag_check_try_options(builder->flag_check, &trial, &rejection, error))
        return FALSE;
    if (!rejection || !strstr(rejection, "Unknown option"))
        return cb_build_skip(build,
                             "%s does not reach an existing build, of which only device code is "
                             "compiled again; use --cmake or --build",
                             option->text);
    build->status = CB_BUILD_INVALID;
    build->reason = g_strdup(rejection);
    return TRUE;
}

static gboolean database_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                               GError **error)
{
    const CbCase *c = request->c;
    CB_FOR_EACH (const CbOption, option, request->options)
        if (!database_takes(builder, c, option))
            return refuse_option(builder, c, option, build, error);
    if (!read_database(builder, c, error) || !cb_partial_build(builder, request, build, error))
        return FALSE;
    g_autofree char *line = cb_case_run_line(c);
    build->argv = cb_words_concat(CB_WORDS("/bin/sh", "-c", line), NULL);
    build->dir = g_strdup(c->dir);
    build->env = g_environ_setenv(build->env, "CTEST_OUTPUT_ON_FAILURE", "1", FALSE);
    return cb_build_watch_runs(builder, build,
                               cb_builder_new_watch(builder, CB_WRITES_SAVED_BUT_CODE), error);
}

static gboolean database_read_run(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                                  const CbProcessResult *run, G_GNUC_UNUSED gboolean failed,
                                  GError **error)
{
    const CbCase *c = request->c;
    g_autoptr(GPtrArray) calls = cb_partial_calls(builder, c);
    if (calls->len > 0) {
        const CbCallRecord *sample = calls->pdata[0];
        cb_project_read_targets(build, sample, request->options);
        cb_project_keep_flags(builder, request, cb_recorded_flags_new(calls, request->options));
        return (build->toolkit = cb_toolkit_get(sample->nvcc, error)) != NULL;
    }
    g_autoptr(CbWords) links = cb_folder_list(build->partial, "*.launched", NULL);
    g_autofree char *text = cb_process_text(run);
    g_autofree char *end = cb_build_last_lines(text);
    if (!links || links->len == 0)
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: the test was seen to launch no kernel, so no option can reach it%s\n"
                       "hint: it starts in %s, and must not run in a container. For a failure in "
                       "host code, use --cmake or --build",
                       c->name, end, c->dir);
    return cb_fail(error, CB_ERROR_INPUT,
                   "%s: no kernel that the test launched is from an object that %s lists%s\n"
                   "hint: build the project again, and keep its objects. If its device code is "
                   "linked, as with -rdc, use --cmake or --build",
                   c->name, c->database, *c->only ? ", for a source that --only names" : "");
}

static char **database_sources(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GPtrArray) calls = cb_partial_calls(builder, c);
    g_autoptr(CbWords) names = cb_words_new();
    CB_FOR_EACH (const CbCallRecord, call, calls)
        cb_words_add_once(names, call->files[0]);
    g_ptr_array_sort(names, cb_words_compare);
    return cb_words_copy(names);
}

const CbKind cb_kind_database = {
    .traits = { .is_existing_build = TRUE },
    .build = database_build,
    .command = cb_project_run_command,
    .list_sources = database_sources,
    .workaround = cb_workaround_in_words,
    .takes = database_takes,
    .read_run = database_read_run,
};
