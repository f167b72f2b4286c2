/* Finds or corrects the stage by what flags reach which tool, which needs no intermediate files. */
#include "../experiment.h"
#include "../intermediates.h"
#include "cudabisect/ptx/ptx.h"

#include <string.h>

static gboolean take_sole_stage(CbExplainState *state, G_GNUC_UNUSED GError **error)
{
    CbStage stage = state->location->stage = cb_sides_sole_stage(state->sides);
    /* It is only to nvcc that -O2 or -g means host code alone. */
    if (stage == CB_STAGE_HOST &&
        cb_builder_saw_no_compile(state->sides->bisect->builder, state->sides->c)) {
        state->location->stage = CB_NO_STAGE;
        cb_explanation_advise(state->explanation,
                              "The script never called nvcc, so what the flags do is not known. If "
                              "clang is the CUDA compiler: " CB_CLANG_NOT_SEARCHED ".");
    } else if (stage != CB_NO_STAGE)
        cb_explain_say(state, "The flags that differ affect only one stage: %s.",
                       cb_stage_name(stage));
    return TRUE;
}

const CbExperiment cb_experiment_sole_stage = {
    .name = "Stage",
    .conditions = CB_IF_RUN_FLIPS,
    .stages = CB_AT(CB_NO_STAGE),
    .run = take_sole_stage,
};

/* Tests the failing side with more `flags`: on the guilty launch, if that can be replayed. */
static gboolean test_flags(CbExplainState *state, const char *flags, CbReproduced *seen,
                           GError **error)
{
    const CbSides *sides = state->sides;
    g_autoptr(CbOptions) added = cb_sides_add_flags(sides, NULL, flags);
    if (!cb_subject_replays(state->subject) ||
        !(cb_location_is_partial(state->location) ||
          cb_builder_takes(sides->bisect->builder, sides->c, added)))
        return cb_sides_test_flags(sides, CB_FAILING, flags, seen, error);
    g_auto(CbVariant) variant = { CB_BASE_FAILING, .options = cb_sides_add_flags(
                                                       sides, sides->options[CB_FAILING], flags) };
    CbResult result = { .seen = CB_INCONCLUSIVE };
    gboolean tested = cb_subject_test(state->subject, &variant, 1, CB_PROBE, &result, error);
    *seen = result.seen;
    return tested;
}

/* Whatever cicc is told changes what ptxas is given, so it can hide a bug that is ptxas's own. */
static gboolean tell_cicc_from_ptxas(CbExplainState *state, GError **error)
{
    CbReproduced seen;
    if (!test_flags(state, "-Xptxas -O0", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        cb_explain_say(state, "The failing side's PTX passes with -Xptxas -O0, so the failure "
                              "needs ptxas to optimise it.");
        state->location->stage = CB_STAGE_PTXAS;
    }
    if (seen != CB_REPRODUCED)
        return TRUE;
    cb_explain_say(state, "It fails with -Xptxas -O0 too.");
    if (state->location->stage != CB_NO_STAGE)
        return TRUE;

    if (!test_flags(state, "-Xcicc -O0", &seen, error))
        return FALSE;
    if (seen == CB_NOT_REPRODUCED) {
        cb_explain_say(state, "It passes with -Xcicc -O0.");
        state->location->stage = CB_STAGE_CICC;
    }
    return TRUE;
}

const CbExperiment cb_experiment_cicc_or_ptxas = {
    .name = "Stage",
    .conditions = CB_IF_RUN_FLIPS | CB_IF_GPU_CODE,
    .stages = CB_AT(CB_NO_STAGE) | CB_AT(CB_STAGE_CICC),
    .run = tell_cicc_from_ptxas,
};

/* The targets ("90a") of the PTX that the GPU gets from `units`. */
static CbWords *list_targets(const GPtrArray *units, guint sm, GError **error)
{
    g_autoptr(CbWords) targets = cb_words_new();
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_intermediates_ptx_files(unit, sm, error);
        if (!names)
            return NULL;
        CB_FOR_EACH (const char, name, names) {
            g_autoptr(GBytes) ptx = cb_unit_read(unit, name, error);
            if (!ptx)
                return NULL;
            g_autofree char *target = cb_ptx_target_name(g_bytes_get_data(ptx, NULL));
            cb_words_add_once(targets, target);
        }
    }
    return g_steal_pointer(&targets);
}

static gboolean may_force_jit(const CbOptions *options)
{
    g_autofree const char **own = cb_options_env(options);
    g_auto(GStrv) env = cb_words_apply_env(g_get_environ(), own);
    return cb_words_find(cb_words_of(env), CB_WORDS("CUDA_FORCE_*JIT=*")) != NULL;
}

/* Gives the failing side's PTX to whichever of ptxas and the driver did not assemble it. */
static gboolean tell_ptxas_from_jit(CbExplainState *state, GError **error)
{
    const CbOptions *failing = state->sides->options[CB_FAILING];
    const GPtrArray *units = state->location->units[CB_FAILING];
    guint sm = cb_sides_sm(state->sides);
    gboolean jit = state->sides->failure->jit ||
                   (!units && cb_options_need_jit(failing, sm,
                                                  state->sides->toolkits[CB_FAILING]->default_sm));
    if (!units && state->location->stage == CB_STAGE_JIT) {
        state->location->stage = jit ? CB_STAGE_JIT : CB_STAGE_PTXAS;
        return TRUE;
    }
    if (!units)
        return cb_explain_not_done(state, "The driver's JIT", "%s", state->location->why_no_units);

    g_autoptr(CbWords) targets = list_targets(units, sm, error);
    if (!targets)
        return FALSE;
    if (targets->len != 1) {
        state->location->stage = jit ? CB_STAGE_JIT : CB_STAGE_PTXAS;
        return cb_explain_not_done(state, "The driver's JIT", "the PTX is not all for one target");
    }
    /* PTX for a target with a suffix is assembled only for one that has it too. */
    const char *target = targets->pdata[0];
    g_autofree char *flags =
        jit ? g_strdup_printf("-gencode arch=compute_%s,code=sm_%u%s%s", target, sm,
                              target + strspn(target, G_CSET_DIGITS),
                              may_force_jit(failing) ? " CUDA_FORCE_PTX_JIT=0 CUDA_FORCE_JIT=0"
                                                     : "")
            : g_strdup_printf("-arch=compute_%s", target);
    CbReproduced seen;
    if (!test_flags(state, flags, &seen, error))
        return FALSE;
    state->location->stage = jit && seen != CB_REPRODUCED ? CB_STAGE_JIT : CB_STAGE_PTXAS;
    /* A built program has no call of nvcc that could be given those flags. */
    g_autoptr(CbOptions) added = cb_sides_add_flags(state->sides, NULL, flags);
    if (seen == CB_INCONCLUSIVE)
        return !cb_builder_takes(state->sides->bisect->builder, state->sides->c, added) ||
               cb_explain_not_done(state, "The driver's JIT", "the case cannot be judged with %s",
                                   flags);
    cb_explain_say(state, "Assembled by %s, the same PTX %s.",
                   jit ? "ptxas instead of the driver's JIT" : "the driver's JIT instead of ptxas",
                   seen == CB_REPRODUCED ? "fails too" : "passes");
    return TRUE;
}

const CbExperiment cb_experiment_ptxas_or_jit = {
    .name = "The driver's JIT",
    .conditions = CB_IF_RUN_FLIPS | CB_IF_GPU_CODE,
    .stages = CB_AT_ASSEMBLY,
    .run = tell_ptxas_from_jit,
};
