// The sine of a large angle is lost when fast math replaces sinf() by an intrinsic.
//
// As it is:      passes
// Triggered by:  -use_fast_math (exit 1), and none of the four flags that it implies
// Cause:         numerics
#include "check.h"

#include <cmath>

__global__ void sine(float *v)
{
    *v = sinf(*v);
}

int main()
{
    float x = 1.0e6f, r, *d;
    CHECK(cudaMalloc(&d, 4));
    CHECK(cudaMemcpy(d, &x, 4, cudaMemcpyHostToDevice));
    sine<<<1, 1>>>(d);
    SYNC();
    CHECK(cudaMemcpy(&r, d, 4, cudaMemcpyDeviceToHost));
    std::printf("sine %g, want %g\n", r, std::sin((double)x));
    return std::fabs(r - std::sin((double)x)) > 1e-4;
}
