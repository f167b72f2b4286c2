// A correct program that two flags make worse. Each thread keeps 64 numbers in registers, so
// -maxrregcount=32 makes ptxas spill them to local memory; and -G makes the loop many times slower.
// Only a limit shows either. The argument is the number of rounds.
#include "check.h"

constexpr int COUNT = 64, THREADS = 128, BLOCKS = 1024;

__host__ __device__ unsigned mix(unsigned seed, int rounds)
{
    unsigned state[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        state[i] = seed * 2654435761u + i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            state[i] = state[i] * state[(i + 23) % COUNT] + (2 * i + 1);
    }
    unsigned sum = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sum ^= state[i];
    return sum;
}

__global__ void mix_all(unsigned *sums, int rounds)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    sums[thread] = mix(thread, rounds);
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? std::atoi(argv[1]) : 10000;
    unsigned *sums;
    cudaEvent_t start, end;
    REQUIRE(cudaMalloc(&sums, BLOCKS * THREADS * sizeof *sums));
    REQUIRE(cudaEventCreate(&start));
    REQUIRE(cudaEventCreate(&end));

    mix_all<<<BLOCKS, THREADS>>>(sums, 1); // Loads the kernel, which is not to be timed.
    REQUIRE(cudaEventRecord(start));
    mix_all<<<BLOCKS, THREADS>>>(sums, rounds);
    REQUIRE(cudaEventRecord(end));
    SYNC();

    float milliseconds;
    unsigned first[2];
    REQUIRE(cudaEventElapsedTime(&milliseconds, start, end));
    download(first, sums);
    std::printf("kernel: %.3f ms\n", milliseconds);
    return first[1] != mix(1, rounds);
}
