// Stands in for the CUDA runtime, and refuses each launch unless $FEW_REGISTERS is set.
#include <cstdlib>

struct Dim3 {
    unsigned x, y, z;
};

struct Attributes {
    size_t bytes[3];
    int max_threads, registers;
};

bool launched;
static Dim3 pushed_block;
static const char *kernel_name;

extern "C" {
void __cudaRegisterFunction(void *, void *, void *, const char *name)
{
    kernel_name = name;
}

int __cudaPushCallConfiguration(Dim3, Dim3 block)
{
    pushed_block = block;
    return 0;
}

int __cudaPopCallConfiguration(Dim3 *, Dim3 *block, size_t *shared_bytes)
{
    *block = pushed_block;
    *shared_bytes = 0;
    return 0;
}

int __cudaLaunchKernel()
{
    launched = std::getenv("FEW_REGISTERS");
    return launched ? 0 : 701;
}

int cudaLaunchKernel()
{
    return __cudaLaunchKernel();
}

int cudaFuncGetAttributes(Attributes *attributes)
{
    *attributes = { {}, 640, 96 };
    return 0;
}

int cudaFuncGetName(const char **name)
{
    *name = kernel_name;
    return 0;
}

#define UNUSED(name)                                                                               \
    int name()                                                                                     \
    {                                                                                              \
        return 0;                                                                                  \
    }
UNUSED(__cudaRegisterFatBinary)
UNUSED(__cudaRegisterFatBinaryEnd)
UNUSED(__cudaUnregisterFatBinary)
UNUSED(__cudaInitModule)
UNUSED(__cudaGetKernel)
}
