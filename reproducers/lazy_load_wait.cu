// A running kernel waits for a second one. With lazy loading, the first launch of the second waits
// for the GPU to go idle, so they never overlap. Real programs hang; this one gives up after 0.3 s.
//
// As it is:  fails (exit 1)
// Cured by:  CUDA_MODULE_LOADING=EAGER
// Cause:     the program
#include "check.h"

__device__ unsigned long long now_ns()
{
    unsigned long long t;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
    return t;
}

__global__ void listen(int *state)
{
    unsigned long long start = now_ns();
    for (int turn = 0; turn < 1000000 && now_ns() - start < 300000000ull; turn++) {
        if (atomicAdd(&state[0], 0)) {
            state[1] = 1;
            return;
        }
        __nanosleep(1000);
    }
}

__global__ void ring(int *state)
{
    atomicExch(&state[0], 1);
}

int main()
{
    int state[2] = {};
    int *d = upload(state);
    cudaStream_t a, b;
    REQUIRE(cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking));
    REQUIRE(cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking));
    REQUIRE(cudaDeviceSynchronize());
    listen<<<1, 1, 0, a>>>(d);
    ring<<<1, 1, 0, b>>>(d);
    SYNC();
    download(state, d);
    if (!state[1]) {
        std::puts("FAIL: the listener gave up before the second kernel ran");
        return 1;
    }
    std::puts("PASS");
    return 0;
}
