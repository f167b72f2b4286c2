/* The order of the experiments.
 *
 * A new one is a CbExperiment called cb_experiment_NAME in device/, host/ or locate/, as in
 * device/ptx_edits.c, and X(NAME) in a list here. It tests device code with cb_subject_test() or a
 * CbEditSearch, and host code with cb_sides_test_flags(). It fills in its record, or returns
 * cb_explain_not_done(); the rule needs no change. A new cause goes in verdict/causes.h and .c. */
#include "cudabisect/explain/explain.h"

#include "cudabisect/base/error.h"
#include "cudabisect/repro/repro.h"
#include "experiment.h"
#include "images.h"

/* The experiments, in their order. Each may use what the earlier ones found. NAME stands for the
 * CbExperiment cb_experiment_NAME. */
/* clang-format off */
#define WHERE(X)          \
    X(failed_stage)       \
    X(control)            \
    X(kernels)            \
    X(variables)          \
    X(early_odr)          \
    X(files)              \
    X(replaced_kernels)   \
    X(crossing)           \
    X(sole_stage)         \
    X(cicc_or_ptxas)      \
    X(ptxas_or_jit)       \
    X(other_kernels)      \
    X(source_lines)
#define COMMON_CAUSES(X)  \
    X(usual_causes)       \
    X(build_failure)      \
    X(listing)            \
    X(launch)             \
    X(assertion)          \
    X(polls)              \
    X(stream_order)       \
    X(odr)                \
    X(host_sanitizers)    \
    X(stack)              \
    X(aliasing)           \
    X(host_zeroes)        \
    X(macros)             \
    X(early_delays)       \
    X(sanitizers)         \
    X(wait_for_warp)      \
    X(warnings)           \
    X(clang_warnings)     \
    X(poison)             \
    X(zeroes)             \
    X(asm_operands)       \
    X(numerics)           \
    X(device_ubsan)
#define RARE_CAUSES(X)    \
    X(no_restrict)        \
    X(volatile_asm)       \
    X(read_only_loads)    \
    X(delays)             \
    X(volatile_accesses)  \
    X(marks)              \
    X(opaque)             \
    X(unspecified)        \
    X(second_compiler)    \
    X(pass)

#define DECLARE(name) extern const CbExperiment cb_experiment_##name;
#define LIST(name) &cb_experiment_##name,
WHERE(DECLARE)
COMMON_CAUSES(DECLARE)
RARE_CAUSES(DECLARE)
static const CbExperiment *const where[] = { WHERE(LIST) NULL };
static const CbExperiment *const common_causes[] = { COMMON_CAUSES(LIST) NULL };
static const CbExperiment *const rare_causes[] = { RARE_CAUSES(LIST) NULL };
/* clang-format on */

/* The later in the toolchain an option acts, the less it changes, and so the more it tells. One
 * that goes to a single tool counts as later than one that also reaches others: -Xcicc than -G. But
 * the environment tells least, since it leads to no line of code. */
static guint lateness_of_option(const CbOption *option)
{
    if (option->stage == CB_STAGE_RUNTIME)
        return 0;
    return 1 + 2 * option->stage + g_str_has_prefix(option->name, "-X");
}

/* A finding acts from the first stage that any of its options reaches. */
static guint lateness(const CbFinding *finding)
{
    guint earliest = G_MAXUINT;
    for (char **text = finding->flags; *text; text++)
        earliest = MIN(earliest, lateness_of_option(cb_option_from_text(*text)));
    for (char **text = finding->without; *text; text++)
        earliest = MIN(earliest, lateness_of_option(cb_option_from_text(*text)));
    return earliest;
}

static gboolean is_better(const CbFinding *finding, const CbFinding *best)
{
    if (finding->confirmed != best->confirmed)
        return finding->confirmed;
    return lateness(finding) > lateness(best);
}

/* The index of the finding to narrow, or -1. Where the baseline fails, the failure to explain is
 * its own, not one that a trigger turns it into. */
static int choose_finding(const CbBisect *bisect, const CbOutcome *baseline)
{
    const GPtrArray *findings = bisect->conclusion->findings;
    CbFlipKind kind = cb_outcome_failed(baseline) ? CB_CURE : CB_TRIGGER;
    int best = -1;
    for (guint i = 0; i < findings->len; i++) {
        const CbFinding *finding = findings->pdata[i];
        if (finding->kind == kind && (best < 0 || is_better(finding, findings->pdata[best])))
            best = (int)i;
    }
    return best;
}

static gboolean applies(const CbExplainState *state, const CbExperiment *experiment)
{
    const CbSides *sides = state->sides;
    CbConditions needed = experiment->conditions;
    if (((needed & CB_IF_BUILDS) && cb_sides_fail_to_build(sides)) ||
        ((needed & CB_IF_FLIPS) && !sides->options[CB_PASSING]) ||
        ((needed & CB_IF_GPU_CODE) && !cb_sides_have_gpu_code(sides)) ||
        ((needed & CB_IF_KERNELS) && state->location->kernels->len == 0) ||
        (experiment->stages && !cb_location_is_at(state->location, experiment->stages)) ||
        ((experiment->check || (needed & CB_IF_UNPROVEN)) &&
         cb_evidence_strength(state->evidence) == CB_PROOF))
        return FALSE;
    return !experiment->applies || experiment->applies(state);
}

static gboolean run_experiment(CbExplainState *state, const CbExperiment *experiment,
                               GError **error)
{
    if (!applies(state, experiment))
        return TRUE;
    CbRecord *record =
        experiment->check ? cb_evidence_add(state->evidence, experiment->name) : NULL;
    if ((experiment->conditions & CB_NEEDS_UNITS) && !state->location->units[CB_FAILING])
        return cb_explain_not_done(state, experiment->name, "%s", state->location->why_no_units);
    if ((experiment->conditions & CB_NEEDS_GPU) && !cb_sides_run_on_gpu(state->sides))
        return cb_explain_not_done(state, experiment->name, "the case runs with no GPU");
    return record ? experiment->check(state, record, error) : experiment->run(state, error);
}

/* Work that is started early may turn out not to be needed. So it is done only where it is cheap
 * and the cache keeps it: not for a project, until its builds compile only the guilty files. */
static gboolean may_start_early(const CbExplainState *state)
{
    const CbExecutorSettings *settings = state->sides->bisect->execution;
    return (cb_case_traits(state->sides->c)->has_loose_sources ||
            (state->location->images && cb_location_is_partial(state->location))) &&
           settings->cache_dir && settings->jobs > 1;
}

static void start_experiments(CbExplainState *state, const CbExperiment *const *list)
{
    for (; *list && may_start_early(state); list++)
        if ((*list)->start && applies(state, *list))
            (*list)->start(state);
}

static void start_causes(CbExplainState *state)
{
    start_experiments(state, common_causes);
    start_experiments(state, rare_causes);
}

static void start_later_compiles(CbExplainState *state)
{
    for (const CbExperiment *const *next = rare_causes; *next; next++)
        if ((*next)->start_later && may_start_early(state) && applies(state, *next) &&
            cb_subject_has_spare_cores(state->subject))
            (*next)->start_later(state);
}

static void shorten(char **sentences, guint length)
{
    for (char **rest = sentences + length; *rest; rest++)
        g_clear_pointer(rest, g_free);
}

/* An experiment that is cut short leaves no evidence, since its later runs might have undone it. */
static gboolean run_whole_experiment(CbExplainState *state, const CbExperiment *experiment,
                                     GError **error)
{
    CbExplanation *explanation = state->explanation;
    guint n_records = state->evidence->len, n_attachments = explanation->attachments->len;
    guint n_said = g_strv_length(explanation->evidence);
    guint n_not_done = g_strv_length(explanation->not_done);
    if (run_experiment(state, experiment, error) &&
        cb_executor_check(cb_runner_executor(state->sides->bisect->runner), error))
        return TRUE;
    g_ptr_array_set_size(state->evidence, (int)n_records);
    g_ptr_array_set_size(explanation->attachments, (int)n_attachments);
    shorten(explanation->evidence, n_said);
    shorten(explanation->not_done, n_not_done);
    return FALSE;
}

static gboolean run_experiments(CbExplainState *state, const CbExperiment *const *list,
                                GError **error)
{
    for (; *list; list++) {
        state->current = *list;
        if (!run_whole_experiment(state, *list, error))
            return FALSE;
    }
    state->current = NULL;
    return TRUE;
}

static gboolean run_all_experiments(CbExplainState *state, GError **error)
{
    start_experiments(state, where);
    if (!run_experiments(state, where, error))
        return FALSE;
    start_causes(state);
    if (!run_experiments(state, common_causes, error))
        return FALSE;
    start_later_compiles(state);
    return run_experiments(state, rare_causes, error);
}

/* Borrows `finding`, as cb_sides_new() does, and `earlier`, which may be NULL. */
static CbExplainState *new_state(CbBisect *bisect, CbFinding *finding, gboolean flips,
                                 const CbExplainState *earlier, GError **error)
{
    CbSides *sides = cb_sides_new(bisect, finding, flips, error);
    if (!sides)
        return NULL;
    CbLocation *location = cb_location_new(sides);
    return CB_NEW(CbExplainState, sides, location,
                  cb_subject_new(location, earlier ? earlier->subject : NULL), cb_evidence_new(),
                  cb_explanation_new(), .texts = cb_table_new(g_free));
}

static void free_state(CbExplainState *state)
{
    g_clear_pointer(&state->clang_runs, g_hash_table_unref);
    cb_subject_free(state->subject);
    cb_location_free(state->location);
    cb_sides_free((CbSides *)state->sides);
    g_ptr_array_unref(state->evidence);
    cb_explanation_free(state->explanation);
    g_hash_table_unref(state->texts);
    g_free(state);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbExplainState, free_state)

/* ---- Replays for the search. The runner remembers the trials that find the launch, so
 * cb_explain() does not repeat them. */

/* The state with which the search for flags replays a launch. Unlike the others, it owns its
 * finding. */
typedef CbExplainState SearchState;

static void free_search_state(void *data)
{
    CbExplainState *state = data;
    CbFinding *finding = state->sides->finding;
    free_state(state);
    cb_finding_free(finding);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SearchState, free_search_state)

static gboolean find_launch(CbBisect *bisect, const CbFinding *flip, GError **error)
{
    static const CbExperiment *const steps[] = { &cb_experiment_control, &cb_experiment_kernels,
                                                 NULL };
    g_autoptr(CbFinding) finding = cb_finding_new(flip->kind, flip->failure);
    finding->passing = flip->passing;
    finding->failing = flip->failing;
    finding->by_replays = TRUE;
    CbExplainState *state = bisect->replay_data = new_state(bisect, finding, TRUE, NULL, error);
    if (!state)
        return FALSE;
    finding = NULL;
    start_experiments(state, where);
    if (!run_experiments(state, steps, error))
        return FALSE;
    if (!state->location->images)
        return TRUE;
    if (cb_narrow_search(state)) {
        start_experiments(state, where);
        start_causes(state);
    }
    if (!cb_subject_choose_way(state->subject, state->explanation, error))
        return FALSE;
    CB_FOR_EACH (CbOptions, options, bisect->expected)
        if (cb_subject_replays(state->subject) && cb_subject_has_spare_cores(state->subject))
            cb_subject_expect(state->subject, &(CbVariant){ CB_BASE_FAILING, .options = options });
    return TRUE;
}

static gboolean replay(CbBisect *bisect, const CbFinding *flip, const CbOptions *options,
                       CbReproduced *seen, GError **error)
{
    *seen = CB_INCONCLUSIVE;
    if (!bisect->replay_data && !find_launch(bisect, flip, error))
        return FALSE;
    const CbExplainState *state = bisect->replay_data;
    if (flip->failure != state->sides->finding->failure)
        return TRUE;
    g_autoptr(GError) own_error = NULL;
    if (cb_subject_replay_options(state->subject, options, seen, &own_error)) {
        if (*seen != CB_INCONCLUSIVE)
            cb_builder_narrow(bisect->builder, bisect->c, options, NULL);
        return TRUE;
    }
    if (own_error->domain == CB_REPLAYS_MISLEAD)
        return cb_bisect_distrust_replays(bisect, error);
    return cb_fail_with(error, g_steal_pointer(&own_error));
}

void cb_explain_prepare(CbBisect *bisect, const CbOptions *bad)
{
    const CbCase *c = bisect->c;
    bisect->explains = TRUE;
    if (!c->gpu || !cb_runner_gpu(bisect->runner) || cb_case_traits(c)->hides_compiles)
        return;
    g_autoptr(CbOptions) given = cb_space_options(bisect->space, NULL);
    g_autoptr(CbOptions) failing = cb_space_layer(bisect->space, given, bad);
    if (!bisect->only_builds && c->measured.metrics->len == 0)
        cb_builder_allow_partial(bisect->builder, c, given, failing);
    if (c->repeat > 1)
        return;
    bisect->replay = replay;
    bisect->free_replay_data = free_search_state;
}

/* ---- The answer */

/* `folder`, or where there are several cases, a folder in it for this one. */
static char *folder_of_case(const CbBisect *bisect, const char *folder)
{
    if (cb_space_matrix(bisect->space)->cases->len == 1)
        return g_strdup(folder);
    g_autofree char *name = g_uri_escape_string(cb_runner_case(bisect->runner)->name, " ", TRUE);
    return g_strconcat(folder, *name == '.' ? "/_" : "/", name, NULL);
}

/* The later sentences speak of two sides, so this comes first. */
static void say_sides(CbExplainState *state)
{
    const CbFinding *finding = state->sides->finding;
    g_autofree char *added = g_strjoinv(" ", finding->flags);
    g_autofree char *removed = g_strjoinv(" ", finding->without);
    CbSide changed = finding->kind == CB_CURE ? CB_PASSING : CB_FAILING;
    cb_explain_say(state,
                   "Two builds are compared: the \"%s side\" is the one %s%s%s%s%s, and the \"%s "
                   "side\" is the other.",
                   cb_side_name(changed), *added ? "with " : "", added,
                   *added && *removed ? " and " : "", *removed ? "without " : "", removed,
                   cb_side_name(!changed));
}

static gboolean find_ptxas_case(const CbExplainState *state, CbPtxasCase *found, GError **error)
{
    found->kernels = state->location->kernels;
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_autoptr(GPtrArray) files =
            cb_modules_read(state->location, state->location->units[side], error);
        if (!files)
            return FALSE;
        const CbModule *file = files->len == 1 ? files->pdata[0] : NULL;
        found->units[side] = file ? file->unit : NULL;
        found->ptx[side] = file ? file->name : NULL;
    }
    return TRUE;
}

/* The unit's source that the file `name` comes from, or NULL. */
static const char *find_source(const CbUnit *unit, const char *name)
{
    const CbNvccStage *maker = cb_unit_maker_of(unit, name);
    if (maker && maker->inputs->len > 0)
        return find_source(unit, maker->inputs->pdata[0]);
    for (char **source = unit->sources; maker && *source; source++)
        if (g_strv_contains(cb_words_of(maker->argv), *source))
            return *source;
    return NULL;
}

static const CbLaunchCase *find_launch_case(const CbExplainState *state, CbLaunchCase *found)
{
    const CbLocation *location = state->location;
    if (!cb_subject_replays_steadily(state->subject)) {
        cb_explanation_not_done(state->explanation, "Bundle",
                                "it has no launch, since none was replayed that shows the failure");
        return NULL;
    }
    const CbImage *image = location->images->pdata[0];
    const CbUnit *unit = cb_units_find(location->units[CB_FAILING], image->unit);
    /* The recorded result is that of the pair which was compared last. */
    gboolean is_unfused = location->launch->launch.is_unfused;
    *found = (CbLaunchCase){ location->recording, .source = find_source(unit, image->ptx_name) };
    found->modules[CB_PASSING] = image->bytes[is_unfused ? CB_HOOK_UNFUSED_OTHER : CB_HOOK_OTHER];
    found->modules[CB_FAILING] = image->bytes[is_unfused ? CB_HOOK_UNFUSED_OWN : CB_HOOK_OWN];
    return found;
}

static gboolean write_reproducers(const CbExplainState *state, const CbExplainSettings *settings,
                                  GError **error)
{
    const CbBisect *bisect = state->sides->bisect;
    if (settings->reduce ||
        settings->bundle_dir) /* A snapshot repeats the calls of whole builds. */
        cb_builder_widen(bisect->builder, bisect->c);
    CbRepro repro = { state->sides, state->explanation, .texts = state->texts };
    CbLaunchCase launch;
    repro.launch = settings->bundles_launch ? find_launch_case(state, &launch) : NULL;
    g_autofree char *all_reduced =
        g_build_filename(cb_journal_folder(bisect->execution->journal), "reduced", NULL);
    g_autofree char *reduced = folder_of_case(bisect, all_reduced);
    if (settings->reduce && !cb_repro_reduce(&repro, reduced, settings->reduce_timeout_s, error))
        return FALSE;
    if (!settings->bundle_dir)
        return TRUE;
    CbPtxasCase ptxas;
    if (state->location->stage == CB_STAGE_PTXAS && state->location->kernels->len > 0) {
        if (!find_ptxas_case(state, &ptxas, error))
            return FALSE;
        repro.ptxas = &ptxas;
    }
    g_autofree char *bundle = folder_of_case(bisect, settings->bundle_dir);
    return cb_repro_bundle(&repro, bundle, reduced, error);
}

static gboolean explain_failure(CbExplainState *state, const CbExplainSettings *settings,
                                GError **error)
{
    /* The findings must outlast an interrupt during the experiments. */
    if (!cb_unfinished_store(state->sides->bisect, error))
        return FALSE;

    if (state->sides->options[CB_PASSING] && !cb_sides_fail_to_build(state->sides))
        say_sides(state);
    if (!run_all_experiments(state, error))
        return FALSE;
    cb_runner_stop_replays(state->sides->bisect->runner);
    CbClass class = cb_explain_answer(state);
    return cb_explain_versions(state, settings->toolkits, class, error) &&
           write_reproducers(state, settings, error);
}

/* Where the budget is spent. What is left is a doubt, so no answer acquits the program. It comes
 * last, and so is told in place of any earlier doubt that those experiments might have settled. */
static void answer_so_far(CbExplainState *state)
{
    const CbExperiment *const *lists[] = { where, common_causes, rare_causes };
    g_autoptr(CbWords) left = cb_words_new();
    gboolean is_left = FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const CbExperiment *const *next = lists[i]; *next; next++) {
            is_left |= *next == state->current;
            if (is_left)
                cb_words_add_once(left, (*next)->name);
        }
    }
    g_autofree char *names = g_strjoinv(", ", (char **)cb_words_view(left));
    cb_record_doubt(cb_evidence_add(state->evidence, "Budget"),
                    "The budget was spent before all experiments were made.",
                    "Repeat the command with --resume.");
    cb_explain_not_done(state, "Beyond the budget, as far as they apply", "%s", names);
    cb_explain_answer(state);
}

/* `index` is that of `finding`, or -1. With `why_no_replays`, a clause, nothing is replayed. */
static gboolean explain_finding(CbBisect *bisect, CbFinding *finding, int index,
                                const char *why_no_replays, const CbExplainSettings *settings,
                                GError **error)
{
    g_autoptr(SearchState) of_search = g_steal_pointer(&bisect->replay_data);
    g_autoptr(CbExplainState) state = new_state(bisect, finding, index >= 0, of_search, error);
    if (!state)
        return FALSE;
    state->location->why_no_recording = why_no_replays;
    state->explanation->finding = index;
    gboolean is_done = explain_failure(state, settings, error);
    gboolean is_spent = !is_done && cb_executor_is_spent(cb_runner_executor(bisect->runner));
    if (is_spent && state->current)
        answer_so_far(state);
    if (is_done || (is_spent && state->explanation->class))
        bisect->conclusion->explanation = g_steal_pointer(&state->explanation);
    return is_done;
}

/* Stands for the baseline's failure where no option flips it. */
static CbFinding *finding_without_flip(const CbBisect *bisect, const CbOutcome *baseline)
{
    CbFinding *finding = cb_finding_new(CB_CURE, baseline->failure);
    finding->passing = finding->failing = baseline->id;
    finding->ran = !cb_runner_case(bisect->runner)->gpu || cb_runner_gpu(bisect->runner);
    return finding;
}

gboolean cb_explain(CbBisect *bisect, const CbExplainSettings *settings, GError **error)
{
    if (!bisect->baseline || bisect->conclusion->unjudged)
        return TRUE;
    CbTrial baseline = { .options = bisect->baseline };
    if (!cb_runner_try(bisect->runner, &baseline, 1, error))
        return FALSE;
    int index = choose_finding(bisect, baseline.outcome);
    if (index < 0 && !cb_outcome_failed(baseline.outcome)) {
        if (settings->bundle_dir || settings->reduce)
            cb_conclusion_note(bisect->conclusion, "There is no failure to bundle or reduce.");
        return TRUE;
    }

    const CbFinding *chosen = index < 0 ? NULL : bisect->conclusion->findings->pdata[index];
    if (cb_failure_is(chosen ? chosen->failure : baseline.outcome->failure, CB_FAILURE_LIMIT)) {
        cb_conclusion_note(bisect->conclusion, "A broken limit is not a wrong result, so there is "
                                               "no bug to classify, bundle or reduce.");
        return TRUE;
    }
    g_autoptr(CbFinding) stand_in =
        index < 0 ? finding_without_flip(bisect, baseline.outcome) : NULL;
    CbFinding *finding = stand_in ? stand_in : bisect->conclusion->findings->pdata[index];
    g_autoptr(GError) misled = NULL;
    if (explain_finding(bisect, finding, index, NULL, settings, &misled))
        return TRUE;
    if (misled->domain == CB_REPLAYS_MISLEAD)
        return cb_bisect_distrust_replays(bisect, error) &&
               explain_finding(bisect, finding, index, cb_intern(misled->message), settings, error);
    return cb_fail_with(error, g_steal_pointer(&misled));
}
