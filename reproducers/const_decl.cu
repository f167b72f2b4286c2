// A kernel template that is declared without, and defined with, const on its parameters. The
// launch then asks for a kernel that was never registered.
//
// As it is:  fails (cudaErrorInvalidDeviceFunction)
// Cured by:  no compiler flag; -DMATCHING_CONST makes the two agree
// Cause:     the program
#include "check.h"

#ifdef MATCHING_CONST
template <class T> __global__ static void fill(T *const, const size_t);
#else
template <class T> __global__ static void fill(T *, size_t);
#endif

int main()
{
    unsigned *d, h[8];
    CHECK(cudaMalloc(&d, sizeof h));
    CHECK(cudaMemset(d, 0, sizeof h));
    fill<<<1, 8>>>(d, size_t{ 8 });
    SYNC();
    CHECK(cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost));
    std::printf("last %u, want 7\n", h[7]);
    return h[7] != 7;
}

template <class T> __global__ void fill(T *const out, const size_t n)
{
    if (threadIdx.x < n)
        out[threadIdx.x] = threadIdx.x;
}
