#include "cudabisect/source/source.h"

#include <string.h>

#define TOOLKIT "# 1 \"x.cu\"\n# 1 \"/cuda/include/cuda_runtime.h\" 1\n"
#define OWN "# 1 \"x.cu\" 2\n"
#define FILL(name) " __cudabisect_fill(" name ", 0);"

typedef struct {
    const char *name;
    CbRepairKind kind;
    const char *source, *repaired; /* NULL if it is left as it is */
} Row;

/* clang-format off */
static const Row rows[] = {
    { "restrict", CB_REPAIR_RESTRICT,
      "void f(int *__restrict__ a, int *__restrict b) { puts(\"__restrict__\"); }",
      "void f(int * a, int * b) { puts(\"__restrict__\"); }" },
    { "restrict-in-a-raw-string", CB_REPAIR_RESTRICT, "auto s = R\"x(\" __restrict__ )\")x\";", NULL },
    { "wait-for-the-warp", CB_REPAIR_WAIT_FOR_WARP,
      "void f() { for (i = 1; i < 9; i *= 2) if (t < i) s[t] += s[t + i]; else g(); }",
      "void f() { for (i = 1; i < 9; i *= 2) if (t < i) s[t] += s[t + i], __syncwarp(__activemask()); else g(); }" },
    { "no-wait-in-a-declaration", CB_REPAIR_WAIT_FOR_WARP,
      "int f() { float a = s[0]; const float &b = s[1]; return s[2] = a; }", NULL },
    { "asm", CB_REPAIR_ASM,
      "void f() { asm(\"ld %0, [%1];\" : \"=r\"(a::v) : \"r\"(p ? x : y)); }",
      "void f() { asm volatile(\"ld %0, [%1];\" : \"=r\"(a::v) : \"r\"(p ? x : y) : \"memory\"); }" },
    { "asm-with-only-outputs", CB_REPAIR_ASM,
      "void f() { __asm__ volatile(\"x\" : \"=r\"(v)); }",
      "void f() { asm volatile(\"x\" : \"=r\"(v) : : \"memory\"); }" },
    { "asm-with-only-inputs", CB_REPAIR_ASM,
      "void f() { asm(\"x\" :: \"r\"(v)); }", "void f() { asm volatile(\"x\" :: \"r\"(v) : \"memory\"); }" },
    { "asm-that-clobbers", CB_REPAIR_ASM,
      "void f() { asm(\"x\" ::: \"memory\"); }", "void f() { asm volatile(\"x\" ::: \"memory\"); }" },
    { "asm-that-is-right", CB_REPAIR_ASM, "void f() { asm volatile(\"x\" ::: \"memory\"); }", NULL },
    { "asm-label", CB_REPAIR_ASM, "int f(int) asm(\"g\");", NULL },
    { "early-clobber", CB_REPAIR_ASM_EARLY_CLOBBER,
      "void f() { asm(\"add %0, %1, %2;\\n\"\n \"xor %0, %0, %1;\" : \"=r\"(a.x) : \"r\"(b >> 1), \"n\"(1) : \"memory\"); }",
      "void f() { do { asm(\"add %0, %1, %2;\\n\" \"xor %0, %0, %1;\" : \"=&r\"(a.x) : \"r\"(b >> 1), \"n\"(1) : \"memory\"); } while (0)\n ; }" },
    { "output-after-the-last-input", CB_REPAIR_ASM_EARLY_CLOBBER,
      "void f() { asm(\"{ .reg .b32 t; neg t, %1; add %0, t, %1; shl %0, %0, %2; }\" : \"=r\"(a) : \"r\"(b), \"n\"(1)); }", NULL },
    { "input-read-again-in-a-loop", CB_REPAIR_ASM_EARLY_CLOBBER,
      "void f() { asm(\"L%=: add %0, %0, %1; @p bra L%=;\" : \"+l\"(a) : \"l\"(b)); }",
      "void f() { do { asm(\"L%=: add %0, %0, %1; @p bra L%=;\" : \"+&l\"(a) : \"l\"(b)); } while (0); }" },
    { "output-that-is-read", CB_REPAIR_ASM_KEEP_OUTPUTS,
      "void f() { asm volatile(\"mma {%0, %1}, {%2}, {%0, 0};\" : \"=f\"(a), \"=f\"(b) : \"r\"(c)); }",
      "void f() { do { asm volatile(\"mma {%0, %1}, {%2}, {%0, 0};\" : \"+&f\"(a), \"=&f\"(b) : \"r\"(c)); } while (0); }" },
    { "output-that-is-not-always-set", CB_REPAIR_ASM_KEEP_OUTPUTS,
      "void f() { asm(R\"({ @p ld.shared::cta.u32 %0, [%1]; })\" : \"=r\"(a) : \"r\"(p)); }",
      "void f() { do { asm(R\"({ @p ld.shared::cta.u32 %0, [%1]; })\" : \"+&r\"(a) : \"r\"(p)); } while (0); }" },
    { "operands-that-start-with-a-cast", CB_REPAIR_ASM_KEEP_OUTPUTS,
      "void f() { asm(\"@p ld %0, [%2];\" : \"=r\"(((int *)a)[0]) : \"r\"((int)b), \"l\"(c ? (d) : e)); }",
      "void f() { do { asm(\"@p ld %0, [%2];\" : \"+&r\"(((int *)a)[0]) : \"r\"((int)b), \"l\"(c ? (d) : e)); } while (0); }" },
    { "output-that-is-set-either-way", CB_REPAIR_ASM_KEEP_OUTPUTS,
      "void f() { asm(\"@p ld %0, [%1]; // or %0\\n @!p mov %0, 0;\" : \"=r\"(a) : \"r\"(p)); }", NULL },
    { "written-input", CB_REPAIR_ASM_COPY_INPUTS,
      "void f() { asm(\"shr %2, %2, %1; add %0, %2, %%r1;\" : \"=r\"(a) : \"n\"(2), \"r\"(b[0])); }",
      "void f() { do { auto __cudabisect_2 = (b[0]); asm(\"shr %1, %1, %2; add %0, %1, %%r1;\" : \"=&r\"(a), \"+&r\"(__cudabisect_2) : \"n\"(2)); } while (0); }" },
    { "updated-input", CB_REPAIR_ASM_UPDATE_INPUTS,
      "void f() { asm(\"add %0, %0, 1;\" :: \"r\"(n)); }",
      "void f() { do { auto &&__cudabisect_0 = (n); asm(\"add %0, %0, 1;\" : \"+&r\"(__cudabisect_0) :); } while (0); }" },
    { "inputs-that-come-first", CB_REPAIR_ASM_COPY_INPUTS,
      "void f() { asm(\"st.u32 [%0], %1; bar.sync %1, 32; nanosleep.u32 %1;\" :: \"l\"(p), \"r\"(n)); }", NULL },
    { "constant-that-comes-first", CB_REPAIR_ASM_COPY_INPUTS,
      "void f() { asm volatile(\"cp.async.wait_group %0;\" :: \"n\"(1)); }", NULL },
    { "math-calls", CB_REPAIR_MATH_CALLS,
      "void f() { return powf(a, std::log(b)) + s.exp(1) + p->tan(1) + n::log(1); float exp(float); }",
      "void f() { return [&](auto... x) { return decltype(powf(x...))(pow(__cudabisect_widen(float(x))...)); }(a, "
      "[&](auto... x) { return decltype(std::log(x...))(std::log(__cudabisect_widen((x))...)); }(b)) "
      "+ s.exp(1) + p->tan(1) + n::log(1); float exp(float); }" },
    { "locals", CB_REPAIR_ZERO_LOCALS,
      "void f() { float a[3][N], b = g(1, c), *d; }",
      "void f() { float a[3][N], b = g(1, c), *d;" FILL("a") FILL("d") " }" },
    { "local-of-a-template", CB_REPAIR_ZERO_LOCALS,
      "template <class T> void f() { typename n::V<T, 2>::type v; }",
      "template <class T> void f() { typename n::V<T, 2>::type v;" FILL("v") " }" },
    { "local-in-a-lambda", CB_REPAIR_ZERO_LOCALS,
      "void f() { g([] (int) { unsigned long x; }); }",
      "void f() { g([] (int) { unsigned long x;" FILL("x") " }); }" },
    { "local-in-a-method", CB_REPAIR_ZERO_LOCALS,
      "struct __attribute__((aligned(8))) S { int m; int f() const { int x; } int n; };",
      "struct __attribute__((aligned(8))) S { int m; int f() const { int x;" FILL("x") " } int n; };" },
    { "not-locals", CB_REPAIR_ZERO_LOCALS,
      "int global; namespace n { int inner; } void f() { __attribute__((shared)) int s[4]; "
      "static int t; struct L { int member; }; typedef int I; using n::inner; x = 1, y; *p = 2, q; "
      "for (int i; i < 2; i++) ; if (a) b; else c; return x; goto l; delete p; a::b = 1, c; }", NULL },
};
/* clang-format on */

static void test_row(const void *data)
{
    const Row *row = data;
    /* The same source in a header of the toolkit is never edited. */
    g_autofree char *text = g_strconcat(TOOLKIT, row->source, "\n" OWN, row->source, NULL);
    g_autoptr(CbEdits) edits = cb_repairs_find(text, row->kind);
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < edits->list->len; i++)
        g_hash_table_add(all, edits->list->pdata[i]);
    g_autofree char *edited = cb_edits_apply(edits, text, all);
    g_autofree char *expected =
        row->repaired ? g_strconcat(TOOLKIT, row->source, "\n" OWN, row->repaired, NULL) : NULL;
    g_assert_cmpstr(edited ? strstr(edited, TOOLKIT) : NULL, ==, expected);
}

static void test_lines(void)
{
    const char *text = TOOLKIT OWN "\n"
                                   "int f(int *__restrict__ p)\n{\n"
                                   "# 3 \"x.cu\" 3 4\n assert_macro\n# 3 \"x.cu\"\n;\n}\n"
                                   "# 1 \"/usr/include/h.h\" 1 3\nvoid g(int *__restrict__) {}\n"
                                   "# 7 \"own.h\" 1\nvoid h(int *__restrict__ q) {}\n";
    g_autoptr(CbEdits) edits = cb_repairs_find(text, CB_REPAIR_RESTRICT);
    g_assert_cmpuint(edits->list->len, ==, 2);
    const CbEdit *last = edits->list->pdata[1];
    g_assert_cmpstr(last->subject, ==, "q");
    g_assert_cmpstr(g_array_index(last->lines, CbFileLine, 0).file, ==, "own.h");
    g_assert_cmpuint(g_array_index(last->lines, CbFileLine, 0).line, ==, 7);

    g_autoptr(GArray) tokens = cb_tokens_read(text);
    g_autoptr(GArray) functions = cb_source_functions(tokens);
    g_assert_cmpuint(functions->len, ==, 2);
    g_assert_cmpuint(g_array_index(functions, CbLineRange, 0).first, ==, 2);
    g_assert_cmpuint(g_array_index(functions, CbLineRange, 0).last, ==, 4);
}

static void test_differences(void)
{
    const char *text = OWN "a;\nb( 1 );\nc;\nd;\n\n\ng;\nh;\ni;\n";
    g_autoptr(CbEdits) edits = cb_differences_find(text, OWN "a;\nb(1);\nx;\ny;\ne;\nf;\ng;\n");
    const guint lines[] = { 3, 4, 5, 8 };
    g_assert_cmpuint(edits->list->len, ==, G_N_ELEMENTS(lines));
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < edits->list->len; i++) {
        CbEdit *edit = edits->list->pdata[i];
        g_assert_cmpuint(g_array_index(edit->lines, CbFileLine, 0).line, ==, lines[i]);
        g_hash_table_add(all, edit);
    }
    g_autofree char *edited = cb_edits_apply(edits, text, all);
    g_assert_cmpstr(edited, ==, OWN "a;\nb( 1 );\n x; \n y; \n\n\n e;\nf; g;\n\n");
}

static void test_origins(void)
{
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(files, "a.py",
                        "other = \"\"\"\n  int t = threadIdx.x;\n)\n"
                        "code = f\"\"\"__global__ void k() {{\n"
                        "  int t = threadIdx.x;\n"
                        "  int size = {N};\n"
                        "  puts(\"a\"); }}\n  use(t);\"\"\"\n"
                        "scale = Kernel('T x', 'T y', 'y = f(x) * 2')\n"
                        "total = Reduction('x * x',\n'a + b',\n");
    g_autoptr(GArray) origins =
        cb_origins_find("#include <h>\nint t = threadIdx.x;\nint size = 4;\n"
                        "puts(\"a\"); }\nuse(t);\n}\n  y = f(x) * 2;\n"
                        "T a = cast<T>(x * x);\n"
                        "#define JOIN(a, b) (a + b)\n#define STEP(i) s[0] = JOIN(s[0], s[i]);\n"
                        "sync();\nSTEP(1);",
                        files);
    const guint lines[] = { 0, 0, 5, 6, 7, 8, 0, 9, 10, 11, 11, 0, 11 };
    g_assert_cmpuint(origins->len, ==, G_N_ELEMENTS(lines));
    for (guint i = 0; i < origins->len; i++)
        g_assert_cmpuint(g_array_index(origins, CbFileLine, i).line, ==, lines[i]);
}

static void test_translated_origins(void)
{
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(
        files, "a.py",
        "@jit.rawkernel(device=True)\ndef twice(x):\n    return x + x\n\n"
        "@jit.rawkernel()\ndef step(a, out):\n    t = jit.threadIdx.x # not out[t]\n\n"
        "    v = -a[t]\n    out[t] = twice(v) * a[t]\n"
        "def plain(q):\n    other = q\n");
    g_autoptr(GArray) origins = cb_origins_find(
        "#include <h>\n__device__ int twice_1(int x) {\n  return (x + x);\n}\n"
        "extern \"C\" __global__ void step(CArray<int, 1> a, CArray<int, 1> out) {\n"
        "  t = threadIdx.x;\n  v = (-a[t]);\n  out[t] = (twice_1(v) * a[t]);\n}\n"
        "__global__ void plain(int q) {\n  other = (q);",
        files);
    const guint lines[] = { 0, 0, 2, 3, 2, 6, 7, 9, 10, 6, 0, 0 };
    g_assert_cmpuint(origins->len, ==, G_N_ELEMENTS(lines));
    for (guint i = 0; i < origins->len; i++)
        g_assert_cmpuint(g_array_index(origins, CbFileLine, i).line, ==, lines[i]);
}

/* Cut anywhere, with its brackets out of balance, the text is still read to its end. */
static void test_broken_text(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (gsize cut = 0; rows[i].source[cut]; cut++) {
            g_autofree char *text =
                g_strdup_printf(OWN "%s%.*s", rows[i].source + cut, (int)cut / 2, rows[i].source);
            g_autoptr(CbEdits) edits = cb_repairs_find(text, rows[i].kind);
            for (guint j = 0; j < edits->list->len; j++)
                g_assert_cmpuint(((CbEdit *)edits->list->pdata[j])->end, <=, strlen(text));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/repairs/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/repairs/follow-line-markers", test_lines);
    g_test_add_func("/repairs/survive-broken-text", test_broken_text);
    g_test_add_func("/tokens/differences", test_differences);
    g_test_add_func("/origins/of-strings-in-python", test_origins);
    g_test_add_func("/origins/of-translated-functions", test_translated_origins);
    return g_test_run();
}
