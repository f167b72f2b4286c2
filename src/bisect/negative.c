/* An answer with no finding: checks that the options reached the test, and says what was not tried.
 */
#include "cudabisect/cases/script.h"
#include "internal.h"

#include <string.h>

static gboolean flags_were_varied(const CbBisect *bisect)
{
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++) {
        g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, id);
        if (cb_bisect_changes_flags(bisect, options))
            return TRUE;
    }
    return FALSE;
}

/* Of the sets that a script was judged with, how many it called nvcc for, and how many not. */
typedef struct {
    guint compiled, not_compiled;
} ScriptSets;

static ScriptSets count_script_sets(const CbBisect *bisect)
{
    ScriptSets sets = { 0 };
    for (guint id = 0; bisect->c->script && id < cb_runner_count(bisect->runner); id++) {
        g_autoptr(CbOptions) options = cb_runner_options(bisect->runner, id);
        CbNvccUse use = cb_builder_nvcc_use(bisect->builder, bisect->c, options);
        gboolean judged = cb_outcome_judged(cb_runner_outcome(bisect->runner, id));
        sets.compiled += judged && use == CB_NVCC_CALLED;
        sets.not_compiled += judged && use == CB_NVCC_NOT_CALLED;
    }
    return sets;
}

/* Why the runs of a script say nothing about the flags, or NULL. */
static char *check_script(const CbBisect *bisect, const CbScript *script, ScriptSets sets)
{
    if (script->use == CB_SCRIPT_IGNORES_FLAGS && flags_were_varied(bisect))
        return g_strdup_printf("the script does not use its arguments, and ends in '%s', so the "
                               "flags reached nothing; write \"$@\" where they belong",
                               script->last);
    if (sets.compiled && sets.not_compiled)
        return g_strdup_printf("the script called nvcc for only %u of %u sets of flags, so it may "
                               "have tested an earlier build; make it build every time, as "
                               "`make -B` does, or use --build",
                               sets.compiled, sets.compiled + sets.not_compiled);
    return NULL;
}

static void check_command(CbBisect *bisect)
{
    if (!cb_builder_compiled_more_at_first(bisect->builder, bisect->c))
        return;
    bisect->conclusion->test_at_fault = TRUE;
    bisect->conclusion->unjudged =
        g_strdup("the command compiled more in its first run than in any other, so it may have a "
                 "cache of its own; put that under $TMPDIR, or use --build if it runs make");
}

static gboolean was_tried(const CbBisect *bisect, const char *flag)
{
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++)
        if (cb_outcome_has(cb_runner_outcome(bisect->runner, id), flag))
            return TRUE;
    return FALSE;
}

static void note_unreached_units(CbBisect *bisect)
{
    g_auto(GStrv) ptx_only = cb_builder_units_of(bisect->builder, bisect->c, CB_TOOL_NVRTC);
    if (*ptx_only)
        cb_conclusion_note(bisect->conclusion,
                           "NVRTC made no machine code of %s%s. The driver or nvJitLink did that, "
                           "and ptxas options do not reach them.",
                           *ptx_only, ptx_only[1] ? " and others" : "");
    g_auto(GStrv) assembled = cb_builder_units_of(bisect->builder, bisect->c, CB_TOOL_PTXAS);
    if (*assembled && was_tried(bisect, "-fmad=false"))
        cb_conclusion_note(bisect->conclusion,
                           "For %s%s, -fmad=false reached only ptxas, and cannot undo a fusion "
                           "that is in the PTX already. With Triton, try "
                           "TRITON_DEFAULT_FP_FUSION=0.",
                           *assembled, assembled[1] ? " and others" : "");
}

/* Whether every set that was built and run has ended as the baseline has. */
static gboolean all_ran_alike(const CbBisect *bisect)
{
    const CbOutcome *baseline = bisect->baseline_outcome;
    for (guint id = 0; id < cb_runner_count(bisect->runner); id++) {
        const CbOutcome *outcome = cb_runner_outcome(bisect->runner, id);
        if (outcome->built && cb_outcome_judged(outcome) && outcome->failure != baseline->failure)
            return FALSE;
    }
    return baseline->built && cb_outcome_judged(baseline);
}

/* A test may rightly pass without the build if it calls nvcc itself, or if it looks for a file that
 * is gone, as `! grep spill build.log` does. */
static gboolean is_exempt(const CbTrial *trial)
{
    CB_FOR_EACH (const CbProcessResult, run, trial->output->runs)
        if (strstr(run->err->str, "No such file"))
            return TRUE;
    return cb_build_called_nvcc(trial->build);
}

/* Runs a project's test once with the build's products removed. A sound test may then fail just as
 * it did with them, so a failure counts against it only if it names the user's own build. */
static gboolean check_project(CbBisect *bisect, GError **error)
{
    const CbCase *c = bisect->c;
    const CbOutcome *baseline = bisect->baseline_outcome;
    if (!c->run || bisect->only_builds || g_str_equal(c->run, "true") || !all_ran_alike(bisect) ||
        (baseline->failure && !cb_case_names_own_build(c)))
        return TRUE;

    CbAlteration alteration = { .keeps_output = TRUE };
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    plan->removes_products = TRUE;
    CbTrial trial = { .options = bisect->baseline,
                      .plan = plan,
                      .alteration = &alteration,
                      .runs = 1,
                      .keeps_build = TRUE };
    if (!cb_runner_try(bisect->runner, &trial, 1, error))
        return FALSE;
    if (is_exempt(&trial) || !cb_outcome_judged(trial.outcome) ||
        trial.outcome->failure != baseline->failure || trial.outcome->detail != baseline->detail)
        return TRUE;

    bisect->conclusion->test_at_fault = TRUE;
    bisect->conclusion->unjudged =
        g_strdup_printf("the test is at fault, since it %s even when all that was built has been "
                        "removed",
                        baseline->failure ? "fails in the same way" : "passes");
    cb_conclusion_note(bisect->conclusion,
                       "'%s' starts in a private build folder. Check that it runs at least one "
                       "test, and that it names the program by a relative path, as in ./app: an "
                       "absolute path or PATH leads to a build of your own.",
                       c->run);
    return TRUE;
}

/* Whether the baseline's program, which we built in a folder of our own, failed when it ran. */
static gboolean failed_in_private_folder(const CbBisect *bisect)
{
    const CbOutcome *baseline = bisect->baseline_outcome;
    return !bisect->only_builds && cb_case_traits(bisect->c)->has_loose_sources &&
           baseline->built && baseline->verdict == CB_VERDICT_FAIL;
}

gboolean cb_negative_check(CbBisect *bisect, const char *untried, GError **error)
{
    CbConclusion *conclusion = bisect->conclusion;
    if (conclusion->findings->len > 0 || conclusion->unjudged)
        return TRUE;
    g_autoptr(CbScript) script = cb_script_of(bisect->c);
    ScriptSets sets = count_script_sets(bisect);
    gboolean has_front_ends = cb_case_traits(bisect->c)->has_front_ends;
    if (script)
        conclusion->unjudged = check_script(bisect, script, sets);
    else if (has_front_ends)
        check_command(bisect);
    if (!check_project(bisect, error))
        return FALSE;
    if (conclusion->unjudged || !untried)
        return TRUE;

    cb_conclusion_note(conclusion, "%s", untried);
    if (has_front_ends)
        note_unreached_units(bisect);
    if (sets.not_compiled)
        cb_conclusion_note(conclusion,
                           "The script was never seen to call nvcc, so the flags may have reached "
                           "no compiler. If it runs make, use `make -B`. If it compiles as it "
                           "runs, as PyTorch, Triton, CuPy and JAX do, give the command after '--' "
                           "and leave out --script.");
    if (failed_in_private_folder(bisect))
        cb_conclusion_note(conclusion,
                           "The program was built in a private folder. If it passes by hand, it "
                           "may look for files beside itself; then use --script.");
    if (script && script->several && script->use == CB_SCRIPT_GETS_FLAGS)
        cb_conclusion_note(conclusion, "Only the script's last command, '%s', was given the flags.",
                           script->last);
    return TRUE;
}
