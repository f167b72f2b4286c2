/* Finds whether the variables in which the sides differ change the code that a front end compiles.
 */
#include "../experiment.h"
#include "../intermediates.h"
#include "cudabisect/ptx/ptx.h"

/* A unit is named after its first kernel, or a hash of that, and a digest of what was compiled. */
static gboolean have_one_kernel(const char *name, const char *other)
{
    const char *digest = strrchr(name, '-');
    return digest && strncmp(name, other, (gsize)(digest + 1 - name)) == 0;
}

/* Whether the other side compiled this unit's kernel too, but never from the same input by the same
 * tool. A side that fails may stop before it compiles the rest, and those units do not count. */
static gboolean is_changed(const CbUnit *unit, const GPtrArray *others)
{
    gboolean has_kernel = FALSE;
    CB_FOR_EACH (const CbUnit, other, others) {
        if (g_str_equal(unit->id, other->id) && g_str_equal(unit->nvcc, other->nvcc))
            return FALSE;
        has_kernel |=
            *unit->sources && *other->sources && have_one_kernel(*unit->sources, *other->sources);
    }
    return has_kernel;
}

/* Whether some earlier run compiled one of the `changed` kernels in yet another way. */
static gboolean is_unsteady(const CbLocation *location, const CbWords *changed)
{
    g_auto(GStrv) names = cb_builder_files(location->sides->bisect->builder, location->sides->c);
    g_autoptr(CbWords) known = cb_words_new();
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        CB_FOR_EACH (const CbUnit, unit, location->units[side])
            cb_words_add_all(known, cb_words_of(unit->sources));
    for (char **name = names; *name; name++)
        CB_FOR_EACH (const char, own, changed)
            if (have_one_kernel(own, *name) && !cb_words_have(known, *name))
                return TRUE;
    return FALSE;
}

/* Whether `others` define one of `symbols` too, but never in the same way. */
static gboolean has_other_code(const GPtrArray *symbols, const GPtrArray *others)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    CB_FOR_EACH (const CbPtxSymbol, other, others) {
        g_hash_table_add(known, other->name);
        g_hash_table_add(known, other->text);
    }
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
        if (g_hash_table_contains(known, symbol->name) &&
            !g_hash_table_contains(known, symbol->text))
            return TRUE;
    return FALSE;
}

static gboolean run(CbExplainState *state, GError **error)
{
    CbLocation *location = state->location;
    g_autoptr(CbWords) changed = cb_words_new();
    for (CbSide side = CB_N_SIDES; side-- > 0;)
        CB_FOR_EACH (const CbUnit, unit, location->units[side])
            if (is_changed(unit, location->units[!side]) && *unit->sources)
                cb_words_add_once(changed, *unit->sources);
    if (changed->len == 0 || is_unsteady(location, changed))
        return TRUE;
    if (!location->images) {
        g_strfreev(state->sides->finding->files);
        state->sides->finding->files = cb_words_copy(changed);
        location->why_no_images = "the two sides do not compile the same input";
    }

    guint sm = cb_sides_sm(state->sides);
    g_autoptr(GPtrArray) passing = cb_intermediates_symbols(location->units[CB_PASSING], sm, error);
    g_autoptr(GPtrArray) failing =
        passing ? cb_intermediates_symbols(location->units[CB_FAILING], sm, error) : NULL;
    if (!failing)
        return FALSE;
    gboolean has_other_ptx = has_other_code(failing, passing);
    location->stage = has_other_ptx ? CB_STAGE_CICC : CB_STAGE_PTXAS;
    cb_explain_say(state, "The variables that differ change %s.",
                   has_other_ptx ? "the PTX that the program compiles"
                                 : "how the program has its PTX assembled");
    return TRUE;
}

static gboolean applies(const CbExplainState *state)
{
    return cb_sides_differ_in_variables(state->sides) && state->location->units[CB_FAILING];
}

const CbExperiment cb_experiment_variables = {
    .name = "Stage",
    .conditions = CB_IF_RUN_FLIPS,
    .applies = applies,
    .run = run,
};
