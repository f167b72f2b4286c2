#include "subject.h"

#include "cudabisect/base/digest.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/nvcc/diagnosis.h"
#include "intermediates.h"

struct CbSubject {
    const CbLocation *location;
    const CbSides *sides;
    GHashTable *compiled; /* Compiled, by key_of() */
};

typedef struct {
    const CbUnit *unit;
    const char *name;
    char *text;
} File;

/* A variant, compiled as far as its cubins. */
typedef struct {
    GPtrArray *units;    /* NULL if its base has none */
    GPtrArray *modules;  /* NULL until they are asked for */
    const char *why_not; /* interned: the diagnostic, if it does not compile */
} Compiled;

/* A variant as a build of the whole program. */
typedef struct {
    CbOptions *options;  /* NULL if there is nothing to run */
    CbBuildPlan *plan;   /* or NULL */
    const char *why_not; /* with no options */
} Program;

static void clear_file(void *file)
{
    g_free(((File *)file)->text);
}

void cb_variant_replace(CbVariant *variant, const CbUnit *unit, const char *name, char *text)
{
    if (!variant->files) {
        variant->files = g_array_new(FALSE, FALSE, sizeof(File));
        g_array_set_clear_func(variant->files, clear_file);
    }
    g_array_append_vals(variant->files, &(File){ unit, name, text }, 1);
}

void cb_variant_clear(CbVariant *variant)
{
    g_clear_pointer(&variant->options, g_ptr_array_unref);
    g_clear_pointer(&variant->files, g_array_unref);
}

static void free_compiled(void *data)
{
    Compiled *compiled = data;
    g_clear_pointer(&compiled->modules, g_ptr_array_unref);
    g_clear_pointer(&compiled->units, g_ptr_array_unref);
    g_free(compiled);
}

static void free_program(void *data)
{
    Program *program = data;
    g_clear_pointer(&program->options, g_ptr_array_unref);
    g_clear_pointer(&program->plan, cb_plan_free);
    g_free(program);
}

CbSubject *cb_subject_new(const CbLocation *location)
{
    CbSubject *subject = g_new(CbSubject, 1);
    *subject = (CbSubject){ location, location->sides,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_compiled) };
    return subject;
}

void cb_subject_free(CbSubject *subject)
{
    g_hash_table_unref(subject->compiled);
    g_free(subject);
}

/* ---- From a variant to its cubins */

static CbOptions *options_of_base(const CbSubject *subject, CbBase base)
{
    return base == CB_BASE_TRACED ? subject->location->traced_options
                                  : subject->sides->options[base];
}

static CbOptions *options_of(const CbSubject *subject, const CbVariant *variant, gboolean limited)
{
    CbOptions *options =
        variant->options ? variant->options : options_of_base(subject, variant->base);
    if (!limited || !variant->limits_passes)
        return g_ptr_array_ref(options);
    g_autofree char *limit =
        g_strdup_printf("-Xcicc --Xopt,-opt-bisect-limit=%d", variant->n_passes);
    return cb_sides_add_flags(subject->sides, options, limit);
}

static char *key_of(const CbSubject *subject, const CbVariant *variant)
{
    g_autoptr(CbOptions) options = options_of(subject, variant, TRUE);
    g_autofree char *of_options = cb_options_key(options);
    GChecksum *sum = cb_digest_start(of_options);
    cb_digest_add_number(sum, variant->base);
    CB_FOR_EACH_STRUCT (const File, file, variant->files)
        cb_digest_add_all(sum, CB_WORDS(file->unit->id, file->name, file->text));
    return g_strdup(cb_digest_finish(sum).hex);
}

static gboolean replace_files(const CbSubject *subject, const CbVariant *variant, CbBuildPlan *plan,
                              GError **error)
{
    CB_FOR_EACH_STRUCT (const File, file, variant->files) {
        g_autofree char *path = cb_sides_write(subject->sides, file->name, file->text, error);
        if (!path)
            return FALSE;
        cb_plan_replace(plan, file->unit->id, file->name, path);
    }
    return TRUE;
}

/* Whether the file `name` is one of the variant's, or is made from one. */
static gboolean is_changed(const CbVariant *variant, const CbUnit *unit, const char *name)
{
    CB_FOR_EACH_STRUCT (const File, file, variant->files)
        if (file->unit == unit && g_str_equal(file->name, name))
            return TRUE;
    CB_FOR_EACH (const char, input, cb_unit_maker_of(unit, name)->inputs)
        if (is_changed(variant, unit, input))
            return TRUE;
    return FALSE;
}

/* The options that turn a compile with `base` into one with `options`. */
static CbOptions *list_changes(const CbOptions *base, const CbOptions *options)
{
    CbOptions *changes = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, base)
        if (option->kind == CB_OPTION_FLAG && !cb_options_contain(options, option))
            g_ptr_array_add(changes, (void *)cb_option_of_removal(option));
    CB_FOR_EACH (const CbOption, option, options)
        if (!cb_options_contain(base, option))
            g_ptr_array_add(changes, (void *)option);
    return changes;
}

/* Leaves the variant's version of `unit` in the `keep_dir` of `plan`, or else sets `why_not`. */
static gboolean make_cubins(const CbSubject *subject, const CbVariant *variant, const CbUnit *unit,
                            CbBuildPlan *plan, const char **why_not, GError **error)
{
    g_autoptr(GPtrArray) names = variant->files ? cb_unit_files(unit, "", FALSE) : NULL;
    CB_FOR_EACH (const char, name, names) {
        g_autofree char *path = cb_unit_path(unit, name);
        if (!is_changed(variant, unit, name))
            cb_plan_replace(plan, unit->id, name, path);
    }
    g_autoptr(CbOptions) options = options_of(subject, variant, TRUE);
    g_autoptr(CbOptions) changes =
        variant->files ? NULL : list_changes(options_of_base(subject, variant->base), options);
    g_autoptr(CbProcessResult) result =
        cb_unit_make_cubins(unit, cb_builder_compiler(subject->sides->bisect->builder), changes,
                            plan, subject->sides->c->build_timeout_s, error);
    if (result && !cb_process_succeeded(result)) {
        g_auto(CbDiagnosis) diagnosis = { 0 };
        cb_diagnosis_read(&diagnosis, result);
        *why_not = cb_intern(diagnosis.line);
    }
    return result != NULL;
}

static GPtrArray *make_units(CbSubject *subject, const CbVariant *variant, const char **why_not,
                             GError **error)
{
    const CbSides *sides = subject->sides;
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    /* Only the program can give other options to a compiler that is a library in it. */
    if (!variant->files && cb_case_traits(sides->c)->builds_as_it_runs) {
        g_autoptr(CbOptions) options = options_of(subject, variant, TRUE);
        return cb_intermediates_build(sides, options, plan, error);
    }
    const GPtrArray *modules =
        cb_subject_modules(subject, &(CbVariant){ .base = variant->base }, error);
    if (!modules || !(plan->keep_dir = cb_folder_make_unique(sides->folder, "units", error)) ||
        !replace_files(subject, variant, plan, error))
        return NULL;
    const CbUnit *done = NULL;
    CB_FOR_EACH (const CbModule, module, modules) {
        if (module->unit != done &&
            !make_cubins(subject, variant, module->unit, plan, why_not, error))
            return NULL;
        done = module->unit;
    }
    return *why_not ? g_ptr_array_new() : cb_units_read(plan->keep_dir, error);
}

static Compiled *compile(CbSubject *subject, const CbVariant *variant, GError **error)
{
    g_autofree char *key = key_of(subject, variant);
    Compiled *compiled = g_hash_table_lookup(subject->compiled, key);
    if (compiled)
        return compiled;
    GPtrArray *units = subject->location->units[variant->base];
    const char *why_not = NULL;
    if (!units)
        units = g_ptr_array_new();
    else if (!variant->options && !variant->limits_passes && !variant->files)
        g_ptr_array_ref(units);
    else if (!(units = make_units(subject, variant, &why_not, error)))
        return NULL;
    compiled = g_new(Compiled, 1);
    *compiled = (Compiled){ units, NULL, why_not };
    g_hash_table_insert(subject->compiled, g_steal_pointer(&key), compiled);
    return compiled;
}

const GPtrArray *cb_subject_modules(CbSubject *subject, const CbVariant *variant, GError **error)
{
    Compiled *compiled = compile(subject, variant, error);
    if (compiled && !compiled->modules)
        compiled->modules = cb_modules_read(subject->location, compiled->units, error);
    return compiled ? compiled->modules : NULL;
}

/* ---- From a variant to the whole program */

/* Whether the code that the GPU gets for `module` is the same in the unit `other`. */
static gboolean has_same_code(const CbSubject *subject, const CbModule *module, const CbUnit *other)
{
    g_autoptr(GPtrArray) names = cb_unit_files(other, ".cubin", FALSE);
    if (names->len == 0 || subject->sides->failure->jit) {
        g_ptr_array_set_size(names, 0);
        g_ptr_array_add(names, (char *)module->name);
    }
    CB_FOR_EACH (const char, name, names) {
        g_autoptr(GBytes) before = cb_unit_read(module->unit, name, NULL);
        g_autoptr(GBytes) after = cb_unit_read(other, name, NULL);
        if (!before || !after || !g_bytes_equal(before, after))
            return FALSE;
    }
    return TRUE;
}

/* The base's own host code is kept. It still fits an edited source, though the edit be to a
 * kernel's parameters. With the base's code, the program is the side itself, whose runs are known.
 */
static gboolean link_modules(CbSubject *subject, const CbVariant *variant, Program *program,
                             GError **error)
{
    const GPtrArray *modules =
        cb_subject_modules(subject, &(CbVariant){ .base = variant->base }, error);
    const Compiled *compiled = modules ? compile(subject, variant, error) : NULL;
    if (!compiled || (program->why_not = compiled->why_not))
        return compiled != NULL;
    g_autoptr(CbBuildPlan) plan = cb_intermediates_reuse(subject->location->units[variant->base]);
    gboolean same = TRUE;
    CB_FOR_EACH (const CbModule, module, modules) {
        const CbUnit *unit = cb_units_find(compiled->units, module->unit->id);
        g_autofree char *path = cb_unit_path(unit, module->name);
        cb_plan_replace(plan, unit->id, module->name, path);
        same = same && has_same_code(subject, module, unit);
    }
    program->plan = same ? NULL : g_steal_pointer(&plan);
    program->options = g_ptr_array_ref(
        options_of_base(subject, same ? MIN(variant->base, CB_BASE_FAILING) : variant->base));
    return TRUE;
}

/* Only the guilty files are limited, where there are others. */
static void limit_passes(const CbSubject *subject, const CbVariant *variant, Program *program)
{
    const CbSides *sides = subject->sides;
    g_auto(GStrv) all = cb_builder_files(sides->bisect->builder, sides->c);
    gboolean mixed = sides->finding->files && g_strv_length(all) > 1;
    g_autoptr(CbOptions) limited = options_of(subject, variant, TRUE);
    program->options = options_of(subject, variant, !mixed);
    program->plan =
        mixed ? cb_plan_new_mix(cb_words_of(sides->finding->files), limited) : cb_plan_new();
}

static gboolean make_program(CbSubject *subject, const CbVariant *variant, Program *program,
                             GError **error)
{
    if (variant->files && !variant->edits_host_code)
        return link_modules(subject, variant, program, error);
    if (variant->limits_passes)
        limit_passes(subject, variant, program);
    else if (variant->options && cb_space_excludes(subject->sides->bisect->space, variant->options))
        program->why_not = "the matrix excludes those options";
    else
        program->options = options_of(subject, variant, FALSE);
    if (variant->files)
        program->plan = cb_plan_new();
    return replace_files(subject, variant, program->plan, error);
}

static gboolean test_altered(CbSubject *subject, const CbVariant *variants, guint n,
                             const CbAlteration *alteration, CbRigour rigour, CbResult *results,
                             GError **error)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(free_program);
    g_autofree CbTrial *trials = g_new(CbTrial, n);
    g_autofree CbReproduced *seen = g_new(CbReproduced, n);
    guint n_trials = 0;
    for (guint i = 0; i < n; i++) {
        Program *program = g_new0(Program, 1);
        g_ptr_array_add(programs, program);
        if (!make_program(subject, &variants[i], program, error))
            return FALSE;
        results[i] = (CbResult){ CB_INCONCLUSIVE, .reason = program->why_not };
        if (program->options)
            trials[n_trials++] =
                (CbTrial){ program->options, program->plan, .alteration = alteration };
    }
    if (!cb_sides_try(subject->sides, trials, n_trials, rigour, seen, error))
        return FALSE;
    for (guint i = 0, next = 0; i < n; i++) {
        if (results[i].reason)
            continue;
        const CbTrial *trial = &trials[next];
        results[i] = (CbResult){ seen[next++], trial->outcome->failure,
                                 cb_outcome_reason(trial->outcome), trial->output };
    }
    return TRUE;
}

gboolean cb_subject_test(CbSubject *subject, const CbVariant *variants, guint n, CbRigour rigour,
                         CbResult *results, GError **error)
{
    return test_altered(subject, variants, n, NULL, rigour, results, error);
}

void cb_subject_expect(CbSubject *subject, const CbVariant *variant)
{
    if (!cb_space_excludes(subject->sides->bisect->space, variant->options))
        cb_runner_build_early(subject->sides->bisect->runner, variant->options, FALSE);
}

gboolean cb_subject_watch(CbSubject *subject, const CbVariant *variant, CbAlteration tool,
                          CbRigour rigour, CbResult *result, GError **error)
{
    /* A plain run fills the front ends' caches, so that their compilers need not run under a tool.
     */
    if (tool.wrapper && cb_case_traits(subject->sides->c)->has_front_ends &&
        !test_altered(subject, variant, 1, &(CbAlteration){ 0 }, CB_ONCE, result, error))
        return FALSE;
    tool.keeps_output = TRUE;
    return test_altered(subject, variant, 1, &tool, rigour, result, error);
}

typedef struct {
    CbSubject *subject;
    CbVariantFunc make;
    void *data;
    GError *error; /* the first */
} Search;

static gboolean prepare(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    Search *search = data;
    g_auto(CbVariant) variant = { 0 };
    if (search->error || !search->make(set, &variant, search->data))
        return FALSE;
    /* A search also looks up sets that it will never run, and those are not worth compiling. */
    g_autofree char *key = key_of(search->subject, &variant);
    if (trial->runs == 0 && variant.files && !variant.edits_host_code &&
        !g_hash_table_contains(search->subject->compiled, key))
        return FALSE;
    Program *program = cb_trial_data_add(kept, g_new0(Program, 1), free_program);
    gboolean made = make_program(search->subject, &variant, program, &search->error);
    trial->options = program->options;
    trial->plan = program->plan;
    return made && program->options;
}

CbCauses *cb_subject_search(CbSubject *subject, const CbFailure *failure, guint n_ids,
                            CbVariantFunc make, void *data, GError **error)
{
    Search search = { subject, make, data, NULL };
    CbSearchSettings settings = {
        .kind = CB_CURE,
        .failure = failure,
        .n_ids = n_ids,
        .first = TRUE,
        .serial = TRUE,
        .prepare = prepare,
        .data = &search,
    };
    g_autoptr(CbCauses) found = cb_bisect_search(subject->sides->bisect, &settings, error);
    if (!search.error)
        return g_steal_pointer(&found);
    g_propagate_error(found ? error : NULL, search.error);
    return NULL;
}
