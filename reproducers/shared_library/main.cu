// One kernel template is instantiated in both a shared library and its program. Each has a copy of
// the CUDA runtime, and the library can end up launching through the program's copy.
//
// As it is:      passes in Release; cudaErrorMissingConfiguration in Debug
// Triggered by:  the host level, through what gcc 13 inlines. With
// -static-global-template-stub=false
//                and -device-entity-has-hidden-visibility=false, only MinSizeRel fails, by its -O1.
// Cause:         the build
#include "../check.h"
void lib_work(int *);
int main()
{
    int *d;
    CHECK(cudaMalloc(&d, 128));
    lib_work(d);
    SYNC();
    std::puts("ok");
}
