/* Finds the first of NVVM's passes that brings the failure, by having cicc stop after N of them. */
#include "../experiments.h"
#include "../guilty_code.h"
#include "../intermediates.h"
#include "../lines.h"
#include "../verdict/classify.h"
#include "cudabisect/base/words.h"
#include "cudabisect/toolchain/tool_output.h"
#include "listing.h"

#define NAME "Optimiser pass"

enum { NO_LIMIT = -1, MAX_WIDTH = 7 };

typedef struct {
    CbExplainState *state;
    CbOptions *options; /* the failing side's, perhaps for fewer targets */
    char *listing;      /* what cicc printed with no limit */
    guint clean, bad;   /* limits at which it was seen to pass, and to fail */
} Bisection;

/* A build in which cicc stops after some number of passes. */
typedef struct {
    CbOptions *options;
    CbBuildPlan *plan;
} Limit;

/* Only the guilty files are limited, where there are others. */
static Limit new_limit(const Bisection *bisection, int n)
{
    const CbExplainState *state = bisection->state;
    g_autofree char *flags = g_strdup_printf("-Xcicc --Xopt,-opt-bisect-limit=%d", n);
    g_autoptr(CbOptions) limited = cb_explain_add_flags(state, bisection->options, flags);
    g_auto(GStrv) all = cb_builder_files(
        cb_executor_builder(cb_runner_executor(state->sides->bisect->runner)), state->sides->c);
    if (!state->sides->finding->files || g_strv_length(all) <= 1)
        return (Limit){ g_steal_pointer(&limited), cb_plan_new() };
    return (Limit){ g_ptr_array_ref(bisection->options),
                    cb_plan_new_mix(cb_words_of(state->sides->finding->files), limited) };
}

static void clear_limit(Limit *limit)
{
    g_ptr_array_unref(limit->options);
    cb_plan_free(limit->plan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Limit, clear_limit)

static CbTrial trial_of(const Limit *limit)
{
    return (CbTrial){ .options = limit->options, .plan = limit->plan, .runs = 1 };
}

static gboolean test_limit(const Bisection *bisection, int n, CbExplainTest test,
                           CbReproduced *seen, GError **error)
{
    g_auto(Limit) limit = new_limit(bisection, n);
    CbTrial trial = trial_of(&limit);
    return test(bisection->state, &trial, 1, seen, error);
}

static GPtrArray *build_limit(const Bisection *bisection, int n, GError **error)
{
    g_auto(Limit) limit = new_limit(bisection, n);
    return cb_intermediates_build(bisection->state, limit.options, limit.plan, error);
}

/* A script builds as it runs. */
static void take_listing(const CbBuild *build, const CbProcessResult *run, void *data)
{
    Bisection *bisection = data;
    g_free(bisection->listing);
    bisection->listing = build->log || !run ? g_strdup(build->log) : cb_process_text(run);
}

static gboolean list_passes(Bisection *bisection, CbReproduced *seen, CbPassLog *log,
                            GError **error)
{
    g_auto(Limit) limit = new_limit(bisection, NO_LIMIT);
    CbVariant variant = { .label = "passes", .observe = take_listing, .data = bisection };
    CbTrial trial = trial_of(&limit);
    trial.variant = &variant;
    if (!cb_explain_test(bisection->state, &trial, 1, seen, error))
        return FALSE;
    *log = cb_tool_output_passes(bisection->listing ? bisection->listing : "", 0);
    return TRUE;
}

/* Adds what `stage` prints to `listing`, if it is a run of cicc that lists its passes. */
static gboolean run_cicc_again(const CbUnit *unit, const CbNvccStage *stage, GString *listing,
                               GError **error)
{
    const char *const *argv = cb_words_of(stage->argv);
    if (stage->kind != CB_NVCC_CICC || !cb_words_find(argv, CB_WORDS("*-opt-bisect-limit=*")))
        return TRUE;
    g_autoptr(CbProcessResult) result = cb_unit_run_tool(unit, argv, unit->folder, error);
    if (result)
        g_string_append(listing, result->err->str);
    return result != NULL;
}

/* A build's log keeps only the two ends of a long listing. */
static gboolean list_passes_in_full(Bisection *bisection, GError **error)
{
    g_autoptr(GPtrArray) units = build_limit(bisection, NO_LIMIT, error);
    g_autoptr(GString) listing = g_string_new(NULL);
    CB_FOR_EACH (const CbUnit, unit, units)
        for (guint j = 0; unit->dryrun && j < unit->dryrun->stages->len; j++)
            if (!run_cicc_again(unit, unit->dryrun->stages->pdata[j], listing, error))
                return FALSE;
    g_free(bisection->listing);
    bisection->listing = g_utf8_make_valid(listing->str, -1);
    return units != NULL;
}

/* Each run of cicc counts for itself, so a number means one pass only if there is one run. */
static gboolean find_ends(Bisection *bisection, const char **why_not, GError **error)
{
    CbExplainState *state = bisection->state;
    CbReproduced seen;
    CbPassLog log;
    if (!list_passes(bisection, &seen, &log, error))
        return FALSE;
    if (log.n_runs > 1 && cb_runner_gpu(state->sides->bisect->runner)) {
        g_ptr_array_unref(bisection->options);
        bisection->options = cb_explain_add_flags(state, state->traced_options,
                                                  "-gencode arch=compute_native,code=sm_native");
        if (!list_passes(bisection, &seen, &log, error))
            return FALSE;
    }
    bisection->bad = log.n_passes;
    if (log.n_passes == 0)
        *why_not = "cicc lists no passes under -opt-bisect-limit";
    else if (seen != CB_REPRODUCED)
        *why_not = "the failure does not show under -opt-bisect-limit";
    else if (!test_limit(bisection, 0, cb_explain_probe, &seen, error))
        return FALSE;
    else if (seen == CB_REPRODUCED)
        *why_not = "it fails even with all of cicc's optional passes left out";
    else if (seen == CB_INCONCLUSIVE)
        *why_not = "the case cannot be judged with cicc's optional passes left out";
    return TRUE;
}

/* Tries limits spread between the ends, side by side, and moves the ends in. One run is enough to
 * show the failure. The clean end is only probed, and is for the caller to confirm. */
static gboolean close_in(Bisection *bisection, guint width, GError **error)
{
    guint gap = bisection->bad - bisection->clean;
    guint n = MIN(width, gap - 1);
    guint numbers[MAX_WIDTH];
    Limit limits[MAX_WIDTH];
    CbTrial trials[MAX_WIDTH];
    for (guint i = 0; i < n; i++) {
        numbers[i] = bisection->clean + (guint)((guint64)gap * (i + 1) / (n + 1));
        limits[i] = new_limit(bisection, (int)numbers[i]);
        trials[i] = trial_of(&limits[i]);
    }
    gboolean ok = cb_runner_try(bisection->state->sides->bisect->runner, trials, n, error);

    guint first = 0;
    while (ok && first < n &&
           cb_outcome_count(trials[first].outcome, bisection->state->evidence.failure) == 0)
        first++;
    if (first < n)
        bisection->bad = numbers[first];
    CbReproduced seen = CB_INCONCLUSIVE;
    for (guint i = first; ok && seen != CB_NOT_REPRODUCED && i-- > 0;) {
        ok = cb_explain_probe(bisection->state, &trials[i], 1, &seen, error);
        if (ok && seen != CB_INCONCLUSIVE)
            *(seen == CB_REPRODUCED ? &bisection->bad : &bisection->clean) = numbers[i];
    }
    for (guint i = 0; i < n; i++)
        clear_limit(&limits[i]);
    return ok;
}

/* Stops short if no limit between the ends can be judged. */
static gboolean bisect_limits(Bisection *bisection, GError **error)
{
    guint width = MIN(cb_executor_jobs(cb_runner_executor(bisection->state->sides->bisect->runner)),
                      MAX_WIDTH);
    for (guint gap; (gap = bisection->bad - bisection->clean) > 1;) {
        if (!close_in(bisection, width, error))
            return FALSE;
        if (bisection->bad - bisection->clean == gap) {
            if (width == MAX_WIDTH)
                break;
            width = MAX_WIDTH;
        }
    }
    return TRUE;
}

static gboolean is_reported(const CbExplainState *state, const CbUnit *unit, const GArray *places)
{
    const GPtrArray *reported = state->evidence.clues[CB_CLUE_UBSAN].lines;
    CB_FOR_EACH_STRUCT (const CbFileLine, place, places) {
        CB_FOR_EACH (const CbSourceLine, line, reported) {
            const char *path =
                line->line == place->line ? cb_lines_find_file(state, unit, place->file) : NULL;
            if (path && g_str_has_suffix(path, line->file))
                return TRUE;
        }
    }
    return FALSE;
}

/* Adds the lines of those instructions of `files` that `others` lack to the pass's clue. */
static void add_changed_lines(CbExplainState *state, const GPtrArray *files,
                              const GPtrArray *others)
{
    g_autoptr(GPtrArray) reference = cb_guilty_instructions(others);
    CB_FOR_EACH (const CbGuiltyPtx, file, files) {
        g_autoptr(GPtrArray) changed = cb_ptx_unmatched(file->instructions, reference);
        CB_FOR_EACH (const CbPtxInstruction, instruction, changed) {
            const GArray *places = instruction->lines;
            cb_lines_add_inlined(state, &state->evidence.clues[CB_CLUE_PASS], file->unit, places,
                                 NULL, FALSE);
            state->evidence.pass_changes_report |= is_reported(state, file->unit, places);
        }
    }
}

/* Compares the guilty kernels' PTX with the pass and without it. */
static gboolean show_effect(const Bisection *bisection, GError **error)
{
    CbExplainState *state = bisection->state;
    if (!state->evidence.has_kernels)
        return TRUE;
    g_autoptr(GPtrArray) before = build_limit(bisection, (int)bisection->clean, error);
    g_autoptr(GPtrArray) after = before ? build_limit(bisection, (int)bisection->bad, error) : NULL;
    g_autoptr(GPtrArray) old = after ? cb_guilty_ptx(state, before, error) : NULL;
    g_autoptr(GPtrArray) new = old ? cb_guilty_ptx(state, after, error) : NULL;
    if (!new)
        return FALSE;
    state->evidence.clues[CB_CLUE_PASS].answer = CB_YES;
    add_changed_lines(state, old, new);
    add_changed_lines(state, new, old);
    return cb_listing_compare_ptx(state, (GPtrArray *[]){ before, after },
                                  CB_WORDS("before that pass", "after it"), "pass.diff", error);
}

static gboolean name_pass(Bisection *bisection, GError **error)
{
    CbExplainState *state = bisection->state;
    g_auto(CbPassLog) log = cb_tool_output_passes(bisection->listing, bisection->bad);
    if (!log.name && !cb_case_traits(state->sides->c)->hides_compiles) {
        if (!list_passes_in_full(bisection, error))
            return FALSE;
        log = cb_tool_output_passes(bisection->listing, bisection->bad);
    }
    if (!log.name)
        return cb_explain_not_done(state, NAME, "it is number %u, but %s", bisection->bad,
                                   log.n_runs > 1 ? "cicc runs several times, and counts for each"
                                                  : "the build's log is too long to hold its name");

    g_autofree char *function = log.function ? cb_demangle(log.function, FALSE, error) : NULL;
    if (log.function && !function)
        return FALSE;
    state->explanation->pass = g_strdup(log.name);
    cb_explain_say(state,
                   "The failure starts with pass %u of cicc's optimiser, %s%s%s: it passes with "
                   "-Xcicc --Xopt,-opt-bisect-limit=%u, and fails with %u.",
                   bisection->bad, log.name, function ? ", on " : "", function ? function : "",
                   bisection->clean, bisection->bad);
    return show_effect(bisection, error);
}

static gboolean find_pass(Bisection *bisection, GError **error)
{
    const char *why_not = NULL;
    if (!find_ends(bisection, &why_not, error))
        return FALSE;
    if (why_not)
        return cb_explain_not_done(bisection->state, NAME, "%s", why_not);
    if (!bisect_limits(bisection, error))
        return FALSE;
    if (bisection->bad - bisection->clean > 1)
        return cb_explain_not_done(bisection->state, NAME,
                                   "it is one of %u to %u, between which the case cannot be judged",
                                   bisection->clean + 1, bisection->bad);
    CbReproduced seen;
    if (!test_limit(bisection, (int)bisection->clean, cb_explain_test, &seen, error))
        return FALSE;
    if (seen != CB_NOT_REPRODUCED)
        return cb_explain_not_done(bisection->state, NAME,
                                   "with only %u passes it passed once, but not in every run",
                                   bisection->clean);
    return name_pass(bisection, error);
}

static gboolean run(CbExplainState *state, GError **error)
{
    Bisection bisection = { state, g_ptr_array_ref(state->traced_options), NULL, 0, 0 };
    gboolean ok = find_pass(&bisection, error);
    g_ptr_array_unref(bisection.options);
    g_free(bisection.listing);
    return ok;
}

/* Once the program's fault is certain and its line is known, the pass is not worth its builds. */
static gboolean applies(const CbEvidence *evidence)
{
    CbClassification so_far = cb_classify(evidence);
    gboolean settled = so_far.cause && !so_far.likely && so_far.clue->lines->len > 0;
    return cb_evidence_blames(evidence, CB_STAGE_CICC) && !settled &&
           !cb_failure_is(evidence->failure, CB_FAILURE_COMPILE);
}

const CbExperiment cb_experiment_pass = {
    .name = NAME,
    .applies = applies,
    .run = run,
};
