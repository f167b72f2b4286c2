// A strided sum whose constant step lets ptxas unroll the loop, as ptxas 7.5 did wrongly. It is the
// control: a report that blames any flag here is wrong.
//
// As it is:      passes
// Triggered by:  nothing
#include "check.h"

#include <vector>

constexpr int N = 50000;

__global__ void total(const int *v, int *out)
{
    int s = 0;
    for (int i = threadIdx.x; i < N; i += 32)
        s += v[i];
    atomicAdd(out, s);
}

int main()
{
    std::vector<int> h(N + 256, 1000000);
    int want = 0;
    for (int i = 0; i < N; i++)
        want += h[i] = i % 7;
    int *v, *out, got;
    CHECK(cudaMalloc(&v, h.size() * 4));
    CHECK(cudaMalloc(&out, 4));
    CHECK(cudaMemset(out, 0, 4));
    CHECK(cudaMemcpy(v, h.data(), h.size() * 4, cudaMemcpyHostToDevice));
    total<<<1, 32>>>(v, out);
    SYNC();
    CHECK(cudaMemcpy(&got, out, 4, cudaMemcpyDeviceToHost));
    std::printf("sum %d, want %d\n", got, want);
    return got != want;
}
