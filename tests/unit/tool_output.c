#include "cudabisect/toolchain/tool_output.h"

#define P "========= "
#define BANNER P "COMPUTE-SANITIZER\n"
#define API_ERROR                                                                                  \
    P "Program hit cudaErrorInvalidDeviceFunction (error 98) due to \"invalid device function\" "  \
      "on CUDA API call to cudaLaunchKernel.\n" P "    Saved host backtrace\n" P "\n"

typedef struct {
    const char *path, *text, *fault, *unusable;
} SanitizerCase;

static const SanitizerCase sanitizer_cases[] = {
    { "/sanitizer/clean", BANNER P "ERROR SUMMARY: 0 errors\n", NULL, NULL },
    { "/sanitizer/clean-racecheck",
      BANNER P "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)\n", NULL, NULL },
    { "/sanitizer/clean-though-the-program-fails",
      "sum 3, want 4" BANNER P "Target application returned an error\n" P "ERROR SUMMARY: 0 errors",
      NULL, NULL },
    { "/sanitizer/api-error-is-no-fault", BANNER API_ERROR API_ERROR P "ERROR SUMMARY: 2 errors\n",
      NULL, NULL },
    { "/sanitizer/programs-own-words-are-no-fault",
      "Invalid __global__ read\n============ Stack overflow\n" BANNER P "ERROR SUMMARY: 0 errors\n",
      NULL, NULL },
    { "/sanitizer/bad-access",
      BANNER API_ERROR P "Invalid __global__ read of size 4 bytes\n" P
                         "    at add(const Cells &, int)+0x70 in my grid.cu:10\n" P
                         "    by thread (0,0,0) in block (0,0,0)\n" P "\n" P
                         "ERROR SUMMARY: 2 errors\n",
      "Invalid __global__ read of size 4 bytes at my grid.cu:10", NULL },
    { "/sanitizer/older-layout",
      BANNER P "Invalid __shared__ write of size 4 bytes\n" P
               "    at 0x70 in /src/x.cu:40:fill(int *)\n",
      "Invalid __shared__ write of size 4 bytes at /src/x.cu:40", NULL },
    { "/sanitizer/no-line-numbers",
      BANNER P "Uninitialized __global__ memory read of size 4 bytes\n" P
               "    at sum(int *)+0x70\n",
      "Uninitialized __global__ memory read of size 4 bytes at sum(int *)", NULL },
    { "/sanitizer/race-that-is-a-warning",
      BANNER P "Warning: Race reported between Read access at sum(int *)+0x90 in a.cu:8\n" P
               "    and Write access at sum(int *)+0xb0 in a.cu:9 [64 hazards]\n" P "\n" P
               "RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)\n",
      "Race reported between Read access at a.cu:8 and Write access at a.cu:9", NULL },
    { "/sanitizer/barrier",
      BANNER P "Barrier error detected. Divergent thread(s) in block.\n" P
               "    at wait()+0x10 in a.cu:3\n",
      "Barrier error detected. Divergent thread(s) in block at a.cu:3", NULL },
    { "/sanitizer/wgmma",
      BANNER P "Warpgroup MMA sequence error detected. Mismatching PC\n" P
               "    at mma()+0x10 in a.cu:3\n",
      "Warpgroup MMA sequence error detected. Mismatching PC at a.cu:3", NULL },
    { "/sanitizer/overflow-of-barriers",
      BANNER P "Warning: Detected overflow of tracked cuda::barrier structures.\n" P
               "Race reported between Read access at f()+0x1\n" P
               "RACECHECK SUMMARY: 0 hazards displayed\n",
      NULL, "Warning: Detected overflow of tracked cuda::barrier structures." },
    { "/sanitizer/refused-device",
      BANNER P "Error: Device not supported. See the manual\n" P "ERROR SUMMARY: 1 error\n", NULL,
      "Error: Device not supported. See the manual" },
    { "/sanitizer/untracked-launch",
      BANNER P "Warning: Errors might go undetected.\n" P "ERROR SUMMARY: 0 errors\n", NULL,
      "Warning: Errors might go undetected." },
    { "/sanitizer/never-attached",
      BANNER P "Error: Target application terminated before first instrumented API call\n", NULL,
      "Error: Target application terminated before first instrumented API call" },
    { "/sanitizer/killed", BANNER, NULL, "it did not finish" },
    { "/sanitizer/silent", "", NULL, "it did not finish" },
    { "/sanitizer/trap-is-neither",
      BANNER P "Trace/breakpoint trap\n" P "    at k()+0x10\n" P "ERROR SUMMARY: 1 error\n", NULL,
      "Trace/breakpoint trap" },
};

static void test_sanitizer(const void *data)
{
    const SanitizerCase *row = data;
    g_auto(CbSanitizerLog) log = cb_tool_output_sanitizer(row->text);
    g_assert_cmpstr(log.fault, ==, row->fault);
    g_assert_cmpstr(log.unusable, ==, row->unusable);
    g_assert_true(!log.report == !row->fault);
}

#define FIRST_RUN                                                                                  \
    "BISECT: running pass (1) Dead Global Elimination on module (<unnamed>)\n"                     \
    "BISECT: running pass (2) Global Value Numbering on function (_Z1kPi)\n"                       \
    "BISECT: running pass (3) Unroll loops on loop\n"                                              \
    "BISECT: NOT running pass (4) SROA on function (_Z1kPi)\n"
#define SECOND_RUN                                                                                 \
    "BISECT: running pass (1) Dead Global Elimination on module (<unnamed>)\n"                     \
    "BISECT: running pass (2) SROA on function (_Z1kPi)\n"

typedef struct {
    const char *path, *text;
    guint number, n_runs, n_passes;
    const char *name, *function;
} PassCase;

static const PassCase pass_cases[] = {
    { "/passes/on-a-function", FIRST_RUN, 2, 1, 3, "Global Value Numbering", "_Z1kPi" },
    { "/passes/on-a-module", FIRST_RUN, 1, 1, 3, "Dead Global Elimination", NULL },
    { "/passes/on-a-loop", FIRST_RUN, 3, 1, 3, "Unroll loops", NULL },
    { "/passes/not-run", FIRST_RUN, 4, 1, 3, NULL, NULL },
    { "/passes/runs-agree", FIRST_RUN SECOND_RUN, 1, 2, 3, "Dead Global Elimination", NULL },
    { "/passes/runs-disagree", FIRST_RUN SECOND_RUN, 2, 2, 3, NULL, NULL },
    { "/passes/none", "warning: unused\n", 1, 0, 0, NULL, NULL },
};

static void test_passes(const void *data)
{
    const PassCase *row = data;
    g_auto(CbPassLog) log = cb_tool_output_passes(row->text, row->number);
    g_assert_cmpuint(log.n_runs, ==, row->n_runs);
    g_assert_cmpuint(log.n_passes, ==, row->n_passes);
    g_assert_cmpstr(log.name, ==, row->name);
    g_assert_cmpstr(log.function, ==, row->function);
}

#define ENTRY(name, target, stack, registers)                                                      \
    "ptxas info    : Compiling entry function '" name "' for '" target "'\n"                       \
    "ptxas info    : Function properties for " name "\n"                                           \
    "    " stack " bytes stack frame, 4 bytes spill stores, 12 bytes spill loads\n"                \
    "ptxas info    : Used " registers " registers, used 0 barriers\n"

static void test_resources(void)
{
    const char *text = ENTRY("kk", "sm_80", "0", "9") ENTRY("k", "sm_80", "8", "20")
        ENTRY("k", "sm_100", "0", "40") ENTRY("k", "sm_90a", "16", "30");
    CbResources used;
    g_assert_true(cb_tool_output_resources(text, "k", 90, &used));
    g_assert_cmpuint(used.sm, ==, 90);
    g_assert_cmpuint(used.registers, ==, 30);
    g_assert_cmpuint(used.stack_bytes, ==, 16);
    g_assert_cmpuint(used.spill_store_bytes, ==, 4);
    g_assert_cmpuint(used.spill_load_bytes, ==, 12);
    g_assert_true(cb_tool_output_resources(text, "k", 86, &used));
    g_assert_cmpuint(used.registers, ==, 20);
    g_assert_false(cb_tool_output_resources(text, "k", 75, &used));
    g_assert_false(cb_tool_output_resources(text, "other", 90, &used));
}

static void test_sass(void)
{
    g_autofree char *code = cb_tool_output_sass(
        "\t\tFunction : k\n"
        "   /*0000*/        LDC R1, c[0x0][0x28] ;   /* 0x00000a00ff017b82 */\n"
        "                                            /* 0x000e300000000800 */\n"
        "   /*0010*/   @!P0 BRA 0x790 ;              /* 0x0000000000000947 */\n"
        "   /*0020*/        MOV R0, 0x28 ;           /* 0x0000002800007802 */\n"
        "   /*0030*/        BRA 0x30;                /* 0xfffffffc00fc7947 */\n"
        "   /*0040*/        NOP;                     /* 0x0000000000007918 */\n");
    g_assert_cmpstr(code, ==,
                    "LDC R1, c[0x0][0x28]\n@!P0 BRA <address>\nMOV R0, 0x28\nBRA <address>\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(sanitizer_cases); i++)
        g_test_add_data_func(sanitizer_cases[i].path, &sanitizer_cases[i], test_sanitizer);
    for (guint i = 0; i < G_N_ELEMENTS(pass_cases); i++)
        g_test_add_data_func(pass_cases[i].path, &pass_cases[i], test_passes);
    g_test_add_func("/resources/newest-target-that-runs", test_resources);
    g_test_add_func("/sass/no-addresses", test_sass);
    return g_test_run();
}
