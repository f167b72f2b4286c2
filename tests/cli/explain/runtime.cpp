// Stands in for the CUDA runtime and the GPU. The program fails if the kernel that it is asked
// about was registered with a module whose PTX matches FAILS, unless it also matches PASSES. It
// prints $SAY if the module matches $SAY_IF. These are extended regular expressions. A module
// that calls the first of UBSan's handlers prints what that handler would.
//
// usage: PROGRAM KERNEL FAILS [PASSES]      build with: -arch=compute_90 -no-compress -cudart=none
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <regex.h>

struct Wrapper {
    int magic, version;
    const char *module;
};

static struct {
    const char *name, *module;
} kernels[16];
static int n_kernels;

extern "C" {
void *__cudaRegisterFatBinary(Wrapper *wrapper)
{
    return wrapper;
}

void __cudaRegisterFunction(Wrapper *wrapper, void *, void *, const char *name)
{
    kernels[n_kernels++] = { name, wrapper->module };
}

#define UNUSED(name)                                                                               \
    void name()                                                                                    \
    {                                                                                              \
    }
UNUSED(__cudaRegisterFatBinaryEnd)
UNUSED(__cudaUnregisterFatBinary)
UNUSED(__cudaRegisterVar)
UNUSED(__cudaPushCallConfiguration)
UNUSED(__cudaInitModule)
UNUSED(__cudaPopCallConfiguration)
UNUSED(__cudaGetKernel)
UNUSED(__cudaLaunchKernel)
UNUSED(cudaLaunchKernel)
}

static bool matches(const char *module, const char *pattern)
{
    uint64_t size;
    std::memcpy(&size, module + 8, sizeof size);
    char *text = static_cast<char *>(std::calloc(size + 1, 1));
    for (uint64_t i = 0; i < size; i++)
        text[i] = module[16 + i] > 0 ? module[16 + i] : ' ';
    regex_t regex;
    return pattern && !regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) &&
           !regexec(&regex, text, 0, nullptr, 0);
}

int main(int, char **argv)
{
    for (int i = 0; i < n_kernels; i++) {
        if (!std::strstr(kernels[i].name, argv[1]))
            continue;
        if (matches(kernels[i].module, "call[^;]*__cyg_profile_func_enter_bare"))
            std::puts("cudabisect-ubsan: started");
        if (matches(kernels[i].module, std::getenv("SAY_IF")))
            std::puts(std::getenv("SAY"));
        if (matches(kernels[i].module, argv[2]) && !matches(kernels[i].module, argv[3]))
            return 1;
    }
    return 0;
}
