// Host code doubles a capacity, and looks for overflow only afterwards. The optimiser knows that
// twice a positive int is positive, and drops the check. No CUDA call is made, so it needs no GPU.
//
// As it is:      passes
// Triggered by:  -O1, -O2, -O3 (exit 1)
// Cause:         the program
#include <cstdio>

// The next capacity of a growing buffer, or 0 if it can grow no more.
static int grow(int capacity)
{
    if (capacity <= 0)
        return 16;
    int doubled = capacity * 2;
    if (doubled < 0)
        return 0;
    return doubled;
}

int main()
{
    volatile int capacity = 1 << 30;
    int grown = grow(capacity);
    std::printf("capacity %d, want 0\n", grown);
    return grown != 0;
}
