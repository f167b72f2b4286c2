/* What the hook is told about kernels, from the PTX that nvcc makes of them. */
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/replay/hook.h"

#include <string.h>

static const char source[] =
    "__device__ int total; __constant__ int bias[4]; __managed__ int shared;\n"
    "struct Shape { __device__ virtual int area() { return 1; } };\n"
    "__noinline__ __device__ void add(int *p) { total += bias[*p]; }\n"
    "__device__ int one() { return 1; }\n"
    "extern \"C\" {\n"
    "__global__ void plain(int *p) { *p = 1; }\n"
    "__global__ void variables(int *p) { add(p); }\n"
    "__global__ void polls(volatile int *p) { while (!*p) {} }\n"
    "__global__ void managed() { shared++; }\n"
    "__global__ void textured(cudaTextureObject_t t, int *p) { *p = tex1Dfetch<int>(t, 0); }\n"
    "__global__ void constructs(Shape *s) { new (s) Shape; }\n"
    "__global__ void calls(Shape *s, int *p) { *p = s->area(); }\n"
    "__global__ void points(int (**f)()) { *f = one; }\n"
    "__global__ void launches(int *p) { plain<<<1, 1>>>(p); }\n"
    "__device__ int call(int (*f)()) { return f(); }\n"
    "__global__ void passes(int *p) { *p = call(one); }\n"
    "__device__ int (*const table[])() = { one };\n"
    "__global__ void looks_up(int *p) { int i = 0; *p = table[i](); }\n"
    "__device__ void *unused() { return malloc(4); }\n"
    "#ifdef HEAP\n"
    "__global__ void allocates(void **p) { *p = malloc(4); }\n"
    "#endif\n"
    "}\n";

static char *compile(const char *flags)
{
    const char *script = "echo \"$0\" >k.cu && nvcc -ptx -rdc=true $1 k.cu && cat k.ptx";
    CbCommand command = { CB_WORDS("sh", "-c", script, source, flags),
                          .dir = cb_shutdown_scratch() };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    g_assert_cmpint(result->exit_code, ==, 0);
    return g_strdup(result->out->str);
}

/* `variables` is NULL if they do not matter. */
static void expect(const char *ptx, const char *kernel, CbObstacle obstacle, const char *variables)
{
    g_autoptr(GBytes) rules = cb_rules_write(
        &(CbHookRule){ .action = CB_HOOK_COMPARE, .kernels = CB_WORDS(kernel), .ptx = ptx });
    g_autofree char *text = g_strndup(g_bytes_get_data(rules, NULL), g_bytes_get_size(rules));
    g_autofree char *wanted = g_strdup_printf("\n%s %d %d 0%s\n", kernel, CB_HOOK_COMPARE, obstacle,
                                              variables ? variables : "");
    if (!variables && strlen(text) > strlen(wanted))
        memcpy(text + strlen(wanted) - 1, "\n", 2);
    g_assert_cmpstr(text, ==, wanted);
}

static void test_kernels(const void *flags)
{
    g_autofree char *ptx = compile(flags);
    expect(ptx, "plain", CB_OBSTACLE_NONE, "");
    expect(ptx, "variables", CB_OBSTACLE_NONE, " cbias gtotal");
    expect(ptx, "polls", CB_OBSTACLE_HOST_MEMORY, "");
    expect(ptx, "managed", CB_OBSTACLE_MANAGED_VARIABLES, NULL);
    expect(ptx, "textured", CB_OBSTACLE_TEXTURES, NULL);
    expect(ptx, "constructs", CB_OBSTACLE_FUNCTION_POINTERS, NULL);
    expect(ptx, "calls", CB_OBSTACLE_FUNCTION_POINTERS, NULL);
    expect(ptx, "points", CB_OBSTACLE_FUNCTION_POINTERS, NULL);
    expect(ptx, "launches", CB_OBSTACLE_CHILD_KERNELS, NULL);
    expect(ptx, "absent", CB_OBSTACLE_MISMATCH, "");
}

static CbObstacle obstacle_of_pair(const char *own, const char *other, const char *kernel)
{
    g_autofree char *ptx = g_strconcat(own, other, NULL);
    g_autoptr(GBytes) rules = cb_rules_write(
        &(CbHookRule){ .kernels = CB_WORDS(kernel), .ptx = ptx, .own_length = strlen(own) });
    g_autofree char *text = g_strndup(g_bytes_get_data(rules, NULL), g_bytes_get_size(rules));
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    return (CbObstacle)g_ascii_strtoull(words[2], NULL, 10);
}

/* The hook would copy a table of addresses from one module to the other. */
static void test_private_pointers(void)
{
    g_autofree char *own = compile(""), *debug = compile("-G");
    expect(debug, "passes", CB_OBSTACLE_FUNCTION_POINTERS, NULL);
    g_assert_cmpint(obstacle_of_pair(own, debug, "passes"), ==, CB_OBSTACLE_NONE);
    for (const char *const *kernel = CB_WORDS("looks_up", "constructs", "calls", "points"); *kernel;
         kernel++)
        g_assert_cmpint(obstacle_of_pair(own, debug, *kernel), ==, CB_OBSTACLE_FUNCTION_POINTERS);
}

static void test_heap(void)
{
    g_autofree char *ptx = compile("-DHEAP");
    expect(ptx, "plain", CB_OBSTACLE_HEAP, "");
}

static void test_sweep_assembles(void)
{
    g_autofree char *cubin = g_build_filename(cb_shutdown_scratch(), "sweep.cubin", NULL);
    CbCommand command = { .argv = CB_WORDS("nvcc", "-cubin", "src/capture/preload/hook/sweep.ptx",
                                           "-o", cubin) };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, NULL);
    g_assert_cmpint(result->exit_code, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_true(cb_shutdown_prepare(NULL));
    g_test_add_data_func("/rules/optimised", "", test_kernels);
    g_test_add_data_func("/rules/debug", "-G", test_kernels);
    g_test_add_func("/rules/heap", test_heap);
    g_test_add_func("/rules/private-pointers", test_private_pointers);
    g_test_add_func("/sweep/assembles", test_sweep_assembles);
    int status = g_test_run();
    cb_shutdown_finish();
    return status;
}
