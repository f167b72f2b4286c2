// A device function that lives in a library of its own.
__device__ int triple(int x)
{
    return 3 * x;
}
