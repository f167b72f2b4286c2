// The kinds of floating-point atomic, of which a macro chooses one. After LARGE, a Sum has no digit
// left for 1, but it has one for any multiple of 128.
#include "waits.h"

#if defined HALF2
#include <cuda_fp16.h>
using Sum = __half2;
constexpr float LARGE = 1 << 12;
#elif defined DOUBLE
using Sum = double;
constexpr float LARGE = 1ll << 59;
#else
using Sum = float;
constexpr float LARGE = 1 << 30;
#endif

#ifdef LIBCUDACXX
#include <cuda/atomic>
#endif

__host__ __device__ inline Sum toSum(double value)
{
#ifdef HALF2
    return __float2half2_rn(value);
#else
    return value;
#endif
}

__device__ inline void add(Sum *total, Sum value)
{
#if defined LIBCUDACXX
    cuda::atomic_ref<Sum, cuda::thread_scope_device>(*total).fetch_add(value,
                                                                       cuda::memory_order_relaxed);
#elif defined CACHE_HINT
    asm volatile("{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy; "
                 "red.global.add.L2::cache_hint.f32 [%0], %1, policy; }" ::"l"(
                     __cvta_generic_to_global(total)),
                 "f"(value)
                 : "memory");
#else
    atomicAdd(total, value);
#endif
}
