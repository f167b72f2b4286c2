// Linked into a program to tell of the kernel launches that the CUDA runtime refuses, whether or
// not the program checks. The linker's --wrap puts these functions between the two. It appends to
// the file $CUDABISECT_LAUNCH_LOG, since the program's output may be hidden: "started" as the
// program starts, and for each refusal
//
//     refused ERROR THREADS SHARED_BYTES REGISTERS MAX_THREADS KERNEL
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace
{

struct Dim3 {
    unsigned x, y, z;
};

struct Config { // the start of cudaLaunchConfig_t
    Dim3 grid, block;
    size_t shared_bytes;
};

struct Attributes { // cudaFuncAttributes, with room for the fields of later toolkits
    size_t shared_bytes, constant_bytes, local_bytes;
    int max_threads, registers;
    int more[128];
};

// Since toolkit 13, a launch names its kernel by a handle that the program got for it earlier.
struct Handle {
    const void *handle, *function;
};

const int MAX_REPORTS = 16;
Handle handles[4096];
int n_handles, n_reports;

void add_to_log(const char *format, ...)
{
    const char *path = getenv("CUDABISECT_LAUNCH_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    va_list values;
    va_start(values, format);
    vfprintf(log, format, values);
    va_end(values);
    fclose(log);
}

__attribute__((constructor)) void start()
{
    add_to_log("started\n");
}

} // namespace

// A project may link programs that have no CUDA runtime, or an older one.
#define WEAK extern "C" __attribute__((weak))
WEAK int cudaFuncGetAttributes(Attributes *, const void *);
WEAK int cudaFuncGetName(const char **, const void *);
WEAK int __real___cudaGetKernel(const void **, const void *);

static int check(int error, const void *kernel, Dim3 block, size_t shared_bytes)
{
    // cudaErrorInvalidValue, InvalidConfiguration, LaunchOutOfResources, CooperativeLaunchTooLarge
    if ((error != 1 && error != 9 && error != 701 && error != 720) ||
        __sync_fetch_and_add(&n_reports, 1) >= MAX_REPORTS)
        return error;
    for (int i = 0; i < n_handles; i++)
        if (handles[i].handle == kernel)
            kernel = handles[i].function;
    Attributes attributes = Attributes();
    const char *name = "?";
    if (cudaFuncGetAttributes)
        cudaFuncGetAttributes(&attributes, kernel);
    if (cudaFuncGetName)
        cudaFuncGetName(&name, kernel);
    add_to_log("refused %d %u %zu %d %d %s\n", error, block.x * block.y * block.z,
            shared_bytes, attributes.registers, attributes.max_threads, name);
    return error;
}

// Each shared library may have a runtime of its own, so each keeps its own wrappers.
#define WRAPPER extern "C" __attribute__((visibility("hidden")))

WRAPPER int __wrap___cudaGetKernel(const void **handle, const void *function)
{
    int error = __real___cudaGetKernel(handle, function);
    if (!error && n_handles < int(sizeof handles / sizeof *handles) / 2) {
        Handle &entry = handles[__sync_fetch_and_add(&n_handles, 1)];
        entry.handle = *handle;
        entry.function = function;
    }
    return error;
}

#define WRAP_LAUNCH(name)                                                                          \
    WEAK int __real_##name(const void *, Dim3, Dim3, void **, size_t, void *);                     \
    WRAPPER int __wrap_##name(const void *kernel, Dim3 grid, Dim3 block, void **arguments,         \
                              size_t shared_bytes, void *stream)                                   \
    {                                                                                              \
        int error = __real_##name(kernel, grid, block, arguments, shared_bytes, stream);           \
        return check(error, kernel, block, shared_bytes);                                          \
    }

#define WRAP_CONFIGURED_LAUNCH(name)                                                               \
    WEAK int __real_##name(const Config *, const void *, void **);                                 \
    WRAPPER int __wrap_##name(const Config *config, const void *kernel, void **arguments)          \
    {                                                                                              \
        int error = __real_##name(config, kernel, arguments);                                      \
        return config ? check(error, kernel, config->block, config->shared_bytes) : error;         \
    }

WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)
WRAP_LAUNCH(cudaLaunchCooperativeKernel)
WRAP_LAUNCH(cudaLaunchCooperativeKernel_ptsz)
WRAP_CONFIGURED_LAUNCH(cudaLaunchKernelExC)
WRAP_CONFIGURED_LAUNCH(cudaLaunchKernelExC_ptsz)
