/* The steps that look at the user's files and tools as they are now; see CbStepKind.
 *
 * Each asks the host compiler itself, since only it knows how it searches: a list of the files that
 * it found last time says nothing about a new one that it would find first. */
#ifndef CUDABISECT_NVCC_SCAN_H
#define CUDABISECT_NVCC_SCAN_H

#include "work.h"

/* Each fills in `yield`, or fails with the step's trouble. */
gboolean cb_look_at_source(const CbWork *work, CbStepResult *yield, GError **error);
gboolean cb_look_at_headers(const CbWork *work, CbStepResult *yield, GError **error);
gboolean cb_look_at_libraries(const CbWork *work, CbStepResult *yield, GError **error);
gboolean cb_look_at_tools(const CbWork *work, CbStepResult *yield, GError **error);

#endif
