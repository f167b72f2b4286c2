// The wait leaves one bulk store pending, as if there were two tiles; with -DNO_WAIT there is no
// wait. The only tile is then filled again, from the end that the store reads last.
#include "waits.h"

constexpr int BLOCKS = 16, BLOCK = 256, TILE = 8192, ROUNDS = 3, N = BLOCKS * ROUNDS * TILE;

// Only the block's first thread starts the store.
__device__ void storeBulk(void *to, const void *from, int bytes)
{
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %3, 0; "
                 "@p cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; "
                 "@p cp.async.bulk.commit_group; }" ::"l"(to),
                 "r"(sharedAddress(from)), "r"(bytes), "r"(threadIdx.x)
                 : "memory");
}

__global__ void fill(int *out)
{
    __shared__ alignas(128) int tile[TILE];
    for (int round = 0; round < ROUNDS; round++) {
        int index = blockIdx.x * ROUNDS + round, value = index + computeBias();
        for (int i = 1; i <= TILE / BLOCK; i++)
            tile[TILE - i * BLOCK + threadIdx.x] = value;
        publish();
        storeBulk(out + index * TILE, tile, sizeof tile);
#ifndef NO_WAIT
        if (threadIdx.x == 0)
            asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
#endif
        __syncthreads();
    }
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

int main()
{
    std::vector<int> wanted(N);
    int *out = upload(wanted);
    fill<<<BLOCKS, BLOCK>>>(out);
    for (int i = 0; i < N; i++)
        wanted[i] = i / TILE + BIAS;
    return compare(out, wanted);
}
