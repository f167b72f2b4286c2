#include "../check.h"
#include "affine.h"
void lib_work(int *v)
{
    launch(affine<int>, v, 2, 1, 2, 1);
    SYNC();
}
