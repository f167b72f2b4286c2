// A block writes global memory and then fetches it with a bulk load. Only __syncthreads() is
// between the two, which does not order plain stores with a bulk copy.
#include "waits.h"

constexpr int BLOCKS = 132, BLOCK = 1024, EACH = 8, TILE = EACH * BLOCK, N = BLOCKS * TILE;

__global__ void copyBack(int *scratch, int *out)
{
    __shared__ alignas(128) int tile[TILE];
    __shared__ long long barrier;
    scratch += blockIdx.x * TILE;
    if (threadIdx.x == 0)
        initBarrier(&barrier);
    publish();
    // Each store of a warp goes to many sectors, and so is slow.
    for (int i = 0; i < EACH; i++)
        scratch[threadIdx.x * EACH + i] = 7;
    __syncthreads();
    int bias = computeBias();
    loadBulk(tile, scratch, sizeof tile, &barrier);
    waitForPhase(&barrier, 0);
    for (int i = threadIdx.x; i < TILE; i += BLOCK)
        out[blockIdx.x * TILE + i] = tile[i] + bias;
}

int main()
{
    int *out = upload(std::vector<int>(N));
    copyBack<<<BLOCKS, BLOCK>>>(upload(std::vector<int>(N)), out);
    return compare(out, std::vector<int>(N, 7 + BIAS));
}
