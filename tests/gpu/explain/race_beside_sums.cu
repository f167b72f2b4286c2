// One warp adds up weights that another is still loading, since a barrier is missing. The sum is
// exact in any order.
#include "sums.h"

constexpr int BLOCKS = 16, BLOCK = 64, N = BLOCKS * 32;

__global__ void sum(const float *in, Sum *total)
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
        add(total, toSum(scale * weights[lane]));
    }
}

int main()
{
    Sum *total = upload(std::vector<Sum>(1));
    sum<<<BLOCKS, BLOCK>>>(upload(std::vector<float>(N, 0.5f)), total);
    return compare(total, std::vector<Sum>(1, toSum(N * 0.5)));
}
