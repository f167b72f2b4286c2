/* Finds the fewest kernels that must come from the failing side. */
#include "../experiment.h"
#include "../intermediates.h"
#include "cudabisect/ptx/ptx.h"
#include "swap.h"

#include <string.h>

enum { MAX_NAMED = 8 };

static void set_kernels(CbExplainState *state, const GPtrArray *groups)
{
    GPtrArray *kernels = state->location->kernels;
    g_ptr_array_set_size(kernels, 0);
    CB_FOR_EACH (const CbPtxGroup, group, groups)
        for (guint j = 0; j < group->kernels->len; j++)
            g_ptr_array_add(kernels, g_strdup(group->kernels->pdata[j]));
}

/* Parameters are given only where they tell a kernel from another of the program. */
static char *name_kernel(const GPtrArray *symbols, const char *kernel, GError **error)
{
    g_autofree char *name = cb_demangle(kernel, FALSE, error);
    if (!name)
        return NULL;
    g_autofree char *stem = g_strndup(name, strcspn(name, "<"));
    const char *last = strrchr(stem, ':') ? strrchr(stem, ':') + 1 : stem;
    for (guint i = 0; !strchr(name, '<') && i < symbols->len; i++) {
        const CbPtxSymbol *symbol = symbols->pdata[i];
        if (symbol->kind != CB_PTX_KERNEL || g_str_equal(symbol->name, kernel) ||
            !strstr(symbol->name, last))
            continue;
        g_autofree char *other = cb_demangle(symbol->name, FALSE, error);
        if (!other)
            return NULL;
        if (g_str_equal(other, name))
            return cb_demangle(kernel, TRUE, error);
    }
    return g_steal_pointer(&name);
}

static char **name_kernels(const GPtrArray *symbols, const GPtrArray *kernels, GError **error)
{
    g_auto(GStrv) names = g_new0(char *, kernels->len + 1);
    for (guint i = 0; i < kernels->len; i++)
        if (!(names[i] = name_kernel(symbols, kernels->pdata[i], error)))
            return NULL;
    return g_steal_pointer(&names);
}

static gboolean blame(CbExplainState *state, const GPtrArray *symbols, const char *how,
                      GError **error)
{
    char **names = state->explanation->kernels =
        name_kernels(symbols, state->location->kernels, error);
    if (!names)
        return FALSE;
    g_autofree char *list = g_strjoinv(", ", names);
    if (how)
        cb_explain_say(
            state, "Swapping kernels between the two sides (%s) shows that the failure is in %s.",
            how, list);
    else
        cb_explain_say(state, "%s is the only kernel of the %s.", list,
                       cb_case_traits(state->sides->c)->has_front_ends ? "code that fails"
                                                                       : "program");
    return TRUE;
}

static gboolean suspect(CbExplainState *state, const GPtrArray *symbols, const char *why_not,
                        GError **error)
{
    g_autofree char *list = g_strdup_printf("%u kernels", state->location->kernels->len);
    if (state->location->kernels->len <= MAX_NAMED) {
        g_auto(GStrv) names = name_kernels(symbols, state->location->kernels, error);
        if (!names)
            return FALSE;
        g_free(list);
        list = g_strjoinv(", ", names);
    }
    return cb_explain_not_done(
        state, "Kernel",
        "it is among %s, which share variables or launch each other, so they "
        "cannot be swapped one by one; %s",
        list, why_not);
}

/* Takes the kernels of `suspects` one by one. */
static gboolean swap_singly(CbExplainState *state, GPtrArray *const symbols[CB_N_SIDES],
                            const GPtrArray *suspects, char **why_not, GError **error)
{
    g_autoptr(GPtrArray) singles = cb_ptx_groups_new();
    CB_FOR_EACH (const CbPtxGroup, group, suspects)
        for (guint j = 0; j < group->kernels->len; j++)
            g_ptr_array_add(cb_ptx_groups_add(singles)->kernels, group->kernels->pdata[j]);
    g_autoptr(GPtrArray) guilty = g_ptr_array_new();
    CbSwap by_link = { state, symbols, singles, guilty, NULL };
    if (!cb_swap_by_link(&by_link, error))
        return FALSE;
    *why_not = by_link.why_not;
    if (*why_not)
        return TRUE;
    set_kernels(state, guilty);
    return blame(state, symbols[CB_FAILING], "by linking them into one module", error);
}

/* A front end loads its modules itself, so only their content can be swapped. */
static gboolean swap_in_units(CbExplainState *state, GPtrArray *const symbols[CB_N_SIDES],
                              const GPtrArray *groups, GError **error)
{
    g_autofree char *why_not = NULL;
    return swap_singly(state, symbols, groups, &why_not, error) &&
           (!why_not || cb_explain_not_done(state, "Kernel", "%s", why_not));
}

static gboolean swap(CbExplainState *state, GPtrArray *const symbols[CB_N_SIDES],
                     const GPtrArray *groups, GError **error)
{
    g_autoptr(GPtrArray) guilty = g_ptr_array_new();
    CbSwap by_module = { state, symbols, groups, guilty, NULL };
    if (!cb_swap_by_module(&by_module, error))
        return FALSE;
    g_autofree char *why_not_modules = by_module.why_not;
    set_kernels(state, guilty);
    if (!why_not_modules && state->location->kernels->len == guilty->len)
        return blame(state, symbols[CB_FAILING], "by loading both modules", error);

    g_autofree char *why_not_link = NULL;
    if (!swap_singly(state, symbols, why_not_modules ? groups : guilty, &why_not_link, error))
        return FALSE;
    if (!why_not_link)
        return TRUE;
    if (!why_not_modules)
        return suspect(state, symbols[CB_FAILING], why_not_link, error);
    if (g_str_equal(why_not_modules, why_not_link))
        return cb_explain_not_done(state, "Kernel", "%s", why_not_link);
    return cb_explain_not_done(state, "Kernel", "%s, and %s", why_not_modules, why_not_link);
}

static gboolean narrow(CbExplainState *state, GPtrArray *const symbols[CB_N_SIDES], GError **error)
{
    /* Kernels are tied if they are on either side, where one may have inlined the tie away. */
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        for (guint i = 0; i < symbols[side]->len; i++)
            g_ptr_array_add(all, symbols[side]->pdata[i]);
    g_autoptr(GPtrArray) groups = cb_ptx_group(all);

    gboolean in_device_code = cb_location_is_at(state->location, CB_AT_DEVICE_CODE);
    if (groups->len == 0)
        return !in_device_code || cb_explain_not_done(state, "Kernel", "there is none in the PTX");
    if (in_device_code && groups->len == 1 && ((CbPtxGroup *)groups->pdata[0])->kernels->len == 1) {
        set_kernels(state, groups);
        return blame(state, symbols[CB_FAILING], NULL, error);
    }
    if (cb_case_traits(state->sides->c)->has_front_ends)
        return swap_in_units(state, symbols, groups, error);
    gboolean same;
    if (!cb_intermediates_same(state->location, ".fatbin.c", &same, error))
        return FALSE;
    if (same)
        return !in_device_code ||
               cb_explain_not_done(state, "Kernel", "both sides hold the same device code");
    return swap(state, symbols, groups, error);
}

static gboolean run(CbExplainState *state, GError **error)
{
    guint sm = cb_sides_sm(state->sides);
    g_autoptr(GPtrArray) passing =
        cb_intermediates_symbols(state->location->units[CB_PASSING], sm, error);
    g_autoptr(GPtrArray) failing =
        passing ? cb_intermediates_symbols(state->location->units[CB_FAILING], sm, error) : NULL;
    return failing && narrow(state, (GPtrArray *[]){ passing, failing }, error);
}

const CbExperiment cb_experiment_kernels = {
    .name = "Kernel",
    .conditions = CB_IF_RUN_FLIPS | CB_NEEDS_UNITS,
    .stages = CB_AT(CB_NO_STAGE) | CB_AT(CB_STAGE_PREPROCESSOR) | CB_AT_DEVICE_CODE,
    .run = run,
};
