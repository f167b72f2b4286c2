#include "cudabisect/ptx/ptx.h"

#include "cudabisect/base/words.h"

#include <stdlib.h>
#include <string.h>

#define HEAD "// }\n.version 9.0\n.target sm_90a, debug\n.address_size 64\n"
#define KERNEL(name, body)                                                                         \
    ".visible .entry " name "(\n\t.param .u64 p\n)\n{\n\t" body "\n\tret;\n}\n"
#define FUNCTION(name, body) ".weak .func  (.param .b32 r) " name "(\n)\n{\n\t" body "\n}\n"
#define USE(name) "mov.u64 %rd1, " name ";"
#define CALL(name) "{ // callseq\n\tcall.uni (r),\n\t" name ",\n\t();\n}"

/* `uses` is what the kernel `a` can reach. */
typedef struct {
    const char *path, *ptx, *uses;
} ReachCase;

static const ReachCase reach_cases[] = {
    { "/reach/nothing", HEAD KERNEL("a", "") KERNEL("b", ""), "a" },
    { "/reach/its-own-variable",
      HEAD ".const .align 4 .b8 k[8] = {0, 1};\n.visible .global .u32 v;\n" KERNEL("b", USE("k"))
          KERNEL("a", "ld.global.u32 %r1, [v+4];"),
      "a v" },
    { "/reach/through-calls",
      HEAD ".global .u32 v;\n" FUNCTION("g", USE("v")) FUNCTION("f", CALL("g"))
          KERNEL("a", CALL("f")),
      "a f g v" },
    { "/reach/a-recursive-function", HEAD FUNCTION("f", CALL("f")) KERNEL("a", CALL("f")), "a f" },
    { "/reach/through-an-initialiser",
      HEAD ".global .u32 v;\n.global .u64 w = generic(v);\n" KERNEL("a", USE("w")), "a v w" },
    { "/reach/no-literal",
      HEAD ".global .align 1 .b8 $str$1[2] = {104, 0};\n" KERNEL("a", USE("$str$1")), "a" },
    { "/reach/a-launch", HEAD KERNEL("b", "") KERNEL("a", USE("b")), "a b" },
    { "/reach/no-comment", HEAD KERNEL("b", "") KERNEL("a", "// b {"), "a" },
    { "/reach/in-two-modules",
      HEAD KERNEL("a", "") "\t.file\t1 \"/x//{.cu\"\n" HEAD KERNEL("b", "") KERNEL("a", USE("b")),
      "a b" },
};

static void test_reach(const void *data)
{
    const ReachCase *row = data;
    g_autoptr(GPtrArray) symbols = cb_ptx_read(row->ptx);
    g_autoptr(GHashTable) by_kernel = cb_ptx_reachable_by_kernel(symbols);
    guint count;
    g_autofree void **names =
        g_hash_table_get_keys_as_array(g_hash_table_lookup(by_kernel, "a"), &count);
    qsort(names, count, sizeof *names, cb_words_compare);
    g_autofree char *text = g_strjoinv(" ", (char **)names);
    g_assert_cmpstr(text, ==, row->uses);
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
    g_autofree char *share = cb_ptx_share(ptx, names);
    g_assert_true(strstr(share, ".visible .entry a(") && !strstr(share, ".entry b("));
    g_assert_nonnull(strstr(share, "\n.global .u32 v;\n.global .b8 $str[1];\n.weak .func "));
    g_assert_null(strstr(share, ".debug_info"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(reach_cases); i++)
        g_test_add_data_func(reach_cases[i].path, &reach_cases[i], test_reach);
    g_test_add_func("/target", test_target);
    g_test_add_func("/listing/kernel-and-callees", test_listing);
    g_test_add_func("/share/drops-other-kernels", test_share);
    return g_test_run();
}
