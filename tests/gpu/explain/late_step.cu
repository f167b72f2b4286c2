// Steps of three kernels over 192 MB. The ptxas bug of reproducers/three_kernels.cu shows only from
// step 1,400 on.
#include <cstdio>

#ifndef STEPS
#define STEPS 2000
#endif

constexpr int CELLS = 24 << 20, LANES = 1024;

__global__ void fill(float *field, int *state)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    field[i] = (i * 7 % 101) * 0.37f;
    if (i < 3 * LANES)
        state[i] = 0;
}

__global__ void diffuse(const float *from, float *to, int n)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i > 0 && i < n - 1)
        to[i] = from[i] * 0.5f + 0.25f * from[i - 1] + 0.2499f * from[i + 1];
}

__global__ void drift(int *state, int step)
{
    int t = threadIdx.x;
    state[t] = step < 1400 ? 0 : (t % 7) - 3;
    state[LANES + t] = -1;
    state[2 * LANES + t] = -2;
}

__global__ void overshoot(const int *pos, const int *past_end, const int *slack, int *out)
{
    int t = threadIdx.x;
    out[t] = max(max(-pos[t], past_end[t]), slack[t]);
}

int main()
{
    float *from, *to;
    int *state, *out;
    cudaMalloc(&from, CELLS * sizeof(float));
    cudaMalloc(&to, CELLS * sizeof(float));
    cudaMalloc(&state, 3 * LANES * sizeof(int));
    cudaMalloc(&out, LANES * sizeof(int));
    fill<<<CELLS / 256, 256>>>(from, state);
    for (int step = 0; step < STEPS; step++) {
        diffuse<<<CELLS / 256, 256>>>(from, to, CELLS);
        float *old = from;
        from = to;
        to = old;
        drift<<<1, LANES>>>(state, step);
        overshoot<<<1, LANES>>>(state, state + LANES, state + 2 * LANES, out);
    }

    int got[LANES], wrong = 0;
    cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
    for (int t = 0; t < LANES; t++)
        wrong += got[t] != (3 - t % 7 > -1 ? 3 - t % 7 : -1);
    std::printf("%d lanes are wrong\n", wrong);
    return wrong != 0;
}
