/* The files that a project's build makes, and the user's own earlier copies of them. */
#ifndef CUDABISECT_CASES_PRODUCTS_H
#define CUDABISECT_CASES_PRODUCTS_H

#include "builder.h"

/* The loader prefers $LD_LIBRARY_PATH to a program's own run path. Where that has a namesake of a
 * CUDA library that was just built, this puts the new one's folder first. */
void cb_products_prefer_libraries(CbBuild *build);

/* Call the first just before the build command starts in the folder `work`. The second removes all
 * that has been written there since, but for CMake's files, which hold the list of tests. */
gboolean cb_products_mark_start(const char *work, GError **error);
void cb_products_remove(const char *work);

#endif
