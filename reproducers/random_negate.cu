// Negates random 16-bit samples. ptxas fails to wrap -(-32768), and only some runs draw that
// sample, so the failure comes and goes.
//
// As it is:  fails about one run in three (exit 1)
// Cured by:  -Xptxas -O0, -Xcicc -O0, -G
// Cause:     the compiler (ptxas)
#include "check.h"

#include <random>
#include <vector>

constexpr int N = 26624;

__global__ void negate(const short *sample, int *wide)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    short flipped = (short)-sample[i];
    wide[i] = flipped;
}

int main()
{
    std::mt19937 draw{ std::random_device{}() };
    std::vector<short> sample(N);
    std::vector<int> wide(N);
    for (short &s : sample)
        s = (short)draw();
    short *in;
    int *out;
    CHECK(cudaMalloc(&in, N * 2));
    CHECK(cudaMalloc(&out, N * 4));
    CHECK(cudaMemcpy(in, sample.data(), N * 2, cudaMemcpyHostToDevice));
    negate<<<N / 256, 256>>>(in, out);
    SYNC();
    CHECK(cudaMemcpy(wide.data(), out, N * 4, cudaMemcpyDeviceToHost));
    for (int i = 0; i < N; i++)
        if (wide[i] != (short)-sample[i]) {
            std::printf("sample %d: -(%d) gave %d\n", i, sample[i], wide[i]);
            return 1;
        }
    std::puts("all negated");
}
