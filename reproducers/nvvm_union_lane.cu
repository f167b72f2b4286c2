// A uint4 in a union with 64-bit members is stored whole, then updated field by field, and the read
// of .z is answered with .y. Only one member is ever used, so no aliasing rule is broken. The PTX
// is already wrong, so no ptxas level hides it.
//
// As it is:  fails (exit 1) with toolkits 12.0 to 13.0
// Cured by:  -Xcicc -O0, -G, toolkit 13.2
// Cause:     the compiler (NVVM's Global Value Numbering)
#include "check.h"

union Cell {
    ulonglong2 wide[2];
    uint4 words;
};

__global__ void mirror_and_swap(const uint4 *in, uint4 *out)
{
    __shared__ Cell cell[32];
    unsigned t = threadIdx.x;
    uint4 *mine = &cell[t].words;
    *mine = in[t];
    mine->x = __brev(mine->x);
    mine->y = __brev(mine->y);
    mine->z = __brev(mine->z);
    mine->w = __brev(mine->w);
    __syncthreads();
    out[t] = cell[t ^ 1].words;
}

static unsigned mirror(unsigned v)
{
    unsigned r = 0;
    for (int b = 0; b < 32; b++)
        r |= (v >> b & 1) << (31 - b);
    return r;
}

int main()
{
    unsigned in[128], out[128] = {};
    for (unsigned i = 0; i < 128; i++)
        in[i] = i + 1;
    unsigned *d = upload(out);
    mirror_and_swap<<<1, 32>>>((const uint4 *)upload(in), (uint4 *)d);
    SYNC();
    download(out, d);
    for (int i = 0; i < 128; i++)
        if (out[i] != mirror(in[i ^ 4])) {
            std::printf("FAIL: word %d is %08x, want %08x\n", i, out[i], mirror(in[i ^ 4]));
            return 1;
        }
    std::puts("PASS");
    return 0;
}
