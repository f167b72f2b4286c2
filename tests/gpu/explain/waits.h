// What the programs of waits.sh and function-pointers.sh share.
#include <cstdio>
#include <cstring>
#include <vector>

#ifndef WORK
#define WORK 2000
#endif

constexpr int BIAS = WORK * (WORK + 1) / 2;

// Returns BIAS. The optimiser folds the loop. With -G it outlasts any copy.
__device__ inline int computeBias()
{
    int sum = 0;
    for (int i = 1; i <= WORK; i++)
        sum += i;
    return sum;
}

__device__ inline unsigned sharedAddress(const void *pointer)
{
    return (unsigned)__cvta_generic_to_shared(pointer);
}

// Makes the block's writes of shared memory visible to bulk copies and to wgmma.
__device__ inline void publish()
{
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
}

__device__ inline void initBarrier(long long *barrier)
{
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(sharedAddress(barrier)) : "memory");
}

// Only the block's first thread starts the load. A predicate, not a branch, sees to that.
__device__ inline void loadBulk(void *to, const void *from, int bytes, long long *barrier)
{
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %4, 0; "
                 "@p mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2; "
                 "@p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3]; }" ::"r"(sharedAddress(to)),
                 "l"(from), "r"(bytes), "r"(sharedAddress(barrier)), "r"(threadIdx.x)
                 : "memory");
}

__device__ inline void waitForPhase(long long *barrier, int parity)
{
    int done = 0;
#pragma unroll 1
    for (int tries = 0; tries < 1 << 16 && !done; tries++)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; "
                     "selp.b32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(sharedAddress(barrier)), "r"(parity)
                     : "memory");
}

template <typename T> T *upload(const std::vector<T> &values)
{
    T *device = nullptr;
    cudaMalloc(&device, values.size() * sizeof(T));
    cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

// The exit status: 0 if `device` holds `wanted`, 1 if it does not, and 2 after an error of CUDA.
template <typename T> int compare(const T *device, const std::vector<T> &wanted)
{
    std::vector<T> got(wanted.size());
    cudaMemcpy(got.data(), device, got.size() * sizeof(T), cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) {
        std::puts(cudaGetErrorString(error));
        return 2;
    }
    bool is_wrong = std::memcmp(got.data(), wanted.data(), got.size() * sizeof(T)) != 0;
    if (is_wrong)
        std::puts("the result is wrong");
    return is_wrong;
}
