#pragma once
// A kernel template, instantiated in both the library and the program, and a generic launcher.
template <class T> __global__ void affine(T *v, T a, T b, T c, T d)
{
    v[threadIdx.x] = (v[threadIdx.x] * a + b) * c + d;
}

template <class Kernel, class... Args> inline void launch(Kernel kernel, Args... args)
{
    kernel<<<1, 32>>>(args...);
}
