// References into a struct of arrays, behind a bounds guard that relies on signed overflow. The
// optimiser drops the guard, and the kernel reads far outside the arrays.
//
// As it is:  fails (cudaErrorIllegalAddress)
// Cured by:  -Xcicc -O0, -G
// Cause:     the program
#include "check.h"

#include <climits>

struct Cells {
    float *level;
    float *inflow;
};

__device__ void advance(const Cells &cells, int index, int stride)
{
    int next = index + 100;
    if (next > index) {
        float &level = cells.level[next];
        level += cells.inflow[next] * stride;
    }
}

__global__ void step(Cells cells, int index)
{
    advance(cells, index, 2);
}

int main()
{
    float *d;
    CHECK(cudaMalloc(&d, 2048));
    CHECK(cudaMemset(d, 0, 2048));
    step<<<1, 1>>>(Cells{ d, d + 256 }, INT_MAX - 5);
    SYNC();
    std::puts("stepped");
}
