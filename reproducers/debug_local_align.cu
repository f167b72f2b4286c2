// A local array with 4-byte alignment is written through a 16-byte vector pointer. Optimised, it
// lives in registers and all is well; on the stack, it faults.
//
// As it is:      passes
// Triggered by:  -G, -Xcicc -O1, -Xcicc -O0 (cudaErrorMisalignedAddress)
// Cause:         the program
#include "check.h"

struct Tile {
    int scale;
    int item[4];
};

__device__ void load16(void *to, const void *from)
{
    *(int4 *)to = *(const int4 *)from;
}

__global__ void sum_rows(const int *in, int scale, int *out)
{
    unsigned t = threadIdx.x;
    Tile tile[2]; // 20 bytes apart: the two item arrays cannot both be 16-byte aligned
    int sum = 0;
#pragma unroll
    for (int k = 0; k < 2; k++) {
        tile[k].scale = scale;
        load16(tile[k].item, in + 8 * t + 4 * k);
        sum +=
            tile[k].scale * (tile[k].item[0] + tile[k].item[1] + tile[k].item[2] + tile[k].item[3]);
    }
    out[t] = sum;
}

int main()
{
    int in[256], out[32] = {};
    for (int i = 0; i < 256; i++)
        in[i] = i;
    int *d = upload(out);
    sum_rows<<<1, 32>>>(upload(in), 3, d);
    SYNC();
    download(out, d);
    for (int t = 0; t < 32; t++)
        if (out[t] != 3 * (64 * t + 28)) {
            std::printf("FAIL: row %d sums to %d, want %d\n", t, out[t], 3 * (64 * t + 28));
            return 1;
        }
    std::puts("PASS");
    return 0;
}
