// Three kernels in a row. ptxas drops the minus sign in `overshoot` when it fuses the two max()
// calls into one instruction.
//
// As it is:  fails (exit 1) on sm_90 with toolkits 12.8 to 13.2
// Cured by:  -Xptxas -O0, -Xcicc -O1, -Xcicc -O0, -G, toolkit 12.4
// Cause:     the compiler (ptxas)
#include "check.h"

__global__ void prepare(int *v)
{
    int t = threadIdx.x;
    v[t] = 5 * t - 60;
    v[32 + t] = 5 * t - 110;
    v[64 + t] = 0;
}

__global__ void overshoot(const int *pos, const int *past_end, const int *slack, int *out)
{
    int t = threadIdx.x;
    out[t] = max(max(-pos[t], past_end[t]), slack[t]);
}

static __global__ void total(const int *v, int *sum)
{
    atomicAdd(sum, v[threadIdx.x]);
}

int main()
{
    int *d, got, want = 0;
    CHECK(cudaMalloc(&d, 1024));
    CHECK(cudaMemset(d, 0, 1024));
    prepare<<<1, 32>>>(d);
    overshoot<<<1, 32>>>(d, d + 32, d + 64, d + 96);
    total<<<1, 32>>>(d + 96, d + 128);
    SYNC();
    CHECK(cudaMemcpy(&got, d + 128, 4, cudaMemcpyDeviceToHost));
    for (int t = 0; t < 32; t++) {
        int pos = 5 * t - 60;
        want += pos < 0 ? -pos : pos > 50 ? pos - 50 : 0;
    }
    std::printf("sum %d, want %d\n", got, want);
    return got != want;
}
