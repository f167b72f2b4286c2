// One warp adds up weights that another is still loading, since a barrier is missing. The sum is
// exact in any order.
#include "waits.h"

constexpr int BLOCKS = 16, BLOCK = 64, N = BLOCKS * 32;

__global__ void sum(const float *in, float *total)
{
    __shared__ float weights[32];
    int lane = threadIdx.x % 32;
    if (threadIdx.x < 32)
        weights[lane] = 0;
    __syncthreads();
    if (threadIdx.x < 32) {
        weights[lane] = in[blockIdx.x * 32 + lane];
    } else {
        int scale = computeBias() / BIAS;
        atomicAdd(total, scale * weights[lane]);
    }
}

int main()
{
    float *total = upload(std::vector<float>(1));
    sum<<<BLOCKS, BLOCK>>>(upload(std::vector<float>(N, 0.5f)), total);
    return compare(total, std::vector<float>(1, N * 0.5f));
}
