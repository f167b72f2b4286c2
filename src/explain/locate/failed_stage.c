/* For a build that fails, finds the tool that it ends at. */
#include "../experiment.h"
#include "../intermediates.h"

static const CbStage stage_of_tool[] = {
    [CB_NVCC_PREPROCESS] = CB_STAGE_PREPROCESSOR,
    [CB_NVCC_CUDAFE] = CB_STAGE_HOST,
    [CB_NVCC_CICC] = CB_STAGE_CICC,
    [CB_NVCC_PTXAS] = CB_STAGE_PTXAS,
    [CB_NVCC_FATBINARY] = CB_STAGE_PTXAS,
    [CB_NVCC_COMPILE] = CB_STAGE_HOST,
    [CB_NVCC_NVLINK] = CB_STAGE_LINK,
    [CB_NVCC_LINK] = CB_STAGE_LINK,
};

/* Where no stage was seen to fail, the diagnostic may still name its tool. */
static gboolean read_diagnostic(CbExplainState *state)
{
    static const struct {
        const char *pattern; /* for the tool that crashed, or for the diagnostic */
        CbStage stage;
    } tools[] = {
        { "^cicc$", CB_STAGE_CICC },
        { "^(host compiler|cc1\\w*)$", CB_STAGE_HOST },
        { "^ptxas\\b", CB_STAGE_PTXAS },
        { "^nvlink\\b", CB_STAGE_LINK },
    };
    const CbFailure *failure = state->sides->finding->failure;
    g_autofree char *seen =
        g_strjoin("\n", failure->name ? failure->name : "", state->sides->failure->detail, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (g_regex_match_simple(tools[i].pattern, seen, G_REGEX_RAW | G_REGEX_MULTILINE, 0) ||
            (tools[i].stage == CB_STAGE_LINK && failure->kind == CB_FAILURE_LINK)) {
            state->location->stage = tools[i].stage;
            return TRUE;
        }
    }
    return cb_explain_not_done(state, "Stage", "the diagnostic does not say which tool gave it");
}

/* The stage that failed, unless units have failed at different tools. A project's build may have
 * tried out the compiler before it came to its real failure. */
static const CbNvccStage *find_failed(const GPtrArray *units)
{
    const CbNvccStage *failed = NULL;
    CB_FOR_EACH (const CbUnit, unit, units) {
        const CbNvccStage *own = unit->failed;
        if (own && failed && own->kind != failed->kind)
            return NULL;
        failed = own ? own : failed;
    }
    return failed;
}

static gboolean run(CbExplainState *state, GError **error)
{
    if (state->sides->failure->detail)
        cb_explain_say(state, "The build fails with: %s", state->sides->failure->detail);
    if (cb_case_traits(state->sides->c)->hides_compiles)
        return read_diagnostic(state);

    g_autoptr(GPtrArray) units =
        cb_intermediates_build(state->location, state->sides->options[CB_FAILING], error);
    if (!units)
        return FALSE;
    const CbNvccStage *failed = find_failed(units);
    if (!failed)
        return read_diagnostic(state);
    g_autofree char *tool = g_path_get_basename(failed->argv[0]);
    cb_explain_say(state, "When nvcc's stages are run one by one, %s is the one that fails.", tool);
    state->location->stage = stage_of_tool[failed->kind];
    return TRUE;
}

static gboolean applies(const CbExplainState *state)
{
    return cb_sides_fail_to_build(state->sides);
}

const CbExperiment cb_experiment_failed_stage = { .name = "Stage", .applies = applies, .run = run };
