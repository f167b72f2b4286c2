/* Tells what an earlier build left in a project from what the project is made of. */
#ifndef CUDABISECT_CASES_STALE_H
#define CUDABISECT_CASES_STALE_H

#include "tree.h"

/* Turns those plain files of `tree` that compilers made into products or stale entries. */
void cb_stale_mark(CbTree *tree);

/* The stale entry that a failed build under `mirror` missed, judging by its `log`; or NULL. */
const CbEntry *cb_stale_missed(const CbTree *tree, const char *mirror, const char *log);

#endif
