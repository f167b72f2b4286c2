// There is no race, but the test wants an exact sum. Each 1 that is added after the large value is
// rounded away, and only with -G is that value slow enough to come last.
#include "sums.h"

constexpr int BLOCKS = 16, BLOCK = 128, N = BLOCKS * BLOCK;

__global__ void sum(const float *in, Sum *total)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float value = i == 0 ? LARGE * (computeBias() / BIAS) : i < BLOCK ? 0 : in[i];
    add(total, toSum(value));
}

int main()
{
    Sum *total = upload(std::vector<Sum>(1));
    sum<<<BLOCKS, BLOCK>>>(upload(std::vector<float>(N, 1)), total);
    return compare(total, std::vector<Sum>(1, toSum(double{ LARGE } + (N - BLOCK))));
}
