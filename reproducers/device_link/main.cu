// Calls a device function from a library, which the Makefile names on the host link only.
//
// As it is:      does not build: nvlink reports an undefined reference
// Cured by:      -lhelper on the device link. `nvcc main.cu helper.cu` is cured by -rdc=true.
// Cause:         the build
#include "../check.h"
extern __device__ int triple(int);
__global__ void apply(int *v)
{
    *v = triple(14);
}
int main()
{
    int *d, h;
    CHECK(cudaMalloc(&d, 4));
    apply<<<1, 1>>>(d);
    SYNC();
    CHECK(cudaMemcpy(&h, d, 4, cudaMemcpyDeviceToHost));
    std::printf("value %d, want 42\n", h);
    return h != 42;
}
