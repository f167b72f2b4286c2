/* The control for all experiments on intermediate files. Nothing made from them is believed unless,
 * built stage by stage, the passing side still passes and the failing side still fails. */
#include "../experiment.h"

/* Why not all the sources of a side were compiled stage by stage; or NULL. */
static const char *find_obstacle(const GPtrArray *units, const CbOutcome *outcome)
{
    CB_FOR_EACH (const CbUnit, unit, units)
        if (!unit->dryrun && *unit->sources)
            return unit->why_plain;
    if (outcome->built)
        return NULL;
    return outcome->detail ? outcome->detail : cb_outcome_reason(outcome);
}

static gboolean keep_both_sides(CbExplainState *state, GError **error)
{
    const CbSides *sides = state->sides;
    CbLocation *location = state->location;
    if (cb_case_traits(sides->c)->hides_compiles) {
        location->why_no_units = g_strdup(
            "the case builds itself, so cudabisect does not get nvcc's intermediate files");
        return TRUE;
    }
    g_autoptr(CbBuildPlan) passing_plan = cb_plan_new();
    g_autoptr(CbBuildPlan) failing_plan = cb_plan_new();
    passing_plan->keep_dir = g_build_filename(sides->folder, cb_side_name(CB_PASSING), NULL);
    failing_plan->keep_dir = g_build_filename(sides->folder, cb_side_name(CB_FAILING), NULL);
    CbTrial trials[] = {
        { .options = sides->options[CB_PASSING], .plan = passing_plan },
        { .options = sides->options[CB_FAILING], .plan = failing_plan, .keeps_build = TRUE }
    };
    CbReproduced results[CB_N_SIDES];
    if (!cb_sides_try(sides, trials, CB_N_SIDES, CB_PROBE, results, error) ||
        !cb_sides_test(sides, &trials[CB_FAILING], 1, &results[CB_FAILING], error))
        return FALSE;
    g_autoptr(GPtrArray) passing = cb_units_read(passing_plan->keep_dir, error);
    g_autoptr(GPtrArray) failing = passing ? cb_units_read(failing_plan->keep_dir, error) : NULL;
    if (!failing)
        return FALSE;

    const char *obstacle = find_obstacle(passing, trials[CB_PASSING].outcome);
    obstacle = obstacle ? obstacle : find_obstacle(failing, trials[CB_FAILING].outcome);
    if (obstacle) {
        location->why_no_units =
            g_strdup_printf("the case cannot be built stage by stage (%s)", obstacle);
    } else if (results[CB_PASSING] != CB_NOT_REPRODUCED || results[CB_FAILING] != CB_REPRODUCED) {
        location->why_no_units =
            g_strdup("with nvcc's stages run one by one, the two sides no longer pass and fail");
    } else {
        location->units[CB_PASSING] = g_steal_pointer(&passing);
        location->units[CB_FAILING] = g_steal_pointer(&failing);
    }
    return TRUE;
}

const CbExperiment cb_experiment_control = {
    .name = "Intermediate files",
    .conditions = CB_IF_RUN_FLIPS,
    .run = keep_both_sides,
};
