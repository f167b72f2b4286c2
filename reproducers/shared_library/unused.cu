#include "affine.h"
void never_called(int *v)
{
    launch(affine<int>, v, 3, 1, 3, 1);
}
