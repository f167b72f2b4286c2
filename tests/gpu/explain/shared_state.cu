// The ptxas bug of reproducers/three_kernels.cu, in kernels that hand on their results in
// __device__ variables. Run from two modules, they would not see each other's work.
#include "../../../reproducers/check.h"

__constant__ int step;
__device__ int pos[32], past_end[32], slack[32], over[32], sum;

__global__ void prepare()
{
    int t = threadIdx.x;
    pos[t] = step * t - 60;
    past_end[t] = step * t - 110;
    slack[t] = 0;
}

__global__ void overshoot()
{
    int t = threadIdx.x;
    over[t] = max(max(-pos[t], past_end[t]), slack[t]);
}

__global__ void total()
{
    atomicAdd(&sum, over[threadIdx.x]);
}

int main()
{
    int five = 5, got, want = 0;
    CHECK(cudaMemcpyToSymbol(step, &five, sizeof five));
    prepare<<<1, 32>>>();
    overshoot<<<1, 32>>>();
    total<<<1, 32>>>();
    SYNC();
    CHECK(cudaMemcpyFromSymbol(&got, sum, sizeof got));
    for (int t = 0; t < 32; t++) {
        int at = 5 * t - 60;
        want += at < 0 ? -at : at > 50 ? at - 50 : 0;
    }
    std::printf("sum %d, want %d\n", got, want);
    return got != want;
}
