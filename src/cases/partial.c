#include "partial.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/nvcc/command.h"
#include "project.h"

/* A program that nvcc has compiled from one source and linked also holds its device link. */
enum { MOST_MODULES_OF_A_SOURCE = 2 };

/* What the options of one set reach. */
typedef struct {
    char **files;    /* NULL for all that are launched */
    CbHookRule rule; /* owns its `kernels` and `ptx`; with no `kernels`, they reach all of those */
} Narrowed;

typedef struct {
    CbOptions *options;
    gboolean plain;
} Expected;

static void clear_expected(void *expected)
{
    g_ptr_array_unref(((Expected *)expected)->options);
}

static void free_narrowed(void *data)
{
    Narrowed *narrowed = data;
    g_strfreev(narrowed->files);
    g_strfreev((char **)narrowed->rule.kernels);
    g_free((char *)narrowed->rule.ptx);
    g_free(narrowed);
}

static void free_source(void *source)
{
    g_free(((CbLaunchedSource *)source)->module_id);
    g_free(source);
}

CbPartial *cb_partial_of(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    CbPartial *partial = g_hash_table_lookup(builder->partials, c->name);
    if (!partial) {
        partial = CB_NEW(CbPartial, .options = c->database ? cb_options_copy(NULL) : NULL,
                         .launched = g_ptr_array_new_with_free_func(free_source),
                         .narrowed = cb_table_new(free_narrowed),
                         .expected = cb_array_new(sizeof(Expected), clear_expected),
                         .early = cb_table_new(cb_device_code_abandon));
        g_mutex_init(&partial->setup);
        g_mutex_init(&partial->lock);
        g_hash_table_insert(builder->partials, g_strdup(c->name), partial);
    }
    return partial;
}

void cb_partial_end_compiles(CbPartial *partial)
{
    g_hash_table_remove_all(partial->early);
}

void cb_partial_free(void *data)
{
    CbPartial *partial = data;
    g_hash_table_unref(partial->early);
    g_array_unref(partial->expected);
    g_free(partial->kept_in);
    g_strfreev(partial->guilty);
    g_clear_pointer(&partial->failing, g_ptr_array_unref);
    g_hash_table_unref(partial->narrowed);
    g_ptr_array_unref(partial->launched);
    g_clear_pointer(&partial->options, g_ptr_array_unref);
    g_clear_pointer(&partial->outputs, g_hash_table_unref);
    g_clear_pointer(&partial->makers, g_hash_table_unref);
    g_clear_pointer(&partial->owned, g_ptr_array_unref);
    cb_build_free(partial->base);
    g_mutex_clear(&partial->lock);
    g_mutex_clear(&partial->setup);
    g_free(partial);
}

/* ---- Which builds are partial */

void cb_builder_allow_partial(CbBuilder *builder, const CbCase *c, const CbOptions *given,
                              const CbOptions *failing)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    if (!c->project || !c->run || partial->options)
        return;
    partial->options = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, failing)
        if (!cb_option_changes_only_kernels(option) || cb_options_contain(given, option))
            g_ptr_array_add(partial->options, (void *)option);
}

/* The caller holds the lock. An existing build also takes variables. */
static gboolean suits(const CbPartial *partial, const CbCase *c, const CbOptions *options)
{
    CB_FOR_EACH (const CbOption, own, partial->options)
        if (!cb_options_contain(options, own) &&
            !(cb_option_changes_only_kernels(own) && cb_options_displace(options, own)))
            return FALSE;
    CB_FOR_EACH (const CbOption, option, options)
        if (!cb_option_changes_only_kernels(option) &&
            !(c->database && option->kind == CB_OPTION_ENV) &&
            !(partial->options && cb_options_contain(partial->options, option)))
            return FALSE;
    return partial->options != NULL;
}

gboolean cb_builder_is_partial(CbBuilder *builder, const CbCase *c, const CbOptions *options)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    return suits(partial, c, options);
}

gboolean cb_partial_suits(CbBuilder *builder, const CbBuildRequest *request)
{
    const CbOptions *mixed = request->plan ? request->plan->options : NULL;
    return !request->whole && cb_builder_is_partial(builder, request->c, request->options) &&
           (!mixed || cb_builder_is_partial(builder, request->c, mixed));
}

void cb_builder_expect(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                       gboolean plain)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    if (suits(partial, c, options) && builder->cache_dir)
        CB_APPEND(partial->expected, Expected, cb_options_copy(options), plain);
}

void cb_builder_blame(CbBuilder *builder, const CbCase *c, const char *const *files,
                      const CbOptions *failing)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    if (partial->stays_wide || !suits(partial, c, failing))
        return;
    g_strfreev(partial->guilty);
    partial->guilty = g_strdupv((char **)files);
    g_clear_pointer(&partial->failing, g_ptr_array_unref);
    partial->failing = cb_options_copy(failing);
}

/* A set keeps the reach of its first build, so that all its runs are of one program. The caller
 * holds the lock. */
static Narrowed *reach_of(CbPartial *partial, const CbOptions *options)
{
    g_autofree char *key = cb_options_key(options);
    Narrowed *narrowed = g_hash_table_lookup(partial->narrowed, key);
    if (!narrowed) {
        narrowed = CB_NEW(Narrowed, .files = g_strdupv(partial->guilty));
        g_hash_table_insert(partial->narrowed, g_steal_pointer(&key), narrowed);
    }
    return narrowed;
}

void cb_builder_narrow(CbBuilder *builder, const CbCase *c, const CbOptions *options,
                       const CbHookRule *rule)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    Narrowed *narrowed = reach_of(partial, options);
    narrowed->files = narrowed->files ? narrowed->files : g_strdupv(partial->guilty);
    if (rule && narrowed->files && !narrowed->rule.kernels)
        narrowed->rule = (CbHookRule){ rule->module, CB_HOOK_REPLACE,
                                       cb_words_of(g_strdupv((char **)rule->kernels)),
                                       .ptx = g_strdup(rule->ptx), .own_length = rule->own_length };
}

gboolean cb_builder_widen(CbBuilder *builder, const CbCase *c)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    gboolean was_narrow = c->database ? partial->guilty != NULL : partial->options != NULL;
    partial->stays_wide = TRUE;
    g_clear_pointer(&partial->guilty, g_strfreev);
    if (!c->database)
        g_clear_pointer(&partial->options, g_ptr_array_unref);
    return was_narrow;
}

/* ---- Building */

/* What `options` add to those that the program was built with. */
static CbOptions *list_changes(const CbOptions *built, const CbOptions *options, const char *dir)
{
    g_autoptr(CbOptions) changes = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind != CB_OPTION_ENV && !(built && cb_options_contain(built, option)))
            g_ptr_array_add(changes, (void *)option);
    return cb_options_absolute(changes, dir);
}

/* Adds to `codes` the sources that are to be compiled. Returns the set's rule, or zeros. */
static CbHookRule choose_sources(CbPartial *partial, const CbBuildRequest *request, CbBuild *build,
                                 GArray *codes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    Narrowed reach = request->plan || partial->stays_wide ? (Narrowed){ .files = partial->guilty }
                                                          : *reach_of(partial, request->options);
    gboolean renews = cb_plan_needs_stages(request->plan) ||
                      (request->plain && partial->base && partial->base->staged);
    g_autoptr(CbOptions) own = list_changes(partial->options, request->options, request->c->dir);
    guint n_known = partial->launched->len;
    gboolean reaches_more = request->plan ? n_known == 0 : own->len > 0 && !reach.files;
    build->n_launched_known = reaches_more ? n_known : G_MAXUINT;
    build->is_unchanged = own->len == 0 && !reaches_more && !request->plain;

    CB_FOR_EACH (const CbLaunchedSource, source, partial->launched) {
        const char *name = source->call->files[0];
        gboolean is_reached = !reach.files || g_strv_contains(cb_words_of(reach.files), name);
        const CbOptions *options = is_reached
                                       ? cb_plan_options_for(request->plan, name, request->options)
                                       : partial->failing;
        g_autoptr(CbOptions) changes = list_changes(partial->options, options, request->c->dir);
        if (changes->len > 0 || (is_reached && renews))
            CB_APPEND(codes, CbDeviceCode, source, .changes = g_steal_pointer(&changes));
    }
    return reach.rule;
}

static gboolean skip_conflict(const CbDeviceCode *code, CbBuild *build)
{
    const CbCallRecord *call = code->source->call;
    g_autoptr(CbNvccCommand) command =
        cb_nvcc_command_parse(cb_words_of(call->argv + 1), call->dir);
    const CbOption *obstacle = cb_nvcc_command_obstacle(command, code->changes);
    return obstacle &&
           cb_build_skip(build, "these options conflict with the project's own %s", obstacle->text);
}

static gboolean judge_failure(CbBuilder *builder, const CbBuildRequest *request,
                              const CbDeviceCode *code, CbBuild *build, GError **error)
{
    if (cb_process_succeeded(code->result))
        return cb_build_skip(build, "nvcc's stages for %s cannot be followed",
                             code->source->call->files[0]);
    g_auto(CbDiagnosis) diagnosis = { 0 };
    cb_diagnosis_read(&diagnosis, code->result);
    CbFailedBuild failed = { &diagnosis, build->toolkit, code->changes, request->c->dir,
                             .plain = request->plain };
    return cb_flag_check_judge(builder->flag_check, &failed, build, error);
}

/* Has the hook load the module in place of the program's, or launch only some of its kernels. */
static gboolean put_module(const CbDeviceCode *code, CbHookRule rule, CbHookPlan *hook,
                           CbBuild *build, GError **error)
{
    guint64 own = code->source->module;
    if (cb_hook_digest(code->module) == own)
        return TRUE;
    build->is_unchanged = FALSE;
    if (rule.kernels && rule.module == own) {
        rule.images[CB_HOOK_OTHER] = code->module;
        cb_hook_plan_add(hook, &rule);
        return TRUE;
    }
    g_autofree char *path = g_strdup_printf(CB_HOOK_MODULE_FILE, build->partial, own, "module");
    return cb_bytes_write(path, code->module, FALSE, error);
}

static gboolean add_hook(const CbHookPlan *hook, CbBuild *build, GError **error)
{
    g_auto(GStrv) added = cb_hook_prepare(hook, build->partial, cb_words_of(build->env), error);
    build->env = cb_words_apply_env(build->env, cb_words_of(added));
    build->env = g_environ_setenv(build->env, CB_PARTIAL_VARIABLE, build->partial, TRUE);
    return added != NULL;
}

gboolean cb_partial_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                          GError **error)
{
    if (!cb_partial_restore(builder, request->c, error))
        return FALSE;
    CbPartial *partial = cb_partial_of(builder, request->c);
    g_autoptr(GArray) codes = cb_array_new(sizeof(CbDeviceCode), cb_device_code_clear);
    build->partial = cb_path_real(request->folder, "modules");
    build->n_launched_known = G_MAXUINT;
    CbHookRule rule = choose_sources(partial, request, build, codes);
    CB_FOR_EACH_STRUCT (const CbDeviceCode, code, codes)
        if (skip_conflict(code, build))
            return TRUE;
    if (!cb_folder_make(build->partial, error) ||
        !cb_device_code_compile(builder, request, partial->base, codes, error))
        return FALSE;

    g_autoptr(GString) log = g_string_new(NULL);
    CB_FOR_EACH_STRUCT (const CbDeviceCode, code, codes) {
        g_autofree char *text = cb_process_text(code->result);
        g_string_append(log, text);
        g_info("%s: compiled the device code of %s", request->c->name,
               code->source->call->files[0]);
    }
    build->log = g_strdup(log->str);
    build->staged = !request->plain && builder->cache_dir &&
                    (codes->len > 0 || (partial->base && partial->base->staged));
    g_autoptr(CbHookPlan) hook = cb_hook_plan_new(NULL);
    CB_FOR_EACH_STRUCT (const CbDeviceCode, code, codes) {
        if (!code->module)
            return judge_failure(builder, request, code, build, error);
        if (!put_module(code, rule, hook, build, error))
            return FALSE;
    }
    return add_hook(hook, build, error);
}

/* ---- After a run */

static GArray *modules_of(const char *output)
{
    GArray *modules = g_array_new(FALSE, FALSE, sizeof(guint64));
    cb_object_list_modules(output, modules);
    return modules;
}

static guint place_of(guint64 module, const char *output)
{
    g_autoptr(GArray) modules = modules_of(output);
    guint place = 0;
    while (place < modules->len && g_array_index(modules, guint64, place) != module)
        place++;
    return place;
}

/* An object is a better witness than a program that holds it. The caller holds `setup`. */
static void find_outputs(CbPartial *partial)
{
    partial->outputs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree const char **paths = cb_words_keys(partial->makers);
    for (const char **path = paths; *path; path++) {
        g_autoptr(GArray) modules = modules_of(*path);
        CB_FOR_EACH_STRUCT (const guint64, module, modules)
            if (modules->len == 1 || (modules->len <= MOST_MODULES_OF_A_SOURCE &&
                                      !g_hash_table_contains(partial->outputs, module)))
                g_hash_table_insert(partial->outputs, CB_NEW(guint64, *module), (char *)*path);
    }
}

/* Whether all of the call's device code is that of one source, and is not linked with other. */
static gboolean makes_one_module(const CbCallRecord *call)
{
    g_autoptr(CbNvccCommand) command =
        cb_nvcc_command_parse(cb_words_of(call->argv + 1), call->dir);
    return command->sources->len == 1 && !cb_project_needs_device_link(command->options) &&
           (command->mode == CB_MODE_OBJECT || g_str_has_suffix(call->files[0], ".cu"));
}

/* The caller holds the lock, or `setup`. */
static gboolean is_launched(const CbPartial *partial, guint64 module)
{
    CB_FOR_EACH (const CbLaunchedSource, source, partial->launched)
        if (source->module == module)
            return TRUE;
    return FALSE;
}

/* `origin` is the file that the module was loaded from, or NULL. The caller holds `setup`. */
static gboolean add_launched(CbBuilder *builder, const CbCase *c, CbPartial *partial,
                             guint64 module, const char *origin, GError **error)
{
    if (is_launched(partial, module))
        return TRUE;
    const char *output = g_hash_table_lookup(partial->outputs, &module);
    void *maker = output ? g_hash_table_lookup(partial->makers, output) : NULL;
    const CbCallRecord *call = partial->find_call ? NULL : maker;
    if (maker && partial->find_call && !partial->find_call(builder, c, maker, &call, error))
        return FALSE;

    gboolean is_replaceable = call && makes_one_module(call);
    if (!is_replaceable && !c->database && origin && cb_path_below(cb_shutdown_scratch(), origin))
        cb_builder_widen(builder, c);
    if (!is_replaceable || !cb_sources_match(cb_words_of(c->only), call->files[0]))
        return TRUE;
    CbLaunchedSource *source = CB_NEW(CbLaunchedSource, call, module, cb_object_module_id(output),
                                      place_of(module, output));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    g_ptr_array_add(partial->launched, source);
    return TRUE;
}

/* Another process has another base, whose modules may have other digests. So a module is kept as
 * its output's path in the base, and its place in that output. */
#define KEPT_TYPE "a(ayu)"

void cb_builder_keep_launched(CbBuilder *builder, const CbCase *c, const char *path)
{
    cb_partial_of(builder, c)->kept_in = g_strdup(path);
}

/* A list that cannot be saved costs one more run. The caller holds `setup`. */
static void save_launched(const CbPartial *partial)
{
    if (!partial->kept_in || !partial->options)
        return;
    GVariantBuilder kept;
    g_variant_builder_init(&kept, G_VARIANT_TYPE(KEPT_TYPE));
    CB_FOR_EACH (const CbLaunchedSource, source, partial->launched) {
        const char *output = g_hash_table_lookup(partial->outputs, &source->module);
        const char *name = partial->base ? cb_path_below(partial->base->work, output) : NULL;
        g_variant_builder_add(&kept, "(^ayu)", name ? name : output, source->place);
    }
    g_autofree char *folder = g_path_get_dirname(partial->kept_in);
    cb_folder_make(folder, NULL);
    cb_bytes_save_variant(partial->kept_in, g_variant_builder_end(&kept), NULL);
}

gboolean cb_partial_restore(CbBuilder *builder, const CbCase *c, GError **error)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->setup);
    if (!partial->kept_in || partial->outputs)
        return TRUE;
    g_autoptr(GVariant) kept = cb_bytes_load_variant(partial->kept_in, KEPT_TYPE, NULL);
    if (kept)
        find_outputs(partial);
    for (gsize i = 0; kept && i < g_variant_n_children(kept); i++) {
        const char *name;
        guint place;
        g_variant_get_child(kept, i, "(^&ayu)", &name, &place);
        g_autofree char *output = cb_path_resolve(partial->base ? partial->base->work : "/", name);
        g_autoptr(GArray) modules = modules_of(output);
        if (place < modules->len &&
            !add_launched(builder, c, partial, g_array_index(modules, guint64, place), NULL, error))
            return FALSE;
    }
    return TRUE;
}

/* Starts as many of the expected sets as leave no compile waiting for a core. The caller holds
 * `setup`. */
static void start_expected(CbBuilder *builder, const CbCase *c, CbPartial *partial)
{
    g_mutex_lock(&partial->lock);
    g_autoptr(GArray) sets = partial->expected;
    g_autoptr(CbOptions) built = partial->options ? cb_options_copy(partial->options) : NULL;
    partial->expected = cb_array_new(sizeof(Expected), clear_expected);
    g_mutex_unlock(&partial->lock);

    guint n_free = built ? cb_slots_size(builder->slots) : 0;
    CB_FOR_EACH_STRUCT (const Expected, set, sets) {
        g_autoptr(CbOptions) changes = list_changes(built, set->options, c->dir);
        /* The cache has a base's own code, and the user's own build is plain. */
        gboolean is_at_hand = changes->len == 0 && (partial->base ? !set->plain : set->plain);
        if (is_at_hand || partial->launched->len > n_free)
            continue;
        n_free -= partial->launched->len;
        CB_FOR_EACH (const CbLaunchedSource, source, partial->launched)
            cb_device_code_start(builder, c, source, changes, set->plain);
    }
}

/* A run that has passed needs no option in the code that it went on to. */
gboolean cb_partial_end_run(CbBuilder *builder, const CbCase *c, CbBuild *build, gboolean failed,
                            GError **error)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->setup);
    if (!failed && partial->launched->len > 0 && build->n_launched_known > 0)
        return TRUE;
    g_autoptr(CbWords) links = cb_folder_list(build->partial, "*.launched", error);
    if (!links)
        return FALSE;
    if (links->len > 0 && !partial->outputs)
        find_outputs(partial);
    CB_FOR_EACH (const char, link, links) {
        g_autofree char *origin = g_file_read_link(link, NULL);
        if (!add_launched(builder, c, partial, g_ascii_strtoull(basename(link), NULL, 16), origin,
                          error))
            return FALSE;
    }
    save_launched(partial);
    if (partial->launched->len == 0 && !c->database)
        cb_builder_widen(builder, c);
    if (failed || c->compare.enabled) /* Its first runs are those of the good end. */
        start_expected(builder, c, partial);
    build->must_repeat |= partial->launched->len > build->n_launched_known ||
                          (!partial->options && build->n_launched_known < G_MAXUINT);
    return TRUE;
}

GPtrArray *cb_partial_calls(CbBuilder *builder, const CbCase *c)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    GPtrArray *calls = g_ptr_array_new();
    CB_FOR_EACH (const CbLaunchedSource, source, partial->launched)
        g_ptr_array_add(calls, (void *)source->call);
    return calls;
}

gboolean cb_builder_replaces_module(CbBuilder *builder, const CbCase *c, guint64 module)
{
    CbPartial *partial = cb_partial_of(builder, c);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&partial->lock);
    return is_launched(partial, module);
}
