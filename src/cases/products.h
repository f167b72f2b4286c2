/* The libraries that a project's build makes, and the user's own earlier copies of them. */
#ifndef CUDABISECT_CASES_PRODUCTS_H
#define CUDABISECT_CASES_PRODUCTS_H

#include "builder.h"

/* The loader prefers $LD_LIBRARY_PATH to a program's own run path. Where that has a library of the
 * same name as a CUDA library that was just built, this puts the new one's folder first. */
void cb_products_prefer_libraries(CbBuild *build);

#endif
