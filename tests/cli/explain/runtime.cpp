// Stands in for the CUDA runtime and the GPU. The program fails if the kernel that it is asked
// about was registered with a module whose PTX holds a given text.
//
// usage: PROGRAM KERNEL TEXT      build with: -arch=compute_90 -no-compress -cudart=none
#include <cstdint>
#include <cstring>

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
UNUSED(__cudaInitModule)
UNUSED(__cudaPopCallConfiguration)
UNUSED(__cudaGetKernel)
UNUSED(__cudaLaunchKernel)
UNUSED(cudaLaunchKernel)
}

int main(int, char **argv)
{
    for (int i = 0; i < n_kernels; i++) {
        uint64_t size;
        std::memcpy(&size, kernels[i].module + 8, sizeof size);
        if (std::strstr(kernels[i].name, argv[1]) &&
            memmem(kernels[i].module + 16, size, argv[2], std::strlen(argv[2])))
            return 1;
    }
    return 0;
}
