// A second file, with a kernel and a variable that have no part in any failure.
__device__ int visits;

__global__ void visit()
{
    visits++;
}
