// One warp polls a flag a bounded number of times, and another sets it late. The load is weak, so
// ptxas may hoist it out of the loop.
//
// As it is:  fails (exit 1)
// Cured by:  -Xptxas -O1, -Xptxas -O0, -G
// Cause:     the program
#include "check.h"

__global__ void poll(int *flag, int *seen, int tries)
{
    if (threadIdx.x == 32) {
        long long t0 = clock64();
        while (clock64() - t0 < 20000) {
        }
        *(volatile int *)flag = 1;
    } else if (threadIdx.x == 0) {
        int any = 0;
#pragma unroll 1
        for (int i = 0; i < tries; i++) {
            int v;
            asm volatile("ld.global.u32 %0, [%1];" : "=r"(v) : "l"(flag) : "memory");
            any |= v;
        }
        *seen = any;
    }
}

int main()
{
    int *d, h;
    CHECK(cudaMalloc(&d, 8));
    CHECK(cudaMemset(d, 0, 8));
    poll<<<1, 64>>>(d, d + 1, 200000);
    SYNC();
    CHECK(cudaMemcpy(&h, d + 1, 4, cudaMemcpyDeviceToHost));
    std::printf("flag %s\n", h ? "seen" : "never seen");
    return !h;
}
