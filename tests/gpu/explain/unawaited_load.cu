// A tile is read after __syncthreads(), which does not wait for the bulk load that fills it.
#include "waits.h"

constexpr int BLOCKS = 16, BLOCK = 128, N = BLOCKS * BLOCK;

__global__ void addBias(const int *in, int *out)
{
    __shared__ alignas(128) int tile[BLOCK];
    __shared__ long long barrier;
    tile[threadIdx.x] = 0;
    if (threadIdx.x == 0)
        initBarrier(&barrier);
    publish();
    if (threadIdx.x == 0)
        loadBulk(tile, in + blockIdx.x * BLOCK, sizeof tile, &barrier);
    __syncthreads();
    int bias = computeBias();
    out[blockIdx.x * BLOCK + threadIdx.x] = tile[threadIdx.x] + bias;
    waitForPhase(&barrier, 0); // A block must not end before its copy.
}

int main()
{
    int *out = upload(std::vector<int>(N));
    addBias<<<BLOCKS, BLOCK>>>(upload(std::vector<int>(N, 7)), out);
    return compare(out, std::vector<int>(N, 7 + BIAS));
}
