// One warp gathers weights that another is still computing, since a barrier is missing. Each block
// computes for another length of time, so in some of them the race is close and the result varies.
// The optimiser also fuses the multiplications, which the test allows for.
#include "waits.h"

#include <cmath>

constexpr int BLOCKS = 2048, BLOCK = 64, N = BLOCKS * 32;

__host__ __device__ inline float computeWeight(int block, int lane)
{
    float weight = 1 + lane / 7.f;
    for (int i = 0; i < block % 512; i++)
        weight = weight * 0.999f + 0.01f;
    return weight;
}

// Takes about as long as computeWeight() does in an average block.
__host__ __device__ inline int follow(const int *next, int lane)
{
    for (int i = 0; i < 31; i++)
        lane = next[lane];
    return lane;
}

__global__ void gather(const int *next, float *scratch, float *out)
{
#ifdef GLOBAL_MEMORY
    float *weights = scratch + blockIdx.x * 32;
#else
    __shared__ float weights[32];
#endif
    int lane = threadIdx.x % 32;
    if (threadIdx.x < 32)
        weights[lane] = 0;
    __syncthreads();
    if (threadIdx.x < 32) {
        weights[lane] = computeWeight(blockIdx.x, lane);
    } else {
        int scale = computeBias() / BIAS;
        out[blockIdx.x * 32 + lane] = scale * weights[follow(next, lane)];
    }
}

int main()
{
    std::vector<int> next(32);
    for (int i = 0; i < 32; i++)
        next[i] = (i + 5) % 32;
    std::vector<float> got(N);
    float *out = upload(got);
    gather<<<BLOCKS, BLOCK>>>(upload(next), upload(got), out);
    if (cudaError_t error = cudaMemcpy(got.data(), out, N * sizeof *out, cudaMemcpyDefault)) {
        std::puts(cudaGetErrorString(error));
        return 2;
    }
    for (int i = 0; i < N; i++)
        if (std::fabs(got[i] - computeWeight(i / 32, follow(next.data(), i % 32))) > 0.01f)
            return 1;
    return 0;
}
