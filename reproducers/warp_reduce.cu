// A warp reduces through shared memory with no __syncwarp(), which is a data race.
//
// As it is:  fails (exit 1)
// Cured by:  -Xcicc -O0, -G
// Cause:     the program
#include "check.h"

__global__ void reduce(int *out)
{
    __shared__ int s[64];
    int t = threadIdx.x;
    s[t] = t + 1;
    s[t + 32] = 0;
    __syncthreads();
    s[t] += s[t + 16];
    s[t] += s[t + 8];
    s[t] += s[t + 4];
    s[t] += s[t + 2];
    s[t] += s[t + 1];
    if (t == 0)
        *out = s[0];
}

int main()
{
    int *d, h;
    CHECK(cudaMalloc(&d, 4));
    reduce<<<1, 32>>>(d);
    SYNC();
    CHECK(cudaMemcpy(&h, d, 4, cudaMemcpyDeviceToHost));
    std::printf("sum %d, want 528\n", h);
    return h != 528;
}
