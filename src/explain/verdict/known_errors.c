/* The usual causes of well-known failures. */
#include "../experiments.h"

#include <string.h>

typedef struct {
    const char *cause, *fix;
} Cause;

typedef struct {
    const char *name;
    const char *pattern; /* in the CUDA error's name, or in the build's diagnostic */
    Cause causes[6];     /* the likeliest first */
} Failure;

static const Failure failures[] = {
    { "an invalid device function",
      "cudaErrorInvalidDeviceFunction|cudaErrorSymbolNotFound",
      { { "a kernel's declaration and definition differ", "make them alike, even in const" },
        { "a kernel is instantiated under __CUDA_ARCH__", "use the macro only inside bodies" },
        { "no code was built for this GPU", "add its target with -arch or -gencode" },
        { "a library and its user both hold the kernel", "keep one copy, or use -cudart shared" },
        { "an -rdc object missed the device link", "give every object to nvcc -dlink" } } },
    { "a missing configuration",
      "cudaErrorMissingConfiguration",
      { { "a library and its user both hold the kernel", "keep one copy, or hide its symbols" },
        { "two copies of the static runtime share a launch", "link all with -cudart shared" },
        { "a kernel is called as a plain function", "launch it with <<<...>>>" } } },
    { "a missing kernel image",
      "cudaErrorNoKernelImageForDevice",
      { { "no code was built for this GPU", "add its target with -arch or -gencode" },
        { "the PTX is for a newer GPU", "add an older compute_NN target" },
        { "a target such as sm_90a fits one GPU alone", "add the plain target" },
        { "CUDA_FORCE_PTX_JIT is set, with no PTX", "unset it, or add a compute_NN target" },
        { "a prebuilt library lacks this GPU", "list its targets with cuobjdump -lelf" } } },
    { "PTX that the driver refuses",
      "cudaErrorUnsupportedPtxVersion",
      { { "the toolkit is newer than the driver", "build machine code, as with -arch=native" },
        { "a prebuilt library has only newer PTX", "update the driver" } } },
    { "a launch out of resources",
      "cudaErrorLaunchOutOfResources",
      { { "a block needs more registers than there are", "add __launch_bounds__ to the kernel" },
        { "-G or a low level takes more registers", "use -maxrregcount, or smaller blocks" },
        { "the block size is fixed in the source", "ask cudaOccupancyMaxPotentialBlockSize()" },
        { "cuLaunchKernel() is given the wrong arguments", "check their number and sizes" } } },
    { "an unresolved device symbol",
      "Unresolved extern function|nvlink .*Undefined reference|__cudaRegisterLinkedBinary",
      { { "device code calls into another file", "build both with -rdc=true" },
        { "CMake compiles each file as a whole program", "set CUDA_SEPARABLE_COMPILATION" },
        { "an object or library missed the device link", "give it to nvcc -dlink" },
        { "the function is in a shared library", "device code links only statically" },
        { "its declaration and definition differ", "compare their types and __device__" } } },
};

static char *make_table(const Cause *causes)
{
    int width = 0;
    for (const Cause *row = causes; row->cause; row++)
        width = MAX(width, (int)strlen(row->cause));
    GString *table = g_string_new(NULL);
    g_string_append_printf(table, "%-*s  %s\n", width, "Cause", "What to do");
    for (const Cause *row = causes; row->cause; row++)
        g_string_append_printf(table, "%-*s  %s\n", width, row->cause, row->fix);
    return g_string_free(table, FALSE);
}

static gboolean run(CbExplainState *state, G_GNUC_UNUSED GError **error)
{
    const char *seen =
        state->evidence.build_fails ? state->sides->failure->detail : state->evidence.failure->name;
    for (const Failure *failure = failures; failure < failures + G_N_ELEMENTS(failures);
         failure++) {
        if (!seen || !g_regex_match_simple(failure->pattern, seen, G_REGEX_RAW, 0))
            continue;
        g_autoptr(GString) list = g_string_new(NULL);
        for (const Cause *row = failure->causes; row->cause; row++)
            g_string_append_printf(list, "%s%s", list->len > 0 ? "; " : "", row->cause);
        cb_explain_say(state, "The usual causes of %s are: %s.", failure->name, list->str);

        g_autofree char *title = g_strconcat("Usual causes of ", failure->name, NULL);
        g_autofree char *table = make_table(failure->causes);
        cb_explanation_attach(state->explanation, title, table);
        state->evidence.well_known = TRUE;
    }
    return TRUE;
}

static gboolean applies(G_GNUC_UNUSED const CbEvidence *evidence)
{
    return TRUE;
}

const CbExperiment cb_experiment_known_errors = {
    .name = "Usual causes",
    .applies = applies,
    .run = run,
};
