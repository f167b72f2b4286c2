/* Finds the fewest kernels that must come from the failing side. */
#include "cross.h"
#include "ptx.h"
#include "steps.h"
#include "swap.h"

#include <string.h>

enum { MAX_NAMED = 8 };

static void add_kernels(GPtrArray *kernels, const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        const CbPtxGroup *group = groups->pdata[i];
        for (guint j = 0; j < group->kernels->len; j++)
            g_ptr_array_add(kernels, g_strdup(group->kernels->pdata[j]));
    }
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

static gboolean blame(CbInquiry *inquiry, const GPtrArray *symbols, const char *how, GError **error)
{
    char **names = inquiry->explanation->kernels = name_kernels(symbols, inquiry->kernels, error);
    if (!names)
        return FALSE;
    g_autofree char *list = g_strjoinv(", ", names);
    if (how)
        cb_inquiry_say(inquiry,
                       "With kernels swapped between the sides (%s), the failure goes with %s.",
                       how, list);
    else
        cb_inquiry_say(inquiry, "%s is the program's only kernel.", list);
    return TRUE;
}

static gboolean suspect(CbInquiry *inquiry, const GPtrArray *symbols, const char *why_not,
                        GError **error)
{
    g_autofree char *list = g_strdup_printf("%u kernels", inquiry->kernels->len);
    if (inquiry->kernels->len <= MAX_NAMED) {
        g_auto(GStrv) names = name_kernels(symbols, inquiry->kernels, error);
        if (!names)
            return FALSE;
        g_free(list);
        list = g_strjoinv(", ", names);
    }
    return cb_inquiry_skip(inquiry, "Kernel",
                           "it is among %s, which share variables or launch each other, so that "
                           "swapping them one by one is unsound; %s",
                           list, why_not);
}

/* Takes `suspects` one by one. */
static gboolean swap_singly(CbInquiry *inquiry, GPtrArray *const symbols[CB_N_SIDES],
                            const GPtrArray *suspects, char **why_not, GError **error)
{
    g_autoptr(GPtrArray) units = cb_ptx_groups_new();
    for (guint i = 0; i < suspects->len; i++) {
        const CbPtxGroup *group = suspects->pdata[i];
        for (guint j = 0; j < group->kernels->len; j++)
            g_ptr_array_add(cb_ptx_groups_add(units)->kernels, group->kernels->pdata[j]);
    }
    g_autoptr(GPtrArray) guilty = g_ptr_array_new();
    if (!cb_swap_by_link(inquiry, symbols, units, guilty, why_not, error))
        return FALSE;
    if (*why_not)
        return TRUE;
    g_ptr_array_set_size(inquiry->kernels, 0);
    add_kernels(inquiry->kernels, guilty);
    return blame(inquiry, symbols[CB_FAILING], "by linking them into one module", error);
}

static gboolean swap(CbInquiry *inquiry, GPtrArray *const symbols[CB_N_SIDES],
                     const GPtrArray *groups, GError **error)
{
    g_autoptr(GPtrArray) guilty = g_ptr_array_new();
    g_autofree char *why_not_modules = NULL;
    if (!cb_swap_by_module(inquiry, symbols, groups, guilty, &why_not_modules, error))
        return FALSE;
    add_kernels(inquiry->kernels, guilty);
    if (!why_not_modules && inquiry->kernels->len == guilty->len)
        return blame(inquiry, symbols[CB_FAILING], "by loading both modules", error);

    g_autofree char *why_not_link = NULL;
    if (!swap_singly(inquiry, symbols, why_not_modules ? groups : guilty, &why_not_link, error))
        return FALSE;
    if (!why_not_link)
        return TRUE;
    if (!why_not_modules)
        return suspect(inquiry, symbols[CB_FAILING], why_not_link, error);
    if (g_str_equal(why_not_modules, why_not_link))
        return cb_inquiry_skip(inquiry, "Kernel", "%s", why_not_link);
    return cb_inquiry_skip(inquiry, "Kernel", "%s, and %s", why_not_modules, why_not_link);
}

static gboolean narrow(CbInquiry *inquiry, GPtrArray *const symbols[CB_N_SIDES], GError **error)
{
    /* Kernels are tied if they are on either side, where one may have inlined the tie away. */
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        for (guint i = 0; i < symbols[side]->len; i++)
            g_ptr_array_add(all, symbols[side]->pdata[i]);
    g_autoptr(GPtrArray) groups = cb_ptx_group(all);

    gboolean in_device_code = cb_facts_blame_device_code(&inquiry->facts);
    if (groups->len == 0)
        return !in_device_code || cb_inquiry_skip(inquiry, "Kernel", "there is none in the PTX");
    if (in_device_code && groups->len == 1 && ((CbPtxGroup *)groups->pdata[0])->kernels->len == 1) {
        add_kernels(inquiry->kernels, groups);
        return blame(inquiry, symbols[CB_FAILING], NULL, error);
    }
    gboolean same;
    if (!cb_cross_same(inquiry, ".fatbin.c", &same, error))
        return FALSE;
    if (same)
        return !in_device_code ||
               cb_inquiry_skip(inquiry, "Kernel", "both sides hold the same device code");
    return swap(inquiry, symbols, groups, error);
}

gboolean cb_explain_kernels(CbInquiry *inquiry, GError **error)
{
    const CbFacts *facts = &inquiry->facts;
    if (facts->build_fails || !facts->flips ||
        (facts->has_stage && facts->stage != CB_STAGE_PREPROCESSOR &&
         !cb_facts_blame_device_code(facts)))
        return TRUE;
    if (!inquiry->kept[CB_FAILING])
        return cb_inquiry_skip(inquiry, "Kernel", "%s", inquiry->why_not_kept);

    guint sm = cb_inquiry_sm(inquiry);
    g_autoptr(GPtrArray) passing = cb_kept_symbols(inquiry->kept[CB_PASSING], sm, error);
    g_autoptr(GPtrArray) failing =
        passing ? cb_kept_symbols(inquiry->kept[CB_FAILING], sm, error) : NULL;
    return failing && narrow(inquiry, (GPtrArray *[]){ passing, failing }, error);
}
