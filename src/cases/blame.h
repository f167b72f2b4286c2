/* Finds the compiler call that made a project's build fail. */
#ifndef CUDABISECT_CASES_BLAME_H
#define CUDABISECT_CASES_BLAME_H

#include "cudabisect/capture/records.h"

/* The call of nvcc among `records` that is to blame for the build's `result`, or NULL. A build may
 * try calls that it can do without. If the error that stopped it came after those, `whole`, which
 * is the diagnosis of `result`, is made to describe that error alone. */
const CbCallRecord *cb_blame_find(const GPtrArray *records, const CbProcessResult *result,
                                  CbDiagnosis *whole);

#endif
