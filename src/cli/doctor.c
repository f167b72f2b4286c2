/* cudabisect doctor: what this machine can do, and how to fix what it cannot. */
#include "cli.h"
#include "cudabisect/base/json.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/toolchain/gpu.h"
#include "cudabisect/toolchain/toolkit.h"

#include <stdio.h>
#include <string.h>

enum { BUILD_TIMEOUT_S = 300 };

static const struct {
    const char *name, *use, *source;
} optional_tools[] = {
    { "compute-sanitizer", "explain's sanitizers", "the CUDA toolkit" },
    { "cuobjdump", "explain's machine code diff and built programs", "the CUDA toolkit" },
    { "nvdisasm", "explain's machine code diff", "the CUDA toolkit" },
    { "cmake", "CMake projects", "the package cmake" },
    { "cvise", "explain --reduce", "the package cvise" },
    { "sbatch", "run --slurm", "Slurm's client" },
};

/* `fix` is NULL if all is well. */
static void add_check(cJSON *checks, const char *name, const char *detail, const char *fix)
{
    g_autofree char *text = g_utf8_make_valid(detail, -1);
    cJSON *check = cb_json_append_object(checks);
    cJSON_AddStringToObject(check, "name", name);
    cJSON_AddBoolToObject(check, "ok", !fix);
    cJSON_AddStringToObject(check, "detail", text);
    cJSON_AddItemToObject(check, "fix", fix ? cJSON_CreateString(fix) : cJSON_CreateNull());
}

static gboolean build_empty_program(const CbToolkit *toolkit, GError **error)
{
    const char *dir = cb_shutdown_scratch();
    if (!cb_folder_write(dir, "empty.cu", "__global__ void k() {}\nint main() {}\n", error))
        return FALSE;
    CbCommand command = { .argv = CB_WORDS(toolkit->nvcc, "empty.cu"),
                          .dir = dir,
                          .timeout_s = BUILD_TIMEOUT_S };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result || cb_process_succeeded(result))
        return result != NULL;
    g_autofree char *text = cb_process_text(result);
    return cb_fail(error, CB_ERROR_SYSTEM, "an empty program does not build: %s", g_strstrip(text));
}

/* Whether anything can be built. */
static gboolean check_toolkit(cJSON *checks, const CbToolkit *toolkit, const GError *absence)
{
    if (!toolkit) {
        g_autofree char *cause = g_strndup(absence->message, strcspn(absence->message, "\n"));
        add_check(checks, "nvcc", cause, "install the CUDA toolkit, or name nvcc with --nvcc");
        return FALSE;
    }
    g_autofree char *detail = g_strdup_printf("%s at %s", toolkit->version, toolkit->nvcc);
    add_check(checks, "nvcc", detail, NULL);

    g_autoptr(GError) failure = NULL;
    if (!build_empty_program(toolkit, &failure)) {
        add_check(checks, "host compiler", failure->message,
                  "install a g++ that this toolkit supports, or name one in NVCC_CCBIN");
        return FALSE;
    }
    add_check(checks, "host compiler", toolkit->host_compiler ? toolkit->host_compiler : "works",
              NULL);
    return TRUE;
}

static void check_gpu(cJSON *checks, guint number, const CbGpu *gpu, const CbToolkit *toolkit)
{
    g_autofree char *name = g_strdup_printf("GPU %u", number);
    g_autofree char *detail = g_strdup_printf("%s, sm_%u", gpu->name, gpu->sm);
    g_autofree char *target = g_strdup_printf("-arch=sm_%u", gpu->sm);
    g_autoptr(GError) fault = NULL;
    if (!cb_gpu_check(gpu, &fault))
        add_check(checks, name, fault->message, "see nvidia-smi, or choose others with --gpus");
    else if (toolkit && !cb_toolkit_accepts(toolkit, CB_WORDS(target)))
        add_check(checks, name, detail, "use a toolkit that can make machine code for it");
    else
        add_check(checks, name, detail, NULL);
}

static void check_gpus(cJSON *checks, const CbGpus *gpus, const CbToolkit *toolkit)
{
    if (gpus->driver)
        add_check(checks, "driver", gpus->driver, NULL);
    if (gpus->absence)
        add_check(checks, "GPU", gpus->absence,
                  "install NVIDIA's driver and check CUDA_VISIBLE_DEVICES; until then, programs "
                  "that need a GPU are built but not run");
    for (guint i = 0; i < gpus->devices->len; i++)
        check_gpu(checks, i, gpus->devices->pdata[i], toolkit);
}

static void check_optional_tools(cJSON *checks, const CbToolkit *toolkit)
{
    for (guint i = 0; i < G_N_ELEMENTS(optional_tools); i++) {
        const char *name = optional_tools[i].name;
        g_autofree char *path =
            toolkit ? cb_toolkit_find_tool(toolkit, name) : g_find_program_in_path(name);
        g_autofree char *fix = g_strdup_printf("for %s, install it from %s", optional_tools[i].use,
                                               optional_tools[i].source);
        add_check(checks, name, path ? path : "not found (optional)", path ? NULL : fix);
    }
    g_autofree char *clang = cb_clang_find();
    add_check(checks, "clang", clang ? clang : "not found (optional)",
              clang ? NULL : "for explain's UBSan and second compiler, " CB_CLANG_ADVICE);
}

static void print_checks(const cJSON *checks)
{
    for (const cJSON *check = checks->child; check; check = check->next) {
        const char *fix = cJSON_GetStringValue(cJSON_GetObjectItem(check, "fix"));
        printf("%-3s %-18s %s\n", fix ? "no" : "ok",
               cJSON_GetObjectItem(check, "name")->valuestring,
               cJSON_GetObjectItem(check, "detail")->valuestring);
        if (fix)
            printf("%22s fix: %s\n", "", fix);
    }
}

CbExit cb_cli_doctor(char **argv, GError **error)
{
    static const CbUsage usage = {
        .summary =
            "Check the toolkit, the driver, the GPUs and the optional tools, and say how to\n"
            "fix what is wrong.",
        .example = "cudabisect doctor --nvcc /opt/cuda-12.8/bin/nvcc",
        .takes = CB_TAKES_JSON | CB_TAKES_MACHINE,
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (!args)
        return CB_EXIT_INPUT;
    if (*args->operands)
        return cb_fail_usage(error, "doctor takes only options, not '%s'", *args->operands);
    g_autoptr(CbGpus) gpus = cb_shutdown_prepare(error) ? cb_gpus_find(args->gpus, error) : NULL;
    if (!gpus)
        return CB_EXIT_INPUT;

    g_autoptr(GError) absence = NULL;
    const CbToolkit *toolkit = cb_toolkit_get(args->nvcc, &absence);
    g_autoptr(cJSON) document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "schema", 1);
    cJSON *checks = cJSON_AddArrayToObject(document, "checks");
    gboolean can_build = check_toolkit(checks, toolkit, absence);
    check_gpus(checks, gpus, toolkit);
    check_optional_tools(checks, toolkit);
    cJSON_AddBoolToObject(document, "can_build", can_build);

    g_autofree char *json = args->json ? cJSON_Print(document) : NULL;
    if (json)
        puts(json);
    else
        print_checks(checks);
    return can_build ? CB_EXIT_YES : CB_EXIT_UNJUDGED;
}
