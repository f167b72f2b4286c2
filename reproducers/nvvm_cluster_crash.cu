// Two branches leave a pointer aimed at the block's own or at the cluster's shared memory, and it
// is read after they join. It needs sm_90 or later to build, and no GPU to show the crash.
//
// As it is:  passes with toolkit 13.0; cicc crashes with 13.2
// Cured by:  -Xcicc -O1, -G
// Cause:     the compiler (NVVM)
#include "check.h"

#include <cooperative_groups.h>

__global__ void __cluster_dims__(2, 1, 1) fill_table(int base, int *out)
{
    __shared__ int table[64];
    auto cluster = cooperative_groups::this_cluster();
    unsigned rank = cluster.block_rank(), t = threadIdx.x;
    int *view = table;
    if (base <= 64) { // small job: one block does it all
        if (rank == 0)
            view[t] = t;
        __syncthreads();
    } else { // large job: each block writes half
        cluster.sync();
        view = cluster.map_shared_rank(table, 0);
        if (t / 32 == rank)
            view[t] = base + t;
        cluster.sync();
    }
    if (rank == 0)
        out[t] = view[t];
}

int main()
{
    int out[64] = {};
    int *d = upload(out);
    fill_table<<<2, 64>>>(500, d);
    SYNC();
    download(out, d);
    for (int i = 0; i < 64; i++)
        if (out[i] != 500 + i) {
            std::printf("FAIL: slot %d is %d, want %d\n", i, out[i], 500 + i);
            return 1;
        }
    std::puts("PASS");
    return 0;
}
