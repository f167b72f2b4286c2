/* The programs, libraries and objects that a project's build has made. */
#ifndef CUDABISECT_CASES_PRODUCTS_H
#define CUDABISECT_CASES_PRODUCTS_H

#include "builder.h"

/* The loader prefers $LD_LIBRARY_PATH to a program's own run path. Where that would give the test
 * an older copy of a library that was just built, this puts the new one's folder first. */
void cb_products_prefer_libraries(CbBuild *build);

/* Removes them all, and any other binary file of the build, since they may have been copied into
 * one. Text files stay, so that the test still finds its scripts and its list of tests. */
void cb_products_remove(const CbBuild *build);

#endif
