#include "intermediates.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"
#include "experiments.h"
#include "front_end_units.h"

#include <string.h>

GPtrArray *cb_intermediates_build(CbExplainState *state, const CbOptions *options,
                                  CbBuildPlan *plan, GError **error)
{
    plan->keep_dir = cb_folder_make_unique(state->sides->folder, "units", error);
    gboolean must_run = cb_case_traits(state->sides->c)->builds_as_it_runs;
    CbTrial trial = { .options = options, .plan = plan, .runs = 1, .build_only = !must_run };
    if (!plan->keep_dir || !cb_runner_try(state->sides->bisect->runner, &trial, 1, error))
        return NULL;
    GPtrArray *units = cb_units_read(plan->keep_dir, error);
    cb_front_end_units_drop_innocent(state, units);
    return units;
}

GPtrArray *cb_intermediates_ptx_files(const CbUnit *unit, guint sm, guint *target, GError **error)
{
    g_autoptr(GPtrArray) names = cb_unit_files(unit, ".ptx", FALSE);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    guint best = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(GBytes) ptx = cb_unit_read(unit, names->pdata[i], error);
        if (!ptx)
            return NULL;
        guint own = cb_ptx_target(g_bytes_get_data(ptx, NULL));
        if (own < best || own > sm)
            continue;
        if (own > best)
            g_ptr_array_set_size(chosen, 0);
        best = own;
        g_ptr_array_add(chosen, names->pdata[i]);
    }
    if (target)
        *target = MAX(*target, best);
    return g_steal_pointer(&chosen);
}

GPtrArray *cb_intermediates_symbols(const GPtrArray *units, guint sm, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < units->len; i++) {
        g_autoptr(GPtrArray) names = cb_intermediates_ptx_files(units->pdata[i], sm, NULL, error);
        if (!names)
            return NULL;
        for (guint j = 0; j < names->len; j++) {
            g_autoptr(GBytes) ptx = cb_unit_read(units->pdata[i], names->pdata[j], error);
            if (!ptx)
                return NULL;
            g_string_append(all, g_bytes_get_data(ptx, NULL));
        }
    }
    return cb_ptx_read(all->str);
}

gboolean cb_intermediates_have_source(const GPtrArray *units)
{
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) sources = cb_unit_files(unit, ".ii", FALSE);
        if (sources->len > 0)
            return TRUE;
    }
    return FALSE;
}

/* A digest of the contents of all files that end in `suffix`. */
static char *digest_files(const GPtrArray *units, const char *suffix, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < units->len; i++) {
        g_autoptr(GPtrArray) names = cb_unit_files(units->pdata[i], suffix, FALSE);
        for (guint j = 0; j < names->len; j++) {
            g_autoptr(GBytes) file = cb_unit_read(units->pdata[i], names->pdata[j], error);
            if (!file)
                return NULL;
            g_checksum_update(sum, g_bytes_get_data(file, NULL),
                              (gssize)g_bytes_get_size(file) + 1);
        }
    }
    return g_strdup(g_checksum_get_string(sum));
}

gboolean cb_intermediates_same(const CbExplainState *state, const char *suffix, gboolean *same,
                               GError **error)
{
    g_autofree char *passing = digest_files(state->units[CB_PASSING], suffix, error);
    g_autofree char *failing =
        passing ? digest_files(state->units[CB_FAILING], suffix, error) : NULL;
    *same = g_strcmp0(passing, failing) == 0;
    return failing != NULL;
}

/* A build for several targets has "x.compute_80.ptx" where a build for one has "x.ptx". */
static char *without_target(const char *name)
{
    g_autoptr(GRegex) target = g_regex_new("\\.compute_\\w+(?=\\.)", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(target, name, -1, 0, "", 0, NULL);
}

char *cb_intermediates_counterpart(const GPtrArray *units, const CbUnit *unit, const char *name)
{
    const CbUnit *other = cb_units_find(units, unit->id);
    if (!other)
        return NULL;
    g_autoptr(GPtrArray) names = cb_unit_files(other, strrchr(name, '.'), TRUE);
    g_autofree char *wanted = without_target(name);
    const char *match = NULL;
    guint n_matches = 0;
    for (guint i = 0; i < names->len; i++) {
        if (g_str_equal(names->pdata[i], name))
            return cb_unit_path(other, name);
        g_autofree char *found = without_target(names->pdata[i]);
        if (g_str_equal(found, wanted)) {
            match = names->pdata[i];
            n_matches++;
        }
    }
    return n_matches == 1 ? cb_unit_path(other, match) : NULL;
}

static CbBuildPlan *reuse_all_but(const GPtrArray *units, const char *const *patterns)
{
    CbBuildPlan *plan = cb_plan_new();
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_unit_files(unit, "", FALSE);
        for (guint j = 0; j < names->len; j++) {
            g_autofree char *path = cb_unit_path(unit, names->pdata[j]);
            if (!cb_word_matches(path, patterns))
                cb_plan_replace(plan, unit->id, names->pdata[j], path);
        }
    }
    return plan;
}

CbBuildPlan *cb_intermediates_reuse(const GPtrArray *units)
{
    return reuse_all_but(units, CB_WORDS("*.ii", "*.cubin", "*.fatbin.c"));
}

CbBuildPlan *cb_intermediates_reuse_host_code(const GPtrArray *units)
{
    return reuse_all_but(units, CB_WORDS("*.ii", "*.ptx", "*.cubin", "*.fatbin.c"));
}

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

/* This is the control for all experiments on intermediate files: nothing made from them is believed
 * unless, built stage by stage, the passing side still passes and the failing side still fails. */
static gboolean keep_both_sides(CbExplainState *state, GError **error)
{
    if (cb_case_traits(state->sides->c)->hides_compiles) {
        state->why_no_units = g_strdup(
            "the case builds itself, so cudabisect does not get nvcc's intermediate files");
        return TRUE;
    }
    g_autoptr(CbBuildPlan) passing_plan = cb_plan_new();
    g_autoptr(CbBuildPlan) failing_plan = cb_plan_new();
    passing_plan->keep_dir = g_build_filename(state->sides->folder, cb_side_name(CB_PASSING), NULL);
    failing_plan->keep_dir = g_build_filename(state->sides->folder, cb_side_name(CB_FAILING), NULL);
    CbTrial trials[] = { { .options = state->sides->options[CB_PASSING], .plan = passing_plan },
                         { .options = state->sides->options[CB_FAILING], .plan = failing_plan } };
    CbReproduced results[CB_N_SIDES];
    if (!cb_explain_probe(state, trials, CB_N_SIDES, results, error) ||
        !cb_explain_test(state, &trials[CB_FAILING], 1, &results[CB_FAILING], error))
        return FALSE;
    g_autoptr(GPtrArray) passing = cb_units_read(passing_plan->keep_dir, error);
    g_autoptr(GPtrArray) failing = passing ? cb_units_read(failing_plan->keep_dir, error) : NULL;
    if (!failing)
        return FALSE;

    const char *obstacle = find_obstacle(passing, trials[CB_PASSING].outcome);
    obstacle = obstacle ? obstacle : find_obstacle(failing, trials[CB_FAILING].outcome);
    if (obstacle) {
        state->why_no_units =
            g_strdup_printf("the case cannot be built stage by stage (%s)", obstacle);
    } else if (results[CB_PASSING] != CB_NOT_REPRODUCED || results[CB_FAILING] != CB_REPRODUCED) {
        state->why_no_units =
            g_strdup("with nvcc's stages run one by one, the two sides no longer pass and fail");
    } else {
        state->units[CB_PASSING] = g_steal_pointer(&passing);
        state->units[CB_FAILING] = g_steal_pointer(&failing);
    }
    return TRUE;
}

const CbExperiment cb_experiment_intermediates = {
    .name = "Intermediate files",
    .applies = cb_evidence_run_flips,
    .run = keep_both_sides,
};
