#include "compare.h"

#include "../experiment.h"

#include <string.h>

/* The budget is that many runs' time, within bounds. The time limit leaves room for it. */
enum { BUDGET_RUNS = 10, LEAST_BUDGET_S = 5, TIMEOUT_FACTOR = 3 };

static double choose_budget(const CbSides *sides)
{
    double budget_s = MAX(BUDGET_RUNS * cb_outcome_run_seconds(sides->failure), LEAST_BUDGET_S);
    return MIN(budget_s, cb_runner_time_limit(sides->bisect->runner, NULL));
}

gboolean cb_compare_launches(const CbLocation *location, const GPtrArray *images, CbLaunches which,
                             CbComparison *comparison, GError **error)
{
    const CbComparedLaunch *guilty =
        which == CB_GUILTY_LAUNCH ? &location->launch->launch : &(CbComparedLaunch){ 0 };
    g_autoptr(CbHookPlan) plan =
        cb_hook_plan_new(&(CbHookLimits){ .compares_all = which == CB_ALL_LAUNCHES,
                                          .measures_drift = TRUE,
                                          .budget_s = choose_budget(location->sides),
                                          .only_rank = guilty->rank_from_1 });
    CB_FOR_EACH (const CbImage, image, images) {
        CbHookRule rule = { image->digest,  CB_HOOK_COMPARE,   cb_words_view(image->kernels),
                            guilty->number, .ptx = image->ptx, .own_length = image->own_length };
        memcpy(rule.images, image->bytes, sizeof rule.images);
        cb_hook_plan_add(plan, &rule);
    }
    CbAlteration hooked = { .timeout_factor = TIMEOUT_FACTOR, .hook = plan };
    CbTrial trial = cb_location_trial(location, CB_BASE_FAILING, &hooked);
    if (!cb_sides_try(location->sides, &trial, 1, CB_ONCE, &comparison->seen, error))
        return FALSE;
    comparison->report = cb_output_first_report(trial.output);
    return TRUE;
}

static char *describe_difference(const CbDifference *difference, CbGuiltyLaunch *launch,
                                 GError **error)
{
    if (!difference->bytes)
        return g_strdup("");
    if (*difference->variable &&
        !(launch->variable = cb_demangle(difference->variable, FALSE, error)))
        return NULL;
    launch->bytes = (double)difference->bytes;
    launch->offset = (double)difference->offset;
    launch->argument = (guint)(difference->argument + 1);
    launch->passing = g_strdup_printf("0x%08" PRIx32, difference->passing);
    launch->failing = g_strdup_printf("0x%08" PRIx32, difference->failing);
    g_autofree char *place = cb_guilty_launch_place(launch);
    return g_strdup_printf(
        " (bytes that differ: %" PRIu64 "; at offset %" PRIu64 " of %s it writes %s, not %s)",
        difference->bytes, difference->offset, place, launch->failing, launch->passing);
}

char *cb_compare_describe(const CbComparedLaunch *compared, CbGuiltyLaunch *launch, GError **error)
{
    static const char *const verdicts[] = {
        [CB_LAUNCH_ROUNDING] =
            "gives another result, unless multiplications are fused on neither side",
        [CB_LAUNCH_BOTH_VARY] =
            "gives another result, though the passing side's differs from itself",
        [CB_LAUNCH_VARIES] = "gives results that differ from one another",
        [CB_LAUNCH_DIFFERS] = "gives another result",
        [CB_LAUNCH_REFUSED] = "is refused",
        [CB_LAUNCH_FAULTS] = "faults",
        [CB_LAUNCH_DOES_NOT_END] = "does not end",
    };
    launch->number = (guint)compared->number;
    launch->rank_from_1 = compared->rank_from_1;
    memcpy(launch->grid, compared->shape.grid, sizeof launch->grid);
    memcpy(launch->block, compared->shape.block, sizeof launch->block);
    g_autofree char *difference = describe_difference(&compared->difference, launch, error);
    return difference ? g_strconcat(verdicts[compared->verdict], difference, NULL) : NULL;
}
