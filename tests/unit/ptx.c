#include "cudabisect/ptx/ptx.h"

#include <string.h>

#define HEAD "// }\n.version 9.0\n.target sm_90a, debug\n.address_size 64\n"
#define KERNEL(name, body)                                                                         \
    ".visible .entry " name "(\n\t.param .u64 p\n)\n{\n\t" body "\n\tret;\n}\n"
#define FUNCTION(name, body) ".weak .func  (.param .b32 r) " name "(\n)\n{\n\t" body "\n}\n"
#define USE(name) "mov.u64 %rd1, " name ";"
#define CALL(name) "{ // callseq\n\tcall.uni (r),\n\t" name ",\n\t();\n}"

typedef struct {
    const char *path, *ptx, *groups;
} GroupCase;

static const GroupCase group_cases[] = {
    { "/group/apart", HEAD KERNEL("a", "") KERNEL("b", ""), "a;b;" },
    { "/group/a-variable-ties",
      HEAD ".global .align 4 .u32 v;\n" KERNEL("a", USE("v")) KERNEL("b", "") KERNEL("c", USE("v")),
      "a c +v;b;" },
    { "/group/each-with-its-own",
      HEAD ".const .align 4 .b8 k[8] = {0, 1};\n.visible .global .u32 v;\n" KERNEL("a", USE("k"))
          KERNEL("b", "ld.global.u32 %r1, [v+4];"),
      "a +k;b +v;" },
    { "/group/through-calls",
      HEAD ".global .u32 v;\n" FUNCTION("g", USE("v")) FUNCTION("f", CALL("g"))
          KERNEL("a", CALL("f")) KERNEL("b", CALL("g")),
      "a b +v;" },
    { "/group/a-pure-function-does-not-tie",
      HEAD FUNCTION("f", CALL("f")) KERNEL("a", CALL("f")) KERNEL("b", CALL("f")), "a;b;" },
    { "/group/through-an-initialiser",
      HEAD ".global .u32 v;\n.global .u64 w = generic(v);\n" KERNEL("a", USE("v"))
          KERNEL("b", USE("w")),
      "a b +v +w;" },
    { "/group/literals-do-not-tie",
      HEAD ".global .align 1 .b8 $str$1[2] = {104, 0};\n" KERNEL("a", USE("$str$1"))
          KERNEL("b", USE("$str$1")),
      "a;b;" },
    { "/group/a-launch-ties", HEAD KERNEL("a", "") KERNEL("b", USE("a")), "a b;" },
    { "/group/a-comment-does-not-tie", HEAD KERNEL("a", "") KERNEL("b", "// a {"), "a;b;" },
    { "/group/one-kernel-in-two-modules",
      HEAD KERNEL("a", "") "\t.file\t1 \"/x//{.cu\"\n" HEAD KERNEL("b", "") KERNEL("a", ""),
      "a;b;" },
};

static void test_group(const void *data)
{
    const GroupCase *row = data;
    g_autoptr(GPtrArray) symbols = cb_ptx_read(row->ptx);
    g_autoptr(GPtrArray) groups = cb_ptx_group(symbols);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < groups->len; i++) {
        const CbPtxGroup *group = groups->pdata[i];
        for (guint j = 0; j < group->kernels->len; j++)
            g_string_append_printf(text, "%s%s", j > 0 ? " " : "",
                                   (char *)group->kernels->pdata[j]);
        for (guint j = 0; j < group->variables->len; j++)
            g_string_append_printf(text, " +%s", (char *)group->variables->pdata[j]);
        g_string_append_c(text, ';');
    }
    g_assert_cmpstr(text->str, ==, row->groups);
}

static void test_target(void)
{
    g_assert_cmpuint(cb_ptx_target(HEAD), ==, 90);
    g_assert_cmpuint(cb_ptx_target(""), ==, 0);
}

static void test_listing(void)
{
    g_autoptr(GPtrArray) symbols = cb_ptx_read(HEAD FUNCTION("f", "ret;") FUNCTION("unused", "ret;")
                                                   KERNEL("a", ".loc\t1 2 3\n\tcall f; // why"));
    g_autofree char *listing = cb_ptx_listing(symbols, "a");
    g_assert_cmpstr(listing, ==,
                    ".visible .entry a(\n .param .u64 p\n)\n{\n call f;\n ret;\n}\n"
                    ".weak .func  (.param .b32 r) f(\n)\n{\n ret;\n}\n");
}

static void test_share(void)
{
    const char *ptx = HEAD ".global .u32 v;\n.global .b8 $str[1];\n" FUNCTION("f", "")
        KERNEL("a", "") KERNEL("b", "") ".section .debug_info\n{\n.b64 a\n}\n";
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(names, "a");
    g_autofree char *share = cb_ptx_share(ptx, names, TRUE);
    g_autofree char *rest = cb_ptx_share(ptx, names, FALSE);
    g_assert_true(strstr(share, ".visible .entry a(") && !strstr(share, ".entry b("));
    g_assert_true(strstr(rest, ".visible .entry b(") && !strstr(rest, ".entry a("));
    g_assert_nonnull(strstr(rest, "\n.weak .global .u32 v;\n.global .b8 $str[1];\n.func "));
    g_assert_null(strstr(rest, ".debug_info"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(group_cases); i++)
        g_test_add_data_func(group_cases[i].path, &group_cases[i], test_group);
    g_test_add_func("/target", test_target);
    g_test_add_func("/listing/kernel-and-callees", test_listing);
    g_test_add_func("/share/variables-in-common", test_share);
    return g_test_run();
}
