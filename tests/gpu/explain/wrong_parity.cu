// The wait for a bulk load has the parity of the phase before, and so it ends at once. With
// -DNO_WAIT there is only __syncthreads(), which does not wait for the load either.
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
    loadBulk(tile, in + blockIdx.x * BLOCK, sizeof tile, &barrier);
#ifdef NO_WAIT
    __syncthreads();
#else
    waitForPhase(&barrier, 1);
#endif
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
