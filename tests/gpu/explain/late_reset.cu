// Block 0 sets the totals while all the other blocks add to them. It is among the even blocks and
// has warps of both kinds, so no delay of such a group cures that.
#define WORK 30000
#include "waits.h"

constexpr int BLOCKS = 64, BLOCK = 128, DAYS = 2000;

__host__ __device__ inline int addInterest(int amount, int days)
{
    for (int day = 0; day < days; day++)
        amount += (amount >> 12) + (amount & 1);
    return amount;
}

__global__ void post(int *amounts, int *totals, int days)
{
    int *own = amounts + blockIdx.x * BLOCK + threadIdx.x;
    int amount = *own;
    if (blockIdx.x == 0) {
        *own = 0;
        totals[threadIdx.x] = addInterest(amount, days);
    } else {
        *own = computeBias();
        atomicAdd(totals + threadIdx.x, amount);
    }
}

int main()
{
    int *totals = upload(std::vector<int>(BLOCK));
    post<<<BLOCKS, BLOCK>>>(upload(std::vector<int>(BLOCKS * BLOCK, 9999)), totals, DAYS);
    return compare(totals, std::vector<int>(BLOCK, addInterest(9999, DAYS) + (BLOCKS - 1) * 9999));
}
