// What stands in for each approximate instruction of PTX, under CB_PTX_EXACT.
#define EXACT(name, value)                                                                         \
    extern "C" __device__ float __cudabisect_##name(float x)                                       \
    {                                                                                              \
        return value;                                                                              \
    }

EXACT(sin, sinf(x))
EXACT(cos, cosf(x))
EXACT(ex2, exp2(double(x)))
EXACT(lg2, log2(double(x)))
EXACT(tanh, tanh(double(x)))
EXACT(rsqrt, 1 / sqrt(double(x)))
