// A tile is filled again while wgmma still reads it: the wait leaves one group pending, or with
// -DNO_WAIT there is none. All elements of the tile are equal, so its layout does not matter.
#include "waits.h"

#include <cuda_fp16.h>

#ifndef DEPTH
#define DEPTH 8
#endif

// Several blocks share each SM, so that a wgmma has to queue for the tensor cores.
constexpr int BLOCKS = 528, BLOCK = 128, N = BLOCKS * BLOCK;

#define FOUR(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])

__device__ __forceinline__ void multiply(unsigned (&sums)[32], unsigned long long tile)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f16.f16.f16 "
                 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, "
                 "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                 "%32, %32, 1, 1, 1, 0, 0;"
                 : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
                 : "l"(tile)
                 : "memory");
}

__device__ __forceinline__ void waitIf(int condition)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p wgmma.wait_group.sync.aligned 1; }"
                 :
                 : "r"(condition)
                 : "memory");
}

__global__ void square(int *out)
{
// -arch=sm_90a also makes PTX for compute_90, which has no wgmma.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    __shared__ alignas(128) uint4 tile[2 * BLOCK];
    // No swizzle. Matrices of 8 by 8 are 128 bytes apart along K, and 256 along M and N.
    unsigned long long descriptor = (sharedAddress(tile) & 0x3ffff) >> 4 | 8 << 16 | 16ull << 32;
    unsigned sums[32] = {};
#pragma unroll 1
    for (int round = 0; round < 4; round++) {
        unsigned pair = 0x3c003c00 + round * 0x04000400; // Two halves of 2 to the power of `round`.
        tile[BLOCK + threadIdx.x] = tile[threadIdx.x] = make_uint4(pair, pair, pair, pair);
        publish();
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            multiply(sums, descriptor);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#if defined PREDICATED
        waitIf(gridDim.x > 1);
#elif !defined NO_WAIT
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
#endif
        __syncthreads();
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    int total = 0;
#pragma unroll
    for (int i = 0; i < 32; i++) {
        asm volatile("" : "+r"(sums[i])::"memory");
        total += __half2int_rn(__ushort_as_half(sums[i] >> 16));
    }
    out[blockIdx.x * BLOCK + threadIdx.x] = total;
#endif
}

int main()
{
    int *out = upload(std::vector<int>(N));
    square<<<BLOCKS, BLOCK>>>(out);
    return compare(out, std::vector<int>(N, 32 * DEPTH * 16 * (1 + 4 + 16 + 64)));
}
