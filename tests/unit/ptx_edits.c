#include "cudabisect/ptx/instructions.h"
#include "cudabisect/ptx/ptx.h"

#include <string.h>

#define FOLD(bits, half)                                                                           \
    "shr.b" #bits " %high, %bits, " #half "; xor.b" #bits " %bits, %bits, %high; "
#define DIGEST(bits, half, value)                                                                  \
    "{ .reg .b" #bits " %bits, %high; mov.b" #bits " %bits, " value                                \
    "; " FOLD(bits, half) "mul.lo.u" #bits " %bits, %bits, 0x9E3779B1; " FOLD(bits, half)

#define HEADER ".version 9.0\n.target sm_90\n.address_size 64\n"
#define KERNEL ".visible .entry k(.param .u64 p)\n{\n.reg .b32 %r<9>;\n.reg .pred %p<2>;\n"

typedef struct {
    CbPtxEditKind kind;
    const char *instruction, *edited; /* NULL if it is left as it is */
} Row;

/* clang-format off */
static const Row rows[] = {
    { CB_PTX_KEEP_DENORMALS, "mul.ftz.f32 \t%r1, %r2, %r3;", "mul.f32 %r1, %r2, %r3;" },
    { CB_PTX_KEEP_DENORMALS, "rcp.approx.ftz.f64 %d1, %d2;", NULL },
    { CB_PTX_UNFUSE, "sub.f32 %r1, %r2, %r3;", "sub.rn.f32 %r1, %r2, %r3;" },
    { CB_PTX_UNFUSE, "mul.bf16x2 %r1, %r2, %r3;", "mul.rn.bf16x2 %r1, %r2, %r3;" },
    { CB_PTX_UNFUSE, "add.rz.f32 %r1, %r2, %r3;", NULL },
    { CB_PTX_UNFUSE, "add.s32 %r1, %r2, %r3;", NULL },
    { CB_PTX_UNFUSE, "@%p1 fma.rn.sat.f32 %r1, %r2, %r3, %r1;",
      "{ .reg .f32 %product; mul.rn.f32 %product, %r2, %r3; @%p1 add.rn.sat.f32 %r1, %product, %r1; }" },
    { CB_PTX_UNFUSE, "fma.rn.f32x2 %rd1, %rd2, %rd3, %rd4;",
      "{ .reg .b64 %product; mul.rn.f32x2 %product, %rd2, %rd3;  add.rn.f32x2 %rd1, %product, %rd4; }" },
    { CB_PTX_UNFUSE, "fma.rn.bf16 %h1, %h2, %h3, %h4;",
      "{ .reg .b16 %product, %one; mov.b16 %product, 0x8000; mov.b16 %one, 0x3f80; "
      "fma.rn.bf16 %product, %h2, %h3, %product;  fma.rn.bf16 %h1, %product, %one, %h4; }" },
    { CB_PTX_EXACT, "ex2.approx.ftz.bf16x2 %r1, %r2;",
      "{ .param .b32 argument; .param .b32 result; st.param.b32 [argument], %r2; "
      "call (result), __cudabisect_ex2_bf16x2, (argument); ld.param.b32 %r1, [result]; }" },
    { CB_PTX_COHERENT, "ld.global.nc.v2.u32 {%r1, %r2}, [%rd1];", "ld.global.v2.u32 {%r1, %r2}, [%rd1];" },
    { CB_PTX_EXACT, "div.approx.ftz.f32 %r1, %r2, %r3;", "div.rn.f32 %r1, %r2, %r3;" },
    { CB_PTX_VOLATILE, "ld.global.nc.v2.u32 {%r1, %r2}, [%rd1+8];",
      "ld.volatile.global.v2.u32 {%r1, %r2}, [%rd1+8];" },
    { CB_PTX_VOLATILE, "st.shared::cta.u8 [%r1], %r2;", "st.volatile.shared::cta.u8 [%r1], %r2;" },
    { CB_PTX_VOLATILE, "@%p1 ld.global.L1::evict_last.L2::cache_hint.b32 { %r1 }, [ %rd1 ], %rd2;",
      "@%p1 ld.volatile.global.b32 { %r1 }, [ %rd1 ];" },
    { CB_PTX_VOLATILE, "st.global.L2::cache_hint.u32 [%rd1], %r1, %rd2;", "st.volatile.global.u32 [%rd1], %r1;" },
    { CB_PTX_VOLATILE, "ld.weak.global.L2::128B.b128 %q1, [%rd1];", "ld.volatile.global.b128 %q1, [%rd1];" },
    { CB_PTX_VOLATILE, "st.v8.f32 [%rd1], {%f1};", "st.volatile.v8.f32 [%rd1], {%f1};" },
    { CB_PTX_VOLATILE, "ldu.global.u32 %r1, [%rd1];", "ld.volatile.global.u32 %r1, [%rd1];" },
    { CB_PTX_VOLATILE, "ldmatrix.sync.aligned.m8n8.x1.b16 {%r1}, [%r2];", NULL },
    { CB_PTX_VOLATILE, "ld.volatile.global.u32 %r1, [%rd1];", NULL },
    { CB_PTX_VOLATILE, "ld.param::entry.u64 %rd1, [p];", NULL },
    { CB_PTX_VOLATILE, "ld.param.u64 %rd1, [p];", NULL },
    { CB_PTX_VOLATILE, "st.local.u32 [%rd1], %r1;", NULL },
    { CB_PTX_VOLATILE, "ld.acquire.gpu.u32 %r1, [%rd1];", NULL },
    { CB_PTX_OPAQUE, "neg.s32 %r1, %r2;",
      "neg.s32 %r1, %r2; { .reg .b32 %zero; ld.const.b32 %zero, [__cudabisect_zero]; "
      "xor.b32 %r1, %r1, %zero; }" },
    { CB_PTX_INTEGER_SUMS, "@%p1 atom.global.add.f32 %r1, [%rd1], %r2;",
      DIGEST(32, 16, "%r2") "@%p1 atom.global.add.u32 %bits, [%rd1], %bits; }" },
    { CB_PTX_INTEGER_SUMS, "atom.add.acquire.gpu.f32 %r1,[%rd1],%r2;",
      DIGEST(32, 16, "%r2") " atom.add.acquire.gpu.u32 %bits, [%rd1], %bits; }" },
    { CB_PTX_INTEGER_SUMS, "red.global.add.noftz.L2::cache_hint.f16x2 [%rd1], %r2, %rd2;",
      DIGEST(32, 16, "%r2") " red.global.add.L2::cache_hint.u32 [%rd1], %bits, %rd2; }" },
    { CB_PTX_INTEGER_SUMS, "red.shared.add.f64 [%r1], %d2;",
      DIGEST(64, 32, "%d2") " red.shared.add.u64 [%r1], %bits; }" },
    { CB_PTX_INTEGER_SUMS, "atom.global.add.u32 %r1, [%rd1], 1;", NULL },
    { CB_PTX_OPAQUE, "setp.eq.s32 %p1, %r1, 0;", NULL },
    { CB_PTX_OPAQUE, "st.global.u32 [%r1], %r2;", NULL },
};
/* clang-format on */

static void test_edits(void)
{
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        g_autofree char *ptx = g_strconcat(HEADER KERNEL "L1: ", row->instruction, "\n}\n", NULL);
        g_autoptr(GPtrArray) instructions = cb_ptx_instructions(ptx, NULL);
        g_assert_cmpuint(instructions->len, ==, 1);
        g_autoptr(CbEdits) edits = cb_ptx_edits(ptx, instructions, row->kind);
        const CbEdit *edit = edits->list->len ? edits->list->pdata[0] : NULL;
        g_assert_cmpstr(edit ? edit->text : NULL, ==, row->edited);
        g_assert_true(!edit || edit->end - edit->start == strlen(row->instruction));
        g_assert_cmpuint(edits->prologue_at, ==, strlen(HEADER));
    }
}

static void test_lines(void)
{
    const char *ptx = HEADER ".extern .func other(.param .b32 a);\n"
                             ".func (.param .b32 r) helper()\n{\nret;\n}\n" KERNEL ".loc 1 30 5\n"
                             ".loc 1 15 5, function_name $L__s0, inlined_at 1 30 5\n"
                             ".loc 2 7 1, function_name $L__s1, inlined_at 1 15 5\n"
                             "// a comment; with a semicolon\n"
                             "{ .reg .b32 t; max.s32 %r1, %r2, %r3; }\n"
                             ".loc 1 31 1\nret;\n}\n"
                             "\t.file\t1 \"/a b/x.cu\"\n\t.file\t2 \"math.h\"\n";
    g_autoptr(GHashTable) only = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(only, "k");
    g_autoptr(GPtrArray) of_kernel = cb_ptx_instructions(ptx, only);
    g_assert_cmpuint(of_kernel->len, ==, 2);

    const CbPtxInstruction *max = of_kernel->pdata[0];
    g_autoptr(GString) lines = g_string_new(max->opcode);
    for (guint i = 0; i < max->lines->len; i++)
        g_string_append_printf(lines, " %s:%u", g_array_index(max->lines, CbFileLine, i).file,
                               g_array_index(max->lines, CbFileLine, i).line);
    g_assert_cmpstr(lines->str, ==, "max.s32 math.h:7 /a b/x.cu:15 /a b/x.cu:30");

    g_autoptr(GPtrArray) all = cb_ptx_instructions(ptx, NULL);
    g_autoptr(GPtrArray) unmatched = cb_ptx_unmatched(all, of_kernel);
    g_assert_cmpuint(unmatched->len, ==, 1);
    g_assert_cmpstr(((CbPtxInstruction *)unmatched->pdata[0])->function, ==, "helper");
}

static void test_addresses(void)
{
    const char *ptx = HEADER KERNEL "mov.u32 %r1, %tid.x; neg.s32 %r3, %r1; add.s32 %r2, %r1, 4;\n"
                                    "ld.global.nc.u32 %r4, [%r2+8]; ret;\n}\n";
    g_autoptr(GPtrArray) all = cb_ptx_instructions(ptx, NULL);
    g_autoptr(GPtrArray) apart = cb_ptx_apart_from_read_only(all);
    g_assert_cmpuint(apart->len, ==, 3);
    g_assert_true(apart->pdata[0] == all->pdata[1] && apart->pdata[1] == all->pdata[3]);
}

static void test_transplant(void)
{
    const char *own = HEADER ".global .u32 total;\n.entry k()\n{\nold total;\n}\n";
    const char *donor = HEADER ".extern .func vprintf();\n"
                               ".global .u32 _ZL5total;\n.global .u32 unused;\n"
                               ".global .u64 table[1] = {generic(text)};\n.global .b8 text[1];\n"
                               ".weak .func f()\n{\ncall vprintf; use table;\n}\n"
                               ".visible .entry _ZL1k()\n{\ncall f; new _ZL5total;\n}\n"
                               ".visible .entry other()\n{\nuse unused;\n}\n";
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(names, "_ZL1k", "k");
    g_hash_table_insert(names, "_ZL5total", "total");
    g_autofree char *mixed = cb_ptx_transplant(own, donor, names);
    g_assert_cmpstr(mixed, ==,
                    HEADER ".global .u32 total;\n.entry k$replaced()\n{\nold total;\n}\n\n"
                           ".extern .func vprintf();\n"
                           ".global .u64 table$moved[1] = {generic(text$moved)};\n"
                           ".global .b8 text$moved[1];\n"
                           ".weak .func f$moved()\n{\ncall vprintf; use table$moved;\n}\n"
                           ".visible .entry k()\n{\ncall f$moved; new total;\n}\n");
}

/* Both compilers number their own data from 1, so one name stands for different things. */
static void test_compilers_data_stays_apart(void)
{
    const char *own = HEADER ".global .b8 __unnamed_1[2] = {1, 2};\n.global .b8 $str[1] = {3};\n"
                             ".entry k()\n{\nold __unnamed_1, $str;\n}\n";
    const char *donor = HEADER ".global .u64 __unnamed_1[1] = {generic($str)};\n"
                               ".global .b8 $str[1] = {4};\n.entry k()\n{\nnew __unnamed_1;\n}\n";
    g_autoptr(GPtrArray) symbols = cb_ptx_read(own);
    g_assert_cmpuint(symbols->len, ==, 1);

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(names, "k", "k");
    g_autofree char *moved = cb_ptx_extract(donor, names);
    g_assert_cmpstr(moved, ==,
                    ".global .u64 __unnamed_1$moved[1] = {generic($str$moved)};\n"
                    ".global .b8 $str$moved[1] = {4};\n.entry k()\n{\nnew __unnamed_1$moved;\n}\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ptx-edits/each-kind", test_edits);
    g_test_add_func("/ptx-edits/inlined-lines", test_lines);
    g_test_add_func("/ptx-edits/addresses-of-read-only-loads", test_addresses);
    g_test_add_func("/ptx-edits/transplant", test_transplant);
    g_test_add_func("/ptx-edits/compilers-data-stays-apart", test_compilers_data_stays_apart);
    return g_test_run();
}
