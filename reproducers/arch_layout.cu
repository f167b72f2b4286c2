// A struct whose layout follows __CUDA_ARCH__, so that host and device disagree from 9.0 on.
//
// As it is:  fails (exit 1) when built for sm_90 or later
// Cured by:  -arch=compute_80
// Cause:     the program
#include "check.h"

struct Args {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    int cluster;
#endif
    int value;
};

__global__ void read(const Args *a, int *out)
{
    *out = a->value;
}

int main()
{
    int h[3] = { 42, 0, 0 }, *d;
    CHECK(cudaMalloc(&d, 12));
    CHECK(cudaMemcpy(d, h, 12, cudaMemcpyHostToDevice));
    read<<<1, 1>>>((Args *)d, d + 2);
    SYNC();
    CHECK(cudaMemcpy(h, d + 2, 4, cudaMemcpyDeviceToHost));
    std::printf("value %d, want 42\n", h[0]);
    return h[0] != 42;
}
