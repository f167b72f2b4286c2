/* Which PTX of a module is assembled again for a GPU, and how. */
#include "cudabisect/toolchain/module_ptx.h"

#define CODE(arch) "\nFatbin elf code:\n====\narch = " arch "\n"
#define PTX_WITH(arch, options)                                                                    \
    "\nFatbin ptx code:\n====\narch = " arch "\nptxasOptions = " options "\n\n.version 8.0\n"      \
    ".target " arch "\n"
#define PTX(arch) PTX_WITH(arch, "")

static const struct {
    const char *listing;
    guint sm;
    const char *target; /* of the PTX that is chosen; NULL for none */
    const char *flags;
} rows[] = {
    { CODE("sm_90") PTX("sm_90"), 90, "sm_90", "-arch=sm_90" },
    { PTX("sm_75") PTX("sm_80") PTX("sm_100"), 90, "sm_80", "-arch=sm_90" },
    { CODE("sm_80") PTX("sm_80"), 86, "sm_80", "-arch=sm_80" },
    { CODE("sm_80") PTX("sm_80"), 90, "sm_80", "-arch=sm_90" },
    { PTX("sm_90") CODE("sm_90a") PTX("sm_90a"), 90, "sm_90a", "-arch=sm_90a" },
    { PTX("sm_90a") PTX("sm_80"), 100, "sm_80", "-arch=sm_100" },
    { PTX("sm_100f"), 103, "sm_100f", "-arch=sm_103f" },
    { PTX_WITH("sm_90", "-O2  --fmad false "), 90, "sm_90", "-arch=sm_90 -O2 --fmad false" },
    { ".version 8.0\n.target sm_80\n", 90, "sm_80", "-arch=sm_90" },
    { PTX("sm_100f"), 120, NULL, NULL },
    { CODE("sm_90") PTX("sm_100"), 90, NULL, NULL },
    { CODE("sm_90a") PTX("sm_90"), 90, NULL, NULL },
    { PTX_WITH("sm_90", "--compile-only  "), 90, NULL, NULL },
    { "", 90, NULL, NULL },
};

static void test_choice(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("row %zu", i);
        g_auto(CbModulePtx) ptx = cb_module_ptx_choose(rows[i].listing, rows[i].sm);
        g_autofree char *text =
            rows[i].target ? g_strdup_printf(".version 8.0\n.target %s\n", rows[i].target) : NULL;
        g_autofree char *flags = ptx.flags ? g_strjoinv(" ", ptx.flags) : NULL;
        g_assert_cmpstr(ptx.text, ==, text);
        g_assert_cmpstr(flags, ==, rows[i].flags);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/module-ptx/choice", test_choice);
    return g_test_run();
}
