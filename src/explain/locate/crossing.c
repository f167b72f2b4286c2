/* Finds the stage whose output holds the failure.
 *
 * We give what one stage of the failing side made to the later tools of the passing side, and the
 * reverse: that is a crossing. The first output that carries the failure with it names the stage.
 */
#include "../experiment.h"
#include "../intermediates.h"
#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"

#define NAME "Mixing the two builds"

typedef struct Crossing Crossing;

/* One direction of a crossing: a trial, and the things that it points to. */
typedef struct {
    CbTrial trial;
    CbBuildPlan *plan; /* NULL if the two sides' files do not correspond */
    CbAlteration alteration;
    char **env;
} Direction;

struct Crossing {
    CbStage stage;
    const char *suffix;         /* of the intermediate files that the stage makes, or NULL */
    const char *output, *later; /* for sentences: what is handed over, and what finishes it */

    /* Fills in `direction` to finish the output of side `from` with the other side. */
    gboolean (*prepare)(CbExplainState *state, const Crossing *crossing, CbSide from,
                        Direction *direction, GError **error);
};

/* ptxas refuses PTX that claims a newer version than its own, even if it uses nothing new. So this
 * returns the path of a copy of the PTX at `path`, with the version of the file that it replaces.
 */
static char *copy_with_version(CbExplainState *state, const char *path, const CbUnit *unit,
                               const char *name, GError **error)
{
    g_autoptr(GBytes) replaced = cb_unit_read(unit, name, error);
    g_autofree char *ptx = NULL;
    if (!replaced || !g_file_get_contents(path, &ptx, NULL, error))
        return NULL;
    g_autofree char *edited = cb_ptx_with_version_of(ptx, g_bytes_get_data(replaced, NULL));
    return cb_sides_write(state->sides, name, edited, error);
}

static gboolean hand_over_files(CbExplainState *state, const Crossing *crossing, CbSide from,
                                Direction *direction, GError **error)
{
    g_autoptr(CbBuildPlan) plan = cb_plan_new();
    const GPtrArray *units = state->location->units[!from];
    CB_FOR_EACH (const CbUnit, unit, units) {
        g_autoptr(GPtrArray) names = cb_unit_files(unit, crossing->suffix, FALSE);
        CB_FOR_EACH (const char, name, names) {
            g_autofree char *path =
                cb_intermediates_counterpart(state->location->units[from], unit->id, name);
            if (!path)
                return TRUE;
            g_autofree char *fitted = crossing->stage == CB_STAGE_CICC
                                          ? copy_with_version(state, path, unit, name, error)
                                          : g_strdup(path);
            if (!fitted)
                return FALSE;
            cb_plan_replace(plan, unit->id, name, fitted);
        }
    }
    if (plan->replacements->len > 0)
        direction->plan = g_steal_pointer(&plan);
    return TRUE;
}

/* A project has objects that nvcc never sees, so these are compiled again, not handed over. */
static gboolean hand_over_objects(CbExplainState *state, G_GNUC_UNUSED const Crossing *crossing,
                                  CbSide from, Direction *direction, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) sources = cb_builder_files(state->sides->bisect->builder, state->sides->c);
    direction->plan = cb_plan_new_mix(cb_words_of(sources), state->sides->options[from]);
    return TRUE;
}

static gboolean hand_over_program(CbExplainState *state, G_GNUC_UNUSED const Crossing *crossing,
                                  CbSide from, Direction *direction, G_GNUC_UNUSED GError **error)
{
    /* The side's own variables go back to what the tool has; then the other side's are set. */
    g_auto(GStrv) undone = g_new0(char *, state->sides->options[from]->len + 1);
    for (guint i = 0, n = 0; i < state->sides->options[from]->len; i++) {
        const CbOption *option = cb_options_at(state->sides->options[from], i);
        if (option->kind == CB_OPTION_ENV)
            undone[n++] = g_strjoin("=", option->name, g_getenv(option->name), NULL);
    }
    g_autofree const char **other = cb_options_env(state->sides->options[!from]);
    direction->env = cb_words_concat(cb_words_of(undone), other);
    direction->alteration = (CbAlteration){ .env = cb_words_of(direction->env) };
    direction->plan = cb_plan_new();
    direction->trial.options = state->sides->options[from];
    direction->trial.alteration = &direction->alteration;
    return TRUE;
}

static const Crossing crossings[] = {
    { CB_STAGE_PREPROCESSOR, ".ii", "preprocessed source", "compilers", hand_over_files },
    { CB_STAGE_CICC, ".ptx", "PTX", "ptxas and host code", hand_over_files },
    { CB_STAGE_PTXAS, ".fatbin.c", "device code", "host code", hand_over_files },
    { CB_STAGE_HOST, NULL, "object code", "link", hand_over_objects },
    { CB_STAGE_LINK, NULL, "program", "environment", hand_over_program },
};

/* Sets `results[side]` for the program that the other side makes of that side's output. */
static gboolean cross(CbExplainState *state, const Crossing *crossing,
                      CbReproduced results[CB_N_SIDES], GError **error)
{
    Direction directions[CB_N_SIDES] = { 0 };
    CbTrial trials[CB_N_SIDES];
    CbReproduced seen[CB_N_SIDES];
    guint n_trials = 0;
    gboolean ok = TRUE;
    for (CbSide from = 0; ok && from < CB_N_SIDES; from++) {
        Direction *direction = &directions[from];
        direction->trial.options = state->sides->options[!from];
        ok = crossing->prepare(state, crossing, from, direction, error);
        direction->trial.plan = direction->plan;
        if (direction->plan)
            trials[n_trials++] = direction->trial;
    }
    ok = ok && cb_sides_test(state->sides, trials, n_trials, seen, error);
    for (CbSide from = CB_N_SIDES; from-- > 0;) {
        results[from] = ok && directions[from].plan ? seen[--n_trials] : CB_INCONCLUSIVE;
        g_clear_pointer(&directions[from].plan, cb_plan_free);
        g_strfreev(directions[from].env);
    }
    return ok;
}

/* The same for the guilty modules alone, whose source or PTX is handed over. */
static gboolean cross_modules(CbExplainState *state, const Crossing *crossing,
                              CbReproduced seen[CB_N_SIDES], GError **error)
{
    g_auto(CbVariant) to_failing = { .base = CB_BASE_FAILING },
                      to_passing = { .base = CB_BASE_PASSING };
    CbVariant *variants[] = { [CB_PASSING] = &to_failing, [CB_FAILING] = &to_passing };
    seen[CB_PASSING] = seen[CB_FAILING] = CB_INCONCLUSIVE;
    for (CbSide from = 0; from < CB_N_SIDES; from++) {
        const GPtrArray *modules =
            cb_subject_modules(state->subject, &(CbVariant){ .base = variants[from]->base }, error);
        if (!modules)
            return FALSE;
        CB_FOR_EACH (const CbModule, module, modules) {
            gboolean is_ptx = crossing->stage == CB_STAGE_CICC;
            const char *name = is_ptx ? module->name : module->source;
            g_autofree char *path = name ? cb_intermediates_counterpart(
                                               state->location->units[from], module->unit->id, name)
                                         : NULL;
            g_autofree char *text = NULL;
            if (!path || !g_file_get_contents(path, &text, NULL, error))
                return !path;
            cb_variant_replace(
                variants[from], module->unit, name,
                is_ptx ? cb_ptx_with_version_of(text, g_bytes_get_data(module->text, NULL))
                       : g_steal_pointer(&text));
        }
    }
    /* A launch that ends just as a side's does was not broken by the crossing itself. */
    if (!cb_subject_recognise(state->subject, &to_passing, &seen[CB_FAILING], error))
        return FALSE;
    if (seen[CB_FAILING] != CB_INCONCLUSIVE)
        return TRUE;
    CbResult results[CB_N_SIDES];
    if (!cb_subject_test(state->subject, (CbVariant[]){ to_failing, to_passing }, CB_N_SIDES,
                         CB_PROBE, results, error))
        return FALSE;
    for (CbSide from = 0; from < CB_N_SIDES; from++)
        seen[from] = results[from].seen;
    return TRUE;
}

/* Whether both sides are known to have the same output of that stage. */
static gboolean is_same(const CbExplainState *state, const Crossing *crossing, gboolean *same,
                        GError **error)
{
    if (crossing->suffix)
        return cb_intermediates_same(state->location, crossing->suffix, same, error);
    CbStage sole = cb_sides_sole_stage(state->sides);
    *same = sole != CB_NO_STAGE && sole > crossing->stage;
    return TRUE;
}

static void say_same(CbExplainState *state, const Crossing *same)
{
    if (same)
        cb_explain_say(state, "Both sides have the same %s.", same->output);
}

static gboolean run(CbExplainState *state, GError **error)
{
    static const char *const of_reverse[] = {
        [CB_REPRODUCED] = "; the reverse fails",
        [CB_NOT_REPRODUCED] = "; the reverse passes",
        [CB_INCONCLUSIVE] = "",
    };
    /* Of a front end's work only the PTX can be handed over, and the flags tell the rest. */
    gboolean only_ptx = cb_case_traits(state->sides->c)->has_front_ends;
    if (only_ptx && cb_sides_sole_stage(state->sides) != CB_NO_STAGE)
        return TRUE;
    /* One toolkit's compilers cannot read text that was preprocessed with another's headers. */
    guint first =
        only_ptx || state->sides->toolkits[CB_PASSING] != state->sides->toolkits[CB_FAILING];
    const Crossing *last_same = NULL;
    for (const Crossing *next = crossings + first; next < crossings + G_N_ELEMENTS(crossings);
         next++) {
        gboolean same;
        CbReproduced results[CB_N_SIDES];
        /* Replacing kernels has been the crossing of the device code. */
        if (next->stage == CB_STAGE_PTXAS && state->location->images) {
            say_same(state, last_same);
            state->location->stage = next->stage;
            return TRUE;
        }
        if (next->stage == CB_STAGE_PTXAS && only_ptx)
            return TRUE;
        if (!is_same(state, next, &same, error) ||
            (!same && !(cb_subject_replays(state->subject) ? cross_modules
                                                           : cross)(state, next, results, error)))
            return FALSE;
        if (same) {
            last_same = next;
            continue;
        }
        /* If both directions fail, it may be the crossing itself that broke them. */
        if (results[CB_FAILING] == CB_INCONCLUSIVE ||
            (results[CB_FAILING] == CB_REPRODUCED && results[CB_PASSING] == CB_REPRODUCED))
            return cb_explain_not_done(state, NAME,
                                       "one side's %s cannot be used with the other's %s",
                                       next->output, next->later);
        say_same(state, last_same);
        last_same = NULL;
        cb_explain_say(state, "The failing side's %s %s with the passing side's %s%s.",
                       next->output, results[CB_FAILING] == CB_REPRODUCED ? "fails" : "passes",
                       next->later, of_reverse[results[CB_PASSING]]);
        if (results[CB_FAILING] == CB_REPRODUCED) {
            state->location->stage = next->stage;
            return TRUE;
        }
    }
    say_same(state, last_same);
    state->location->stage = CB_STAGE_RUNTIME;
    return TRUE;
}

/* A crossing would not see a macro at work in a file that only the host compiler reads, and would
 * take the driver's JIT for the environment. */
static gboolean applies(const CbExplainState *state)
{
    CbStage sole = cb_sides_sole_stage(state->sides);
    return sole != CB_STAGE_PREPROCESSOR && sole != CB_STAGE_JIT;
}

const CbExperiment cb_experiment_crossing = {
    .name = NAME,
    .conditions = CB_IF_RUN_FLIPS | CB_IF_UNPROVEN | CB_NEEDS_UNITS,
    .applies = applies,
    .run = run,
};
