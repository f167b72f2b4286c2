// The ptxas bug of reproducers/three_kernels.cu, in a kernel that also counts with libcu++. Only
// with -G does that call through a pointer to a function.
#include "waits.h"

#include <cuda/atomic>

__global__ void overshoot(const int *v, int *out, int *count)
{
    int t = threadIdx.x;
    out[t] = max(max(-v[t], v[32 + t]), v[64 + t]);
    cuda::atomic_ref<int, cuda::thread_scope_device>(*count).fetch_add(1,
                                                                       cuda::memory_order_relaxed);
}

int main()
{
    std::vector<int> v(96), wanted(32);
    for (int t = 0; t < 32; t++) {
        int at = 5 * t - 60;
        v[t] = at;
        v[32 + t] = at - 50;
        wanted[t] = at < 0 ? -at : at > 50 ? at - 50 : 0;
    }
    int *out = upload(std::vector<int>(32));
    overshoot<<<1, 32>>>(upload(v), out, upload(std::vector<int>(1)));
#ifdef UNTESTED
    return cudaDeviceSynchronize() != cudaSuccess;
#else
    return compare(out, wanted);
#endif
}
