// The grid has more threads than there are items, and an assertion says so. -DNDEBUG hides it.
#include <cassert>
#include <cstdio>

__global__ void visit(unsigned count)
{
    assert(threadIdx.x < count);
}

int main()
{
    visit<<<1, 32>>>(31);
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
