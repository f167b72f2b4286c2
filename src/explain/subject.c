#include "subject.h"

#include "cudabisect/base/error.h"
#include "intermediates.h"
#include "recorded.h"
#include "wide_search.h"

/* With fewer, a compile that may not be needed would hold up one that is. */
enum { LEAST_JOBS_TO_SPARE = 4 };

struct CbSubject {
    const CbLocation *location;
    const CbSides *sides;
    const CbRecorded *earlier; /* or NULL */
    CbExplanation *explanation;
    GHashTable *compiled;  /* Compiled, by cb_variant_key() */
    CbRecorded *recorded;  /* NULL if there is no recording */
    gboolean is_trusted;   /* the recording can stand for the whole program */
    gboolean makes_images; /* a variant gives images in place of the guilty ones, with no link */
    gboolean replaces;     /* and the hook can put their kernels into the program */
};

typedef struct {
    CbCompilation result; /* it has no units if its base has none */
    GPtrArray *modules;   /* NULL until they are asked for */

    /* While it is being compiled; otherwise zero. The thread returns a GError or NULL. */
    GThread *thread;
    const CbLocation *location;
    CbVariant variant;
    GPtrArray *from;
} Compiled;

/* A variant as a trial of the whole program. */
typedef struct {
    CbOptions *options;  /* NULL if there is nothing to run */
    CbBuildPlan *plan;   /* or NULL */
    CbHookPlan *hook;    /* if not NULL, the failing side's build is run with this instead */
    const char *why_not; /* with no options */
    CbAlteration alteration;
} Program;

static gboolean finish_compiling(Compiled *compiled, GError **error)
{
    GError *of_thread = compiled->thread ? g_thread_join(g_steal_pointer(&compiled->thread)) : NULL;
    cb_variant_clear(&compiled->variant);
    g_clear_pointer(&compiled->from, g_ptr_array_unref);
    return !of_thread || cb_fail_with(error, of_thread);
}

static void free_compiled(void *data)
{
    Compiled *compiled = data;
    finish_compiling(compiled, NULL);
    g_clear_pointer(&compiled->modules, g_ptr_array_unref);
    cb_compilation_clear(&compiled->result);
    g_free(compiled);
}

static void free_program(void *data)
{
    Program *program = data;
    g_clear_pointer(&program->options, g_ptr_array_unref);
    g_clear_pointer(&program->plan, cb_plan_free);
    g_clear_pointer(&program->hook, cb_hook_plan_free);
    g_free(program);
}

CbSubject *cb_subject_new(const CbLocation *location, const CbSubject *earlier)
{
    return CB_NEW(CbSubject, location, location->sides, earlier ? earlier->recorded : NULL,
                  .compiled = cb_table_new(free_compiled));
}

void cb_subject_free(CbSubject *subject)
{
    g_clear_pointer(&subject->recorded, cb_recorded_free);
    g_hash_table_unref(subject->compiled);
    g_free(subject);
}

gboolean cb_subject_choose_way(CbSubject *subject, CbExplanation *explanation, GError **error)
{
    const CbLocation *location = subject->location;
    const char *why_not = location->why_no_recording;
    if (location->recording &&
        !(subject->recorded = cb_recorded_new(location, subject->earlier, &why_not, error)))
        return FALSE;
    subject->is_trusted = !why_not;
    subject->explanation = explanation;
    subject->makes_images = TRUE;
    CB_FOR_EACH (const CbImage, image, location->images)
        subject->makes_images &= image->ptx_name != NULL;
    /* A run in which the hook replaces kernels cannot also compare them. */
    subject->replaces = subject->makes_images && !location->sides->c->compare.launches;

    if (!subject->makes_images)
        cb_explanation_say(explanation,
                           "Experiments build the whole program, since its device code is linked.");
    else if (why_not)
        cb_explanation_say(explanation,
                           "Experiments replace the guilty code in runs of the whole program. No "
                           "launch is replayed, since %s.",
                           why_not);
    else if (cb_location_launch_varies(location))
        cb_explanation_say(explanation,
                           "Experiments replace the guilty code in runs of the whole program, and "
                           "a cure must also end alike in each replay of that launch.");
    else
        cb_explanation_say(
            explanation,
            "Experiments replay that launch, and each cure is confirmed on the whole program.");
    return TRUE;
}

gboolean cb_subject_has_recording(const CbSubject *subject)
{
    return subject->recorded && subject->makes_images;
}

gboolean cb_subject_replays(const CbSubject *subject)
{
    return subject->is_trusted && subject->makes_images;
}

gboolean cb_subject_replays_steadily(const CbSubject *subject)
{
    return cb_subject_replays(subject) && !cb_location_launch_varies(subject->location);
}

/* ---- From a variant to its device code */

void cb_subject_forget_code(CbSubject *subject)
{
    g_hash_table_remove_all(subject->compiled);
}

/* Lends the guilty units of `base`, each once. */
static GPtrArray *list_units(CbSubject *subject, CbBase base, GError **error)
{
    const GPtrArray *modules = cb_subject_modules(subject, &(CbVariant){ .base = base }, error);
    GPtrArray *units = modules ? g_ptr_array_new() : NULL;
    CB_FOR_EACH (const CbModule, module, modules)
        if (!g_ptr_array_find(units, module->unit, NULL))
            g_ptr_array_add(units, (void *)module->unit);
    return units;
}

static gboolean has_one_source(const GPtrArray *units)
{
    return units->len == 1 && g_strv_length(((const CbUnit *)units->pdata[0])->sources) == 1;
}

static void *compile_on_thread(void *data)
{
    Compiled *compiled = data;
    GError *error = NULL;
    cb_variants_compile(compiled->location, &compiled->result, 1, &error);
    return error;
}

/* Gives `compiled` its units, or a thread that makes them. */
static gboolean make_units(CbSubject *subject, const CbVariant *variant, Compiled *compiled,
                           GError **error)
{
    GPtrArray *all = subject->location->units[variant->base];
    g_autoptr(CbOptions) changes = all ? cb_variant_changes(subject->location, variant) : NULL;
    if (!all || (!variant->files && changes->len == 0)) {
        compiled->result.units = all ? g_ptr_array_ref(all) : g_ptr_array_new();
        return TRUE;
    }
    if (!(compiled->from = list_units(subject, variant->base, error)))
        return FALSE;

    /* Only the program can give other options to a compiler that is a library in it. */
    if (!variant->files && !cb_intermediates_have_source(compiled->from) &&
        cb_case_traits(subject->sides->c)->builds_as_it_runs) {
        g_autoptr(CbOptions) options = cb_variant_options(subject->location, variant, TRUE);
        compiled->result.units = cb_intermediates_build(subject->location, options, error);
        return compiled->result.units != NULL;
    }
    compiled->location = subject->location;
    compiled->variant = cb_variant_share(variant);
    compiled->result = (CbCompilation){ &compiled->variant, .from = compiled->from };
    /* Other options may have been compiled for a build already, with all their kernels. */
    if (cb_subject_has_recording(subject) && (variant->files || variant->limits_passes) &&
        has_one_source(compiled->from))
        compiled->result.kernels = subject->location->kernels;
    compiled->thread = g_thread_new("variant", compile_on_thread, compiled);
    return TRUE;
}

static Compiled *start_compiling(CbSubject *subject, const CbVariant *variant, GError **error)
{
    g_autofree char *key = cb_variant_key(subject->location, variant);
    Compiled *compiled = g_hash_table_lookup(subject->compiled, key);
    if (compiled)
        return compiled;
    compiled = g_new0(Compiled, 1);
    if (!make_units(subject, variant, compiled, error)) {
        free_compiled(compiled);
        return NULL;
    }
    g_hash_table_insert(subject->compiled, g_steal_pointer(&key), compiled);
    return compiled;
}

static Compiled *compile(CbSubject *subject, const CbVariant *variant, GError **error)
{
    Compiled *compiled = start_compiling(subject, variant, error);
    return compiled && finish_compiling(compiled, error) ? compiled : NULL;
}

gboolean cb_subject_compile(CbSubject *subject, const CbVariant *variants, guint n, GError **error)
{
    for (guint i = 0; i < n; i++)
        if (!start_compiling(subject, &variants[i], error))
            return FALSE;
    return TRUE;
}

const GPtrArray *cb_subject_modules(CbSubject *subject, const CbVariant *variant, GError **error)
{
    Compiled *compiled = compile(subject, variant, error);
    if (compiled && !compiled->modules)
        compiled->modules = cb_modules_read(subject->location, compiled->result.units, error);
    return compiled ? compiled->modules : NULL;
}

/* Whether all that the variant changes is in the images that it compiles to. */
static gboolean is_all_in_images(const CbSubject *subject, const CbVariant *variant)
{
    const CbOptions *base = cb_location_options(subject->location, variant->base);
    const CbOptions *options = variant->options ? variant->options : base;
    const CbOptions *lists[] = { base, options };
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        CB_FOR_EACH (const CbOption, option, lists[i])
            if (option->kind != CB_OPTION_FLAG && !(option->removes && lists[i] == options) &&
                !cb_options_contain(lists[!i], option))
                return FALSE;
    if (variant->options && cb_space_excludes(subject->sides->bisect->space, options))
        return FALSE;
    return !variant->edits_host_code && (subject->makes_images || !cb_variant_is_changed(variant));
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
    if (!compiled || (program->why_not = compiled->result.why_not))
        return compiled != NULL;
    g_autoptr(CbBuildPlan) plan = cb_intermediates_reuse(subject->location->units[variant->base]);
    gboolean same = TRUE;
    CB_FOR_EACH (const CbModule, module, modules) {
        const CbUnit *unit = cb_units_find(compiled->result.units, module->unit->id);
        g_autofree char *path = cb_unit_path(unit, module->name);
        cb_plan_replace(plan, unit->id, module->name, path);
        same = same && has_same_code(subject, module, unit);
    }
    program->plan = same ? NULL : g_steal_pointer(&plan);
    program->options = g_ptr_array_ref(cb_location_options(
        subject->location, same ? MIN(variant->base, CB_BASE_FAILING) : variant->base));
    return TRUE;
}

/* Only the guilty files are limited, where there are others. */
static void limit_passes(const CbSubject *subject, const CbVariant *variant, Program *program)
{
    const CbSides *sides = subject->sides;
    g_auto(GStrv) all = cb_builder_files(sides->bisect->builder, sides->c);
    gboolean mixed = sides->finding->files && g_strv_length(all) > 1;
    g_autoptr(CbOptions) limited = cb_variant_options(subject->location, variant, TRUE);
    program->options = cb_variant_options(subject->location, variant, !mixed);
    program->plan =
        mixed ? cb_plan_new_mix(cb_words_of(sides->finding->files), limited) : cb_plan_new();
}

static gboolean make_build(CbSubject *subject, const CbVariant *variant, Program *program,
                           GError **error)
{
    if (variant->files && !variant->edits_host_code)
        return link_modules(subject, variant, program, error);
    if (variant->limits_passes)
        limit_passes(subject, variant, program);
    else if (variant->options && cb_space_excludes(subject->sides->bisect->space, variant->options))
        program->why_not = "the matrix excludes those options";
    else
        program->options = cb_variant_options(subject->location, variant, FALSE);
    if (variant->files)
        program->plan = cb_plan_new();
    return cb_variant_add_files(subject->location, variant, program->plan, error);
}

/* Gives `program` a hook, unless the variant lacks one of the images. */
static gboolean replace_kernels(CbSubject *subject, const CbVariant *variant, Program *program,
                                GError **error)
{
    const GPtrArray *modules = cb_subject_modules(subject, variant, error);
    if (!modules)
        return FALSE;
    g_autoptr(GString) ptx = g_string_new(NULL);
    CB_FOR_EACH (const CbModule, module, modules)
        g_string_append(ptx, g_bytes_get_data(module->text, NULL));
    g_autoptr(CbHookPlan) hook = cb_hook_plan_new(NULL);
    CB_FOR_EACH (const CbImage, image, subject->location->images) {
        g_autoptr(GBytes) other =
            image->kernels->len > 0
                ? cb_image_read(image, compile(subject, variant, NULL)->result.units)
                : g_bytes_ref(image->bytes[CB_HOOK_OTHER]);
        if (!other)
            return TRUE;
        cb_image_replace(image, other, ptx->str, hook);
    }
    program->hook = g_steal_pointer(&hook);
    return TRUE;
}

/* Fills in the `options`, `plan` and `alteration` of `trial`, unless there is nothing to run. */
static gboolean make_program(CbSubject *subject, const CbVariant *variant, const CbAlteration *tool,
                             Program *program, CbTrial *trial, GError **error)
{
    if (!make_build(subject, variant, program, error))
        return FALSE;
    gboolean is_new = program->options && (program->plan || variant->options);
    if (is_new && subject->replaces && is_all_in_images(subject, variant) &&
        !replace_kernels(subject, variant, program, error))
        return FALSE;

    program->alteration = tool ? *tool : (CbAlteration){ 0 };
    program->alteration.hook = program->hook;
    program->alteration.must_replace = program->hook != NULL;
    trial->options = program->options;
    trial->plan = program->plan;
    trial->alteration = tool || program->hook ? &program->alteration : NULL;
    if (program->hook || (tool && !cb_variant_is_changed(variant))) {
        CbTrial kept = cb_location_trial(subject->location,
                                         program->hook ? CB_BASE_FAILING : variant->base, NULL);
        trial->options = kept.options;
        trial->plan = kept.plan;
    }
    return TRUE;
}

/* Turns to whole builds if the hook could not do its part in `trial`. Returns whether it could. */
static gboolean check_replaced(CbSubject *subject, const CbTrial *trial)
{
    const GPtrArray *reports = trial->output ? trial->output->reports : NULL;
    CB_FOR_EACH (const CbHookReport, report, reports) {
        const char *why_not = cb_hook_why_not_replaced(report);
        if (!why_not)
            continue;
        subject->replaces = FALSE;
        cb_explanation_say(
            subject->explanation,
            "Some experiments build the whole program, since a kernel could not be replaced: %s.",
            why_not);
        return FALSE;
    }
    return TRUE;
}

/* Leaves out the variants whose results say that they were replayed. */
static gboolean test_programs(CbSubject *subject, const CbVariant *variants, guint n,
                              const CbAlteration *tool, CbRigour rigour, CbResult *results,
                              GError **error)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(free_program);
    g_autofree CbTrial *trials = g_new0(CbTrial, n);
    g_autofree CbReproduced *seen = g_new(CbReproduced, n);
    g_autofree guint *tried = g_new(guint, n); /* the variant of each trial */
    guint n_trials = 0;
    for (guint i = 0; i < n; i++) {
        if (results[i].is_replayed)
            continue;
        Program *program = g_new0(Program, 1);
        g_ptr_array_add(programs, program);
        if (!make_program(subject, &variants[i], tool, program, &trials[n_trials], error))
            return FALSE;
        results[i] = (CbResult){ CB_INCONCLUSIVE, .reason = program->why_not };
        if (program->options)
            tried[n_trials++] = i;
    }
    if (!cb_sides_try(subject->sides, trials, n_trials, rigour, seen, error))
        return FALSE;
    for (guint i = 0; i < n_trials; i++) {
        const CbTrial *trial = &trials[i];
        if (!check_replaced(subject, trial))
            return test_programs(subject, variants, n, tool, rigour, results, error);
        CbResult *result = &results[tried[i]];
        *result =
            (CbResult){ seen[i], .failure = trial->outcome->failure,
                        .reason = cb_outcome_reason(trial->outcome), .output = trial->output };
        result->log = trial->output ? trial->output->log : NULL;
        const GString *own_log = trial->alteration && trial->alteration->hook
                                     ? compile(subject, &variants[tried[i]], NULL)->result.log
                                     : NULL;
        result->log = own_log ? own_log->str : result->log;
    }
    return TRUE;
}

/* ---- From a variant to a replay */

/* Sets `image` to the variant's, if it can be replayed. */
static gboolean find_image(CbSubject *subject, const CbVariant *variant, GBytes **image,
                           GError **error)
{
    if (!is_all_in_images(subject, variant))
        return TRUE;
    const Compiled *compiled = compile(subject, variant, error);
    *image = compiled ? cb_image_read(subject->location->images->pdata[0], compiled->result.units)
                      : NULL;
    return compiled != NULL;
}

static gboolean fail_misled(GError **error, const char *clause)
{
    g_set_error_literal(error, CB_REPLAYS_MISLEAD, 0, clause);
    return FALSE;
}

/* Sets `known` to what an ending of the variant means, or to NULL. */
static gboolean find_meaning(CbSubject *subject, const CbVariant *variant,
                             const CbReplayed *replayed, const CbResult **known, GError **error)
{
    const char *ending = replayed->ending;
    if (!cb_recorded_meaning(subject->recorded, ending) && subject->replaces &&
        !replayed->is_fatal &&
        !cb_recorded_learn_rounded(subject->recorded, variant,
                                   &compile(subject, variant, NULL)->result, replayed, error))
        return FALSE;
    *known = cb_recorded_meaning(subject->recorded, ending);
    return TRUE;
}

/* Sets `result` to what an ending of the variant means. If that is not known, or is a cure that is
 * to be confirmed, the whole program is asked. */
static gboolean judge_ending(CbSubject *subject, const CbVariant *variant, const char *ending,
                             CbRigour rigour, CbResult *result, GError **error)
{
    const CbResult *known = cb_recorded_meaning(subject->recorded, ending);
    if (known && (known->seen != CB_NOT_REPRODUCED || rigour != CB_CONFIRMED)) {
        *result = *known;
        return TRUE;
    }
    if (!test_programs(subject, variant, 1, NULL, rigour, result, error))
        return FALSE;
    if (known && !result->reason && result->seen != known->seen)
        return fail_misled(error, "code that passed in a replay did not pass in the program");
    if (!known && !result->reason)
        cb_recorded_learn(subject->recorded, ending, *result);
    return TRUE;
}

/* Rules out luck, if `result` is a pass and `rigour` asks for that. */
static gboolean repeat_pass(CbSubject *subject, GBytes *image, CbRigour rigour,
                            const CbResult *result, GError **error)
{
    if (rigour == CB_ONCE || result->seen != CB_NOT_REPRODUCED)
        return TRUE;
    const CbReplayed *replayed = cb_recorded_run(subject->recorded, image, CB_ODDS_STREAK, error);
    return replayed && (!replayed->varies ||
                        fail_misled(error, "an experiment's replays did not all end alike"));
}

/* Leaves `result` as zero if the variant cannot be replayed. */
static gboolean test_replay(CbSubject *subject, const CbVariant *variant, CbRigour rigour,
                            CbResult *result, GError **error)
{
    *result = (CbResult){ 0 };
    g_autoptr(GBytes) image = NULL;
    if (subject->is_trusted && !find_image(subject, variant, &image, error))
        return FALSE;
    const CbReplayed *replayed = image ? cb_recorded_run(subject->recorded, image, 1, error) : NULL;
    if (!replayed || !replayed->ending)
        return !image || replayed;
    /* A whole run ends the replaying process, so a pass that is known is repeated first. */
    const CbResult *known;
    if (!find_meaning(subject, variant, replayed, &known, error) ||
        (known && !repeat_pass(subject, image, rigour, known, error)) ||
        !judge_ending(subject, variant, replayed->ending, rigour, result, error) ||
        !repeat_pass(subject, image, rigour, result, error))
        return FALSE;

    const GString *log = compile(subject, variant, NULL)->result.log;
    result->log = log ? log->str : NULL;
    result->output = &replayed->output;
    result->is_replayed = TRUE;
    return TRUE;
}

/* Likewise, under a tool. */
static gboolean watch_replay(CbSubject *subject, const CbVariant *variant,
                             const CbAlteration *tools, guint n_tools, CbResult *result,
                             GError **error)
{
    *result = (CbResult){ 0 };
    g_autoptr(GBytes) image = NULL;
    if (subject->is_trusted && !tools->env && !find_image(subject, variant, &image, error))
        return FALSE;
    const CbReplayed *replayed =
        image ? cb_recorded_watch(subject->recorded, image, tools, n_tools, error) : NULL;
    if (!replayed || !replayed->ending)
        return !image || replayed;
    const CbResult *known = cb_recorded_meaning(subject->recorded, replayed->ending);
    if (known)
        *result = *known;
    else if (g_str_equal(replayed->ending, CB_ENDING_HANGS))
        *result = (CbResult){ CB_INCONCLUSIVE, .failure = cb_failure_of(CB_FAILURE_TIMEOUT) };
    else
        *result =
            (CbResult){ CB_INCONCLUSIVE, .reason = "it reports nothing, but a result that varies "
                                                   "does not show whether it saw the failure" };
    result->output = &replayed->output;
    result->is_replayed = TRUE;
    return TRUE;
}

/* ---- Questions */

gboolean cb_subject_test(CbSubject *subject, const CbVariant *variants, guint n, CbRigour rigour,
                         CbResult *results, GError **error)
{
    if (n > 1 && subject->makes_images && !cb_subject_compile(subject, variants, n, error))
        return FALSE;
    for (guint i = 0; i < n; i++)
        if (!test_replay(subject, &variants[i], rigour, &results[i], error))
            return FALSE;
    return test_programs(subject, variants, n, NULL, rigour, results, error);
}

gboolean cb_subject_replay(CbSubject *subject, const CbVariant *variant, guint count,
                           CbReplayed *replayed, GError **error)
{
    g_autoptr(GBytes) image = NULL;
    if (!find_image(subject, variant, &image, error))
        return FALSE;
    const CbReplayed *made = image ? cb_recorded_run(subject->recorded, image, count, error) : NULL;
    *replayed = made ? *made : (CbReplayed){ 0 };
    return !image || made;
}

gboolean cb_subject_recognise(CbSubject *subject, const CbVariant *variant, CbReproduced *seen,
                              GError **error)
{
    CbReplayed replayed;
    if (!cb_subject_replay(subject, variant, 1, &replayed, error))
        return FALSE;
    const CbResult *known = NULL;
    if (replayed.ending && !find_meaning(subject, variant, &replayed, &known, error))
        return FALSE;
    *seen = known ? known->seen : CB_INCONCLUSIVE;
    return TRUE;
}

gboolean cb_subject_replay_options(CbSubject *subject, const CbOptions *options, CbReproduced *seen,
                                   GError **error)
{
    CbVariant variant = { CB_BASE_FAILING, .options = (CbOptions *)options };
    g_autofree char *key = cb_options_key(options);
    for (CbBase base = 0; base <= CB_BASE_FAILING; base++) {
        g_autofree char *of_base = cb_options_key(subject->sides->options[base]);
        variant = g_str_equal(key, of_base) ? (CbVariant){ .base = base } : variant;
    }
    CbResult result;
    if (!test_replay(subject, &variant, CB_PROBE, &result, error))
        return FALSE;
    *seen = result.is_replayed ? result.seen : *seen;
    return TRUE;
}

gboolean cb_subject_has_spare_cores(const CbSubject *subject)
{
    return subject->makes_images &&
           subject->sides->bisect->execution->jobs >= LEAST_JOBS_TO_SPARE &&
           !cb_case_traits(subject->sides->c)->has_front_ends;
}

void cb_subject_expect(CbSubject *subject, const CbVariant *variant)
{
    if (variant->options && cb_space_excludes(subject->sides->bisect->space, variant->options))
        return;
    if (cb_subject_has_spare_cores(subject))
        start_compiling(subject, variant, NULL);
    else if (variant->options)
        cb_runner_build_early(subject->sides->bisect->runner, variant->options, FALSE);
}

gboolean cb_subject_watch(CbSubject *subject, const CbVariant *variant, const CbAlteration *tools,
                          guint n_tools, CbRigour rigour, CbResult *result, GError **error)
{
    if (tools->wrapper ? !watch_replay(subject, variant, tools, n_tools, result, error)
                       : !test_replay(subject, variant, rigour, result, error))
        return FALSE;
    /* A plain run fills the front ends' caches, so that their compilers need not run under a tool.
     */
    if (tools->wrapper && cb_case_traits(subject->sides->c)->has_front_ends &&
        !subject->location->plans[variant->base] &&
        !test_programs(subject, variant, 1, &(CbAlteration){ 0 }, CB_ONCE, result, error))
        return FALSE;
    CbAlteration tool = *tools;
    tool.keeps_output = TRUE;
    return test_programs(subject, variant, 1, &tool, rigour, result, error);
}

typedef struct {
    CbSubject *subject;
    const CbCureSearch *request;
    GError *error; /* the first */
} Search;

static gboolean sample(CbSample *samples, guint n_samples, void *data, GError **error)
{
    Search *search = data;
    for (CbSample *next = samples; next < samples + n_samples; next++) {
        g_auto(CbVariant) variant = { 0 };
        CbResult result = { .seen = CB_INCONCLUSIVE };
        if (search->request->make(next->set, TRUE, &variant, search->request->data) &&
            !cb_subject_test(search->subject, &variant, 1, CB_ONCE, &result, error))
            return FALSE;
        next->tally = (CbTally){ result.failure == search->request->failure,
                                 result.seen == CB_NOT_REPRODUCED };
    }
    return TRUE;
}

static CbCauses *search_for_cure(Search *search, GError **error)
{
    guint n_ids = search->request->n_ids;
    CbSearch settings = { CB_CURE,           n_ids,         .certain = TRUE, .first = TRUE,
                          .sampler = sample, .data = search };
    g_autoptr(GArray) cure = NULL;
    if (n_ids > 1 && cb_subject_has_spare_cores(search->subject) &&
        !cb_wide_search(search->subject, search->subject->sides->bisect->execution->jobs,
                        search->request, &cure, error))
        return NULL;
    if (!cure)
        return cb_search_causes(&settings, error);
    CbCauses *found = cb_causes_new();
    g_ptr_array_add(found->causes, g_steal_pointer(&cure));
    return found;
}

static CbCauses *search_by_replays(Search *search, GError **error)
{
    g_autoptr(CbCauses) found = search_for_cure(search, error);
    g_auto(CbVariant) cure = { 0 };
    if (found && found->causes->len > 0 &&
        search->request->make(found->causes->pdata[0], TRUE, &cure, search->request->data) &&
        !cb_subject_test(search->subject, &cure, 1, CB_CONFIRMED, &(CbResult){ 0 }, error))
        return NULL;
    return g_steal_pointer(&found);
}

static gboolean prepare(CbTrialData *kept, const GArray *set, CbTrial *trial, void *data)
{
    Search *search = data;
    g_auto(CbVariant) variant = { 0 };
    if (search->error || !search->request->make(set, TRUE, &variant, search->request->data))
        return FALSE;
    /* A search also looks up sets that it will never run, and those are not worth compiling. */
    g_autofree char *key = cb_variant_key(search->subject->location, &variant);
    if (trial->runs == 0 && variant.files && !variant.edits_host_code &&
        !g_hash_table_contains(search->subject->compiled, key))
        return FALSE;
    Program *program = cb_trial_data_add(kept, g_new0(Program, 1), free_program);
    return make_program(search->subject, &variant, NULL, program, trial, &search->error) &&
           program->options;
}

CbCauses *cb_subject_search(CbSubject *subject, const CbCureSearch *request, GError **error)
{
    Search search = { subject, request, NULL };
    if (cb_subject_replays(subject))
        return search_by_replays(&search, error);
    CbSearchSettings settings = {
        .kind = CB_CURE,
        .failure = request->failure,
        .n_ids = request->n_ids,
        .first = TRUE,
        .serial = TRUE,
        .takes_one_run = subject->sides->finding->by_replays,
        .prepare = prepare,
        .data = &search,
    };
    g_autoptr(CbCauses) found = cb_bisect_search(subject->sides->bisect, &settings, error);
    if (!search.error)
        return g_steal_pointer(&found);
    g_propagate_error(found ? error : NULL, search.error);
    return NULL;
}
