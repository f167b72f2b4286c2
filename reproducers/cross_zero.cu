// The cross product of a vector with itself is zero only while both products are rounded, and a
// fused multiply-add rounds one. It looks like a ptxas bug, since ptxas does the fusing.
//
// As it is:  fails (exit 1)
// Cured by:  -fmad=false, -Xptxas -O0, -G
// Cause:     numerics
#include "check.h"

__global__ void cross(const float *v, float *out)
{
    *out = v[0] * v[3] - v[1] * v[2];
}

int main()
{
    float h[4] = { 0.1f, 0.7f, 0.1f, 0.7f }, r, *d;
    CHECK(cudaMalloc(&d, 20));
    CHECK(cudaMemcpy(d, h, 16, cudaMemcpyHostToDevice));
    cross<<<1, 1>>>(d, d + 4);
    SYNC();
    CHECK(cudaMemcpy(&r, d + 4, 4, cudaMemcpyDeviceToHost));
    std::printf("cross %g, want 0\n", r);
    return r != 0;
}
