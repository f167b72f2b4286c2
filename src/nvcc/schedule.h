/* Takes the steps of many builds at once, each distinct step once, longest path first. */
#ifndef CUDABISECT_NVCC_SCHEDULE_H
#define CUDABISECT_NVCC_SCHEDULE_H

#include "disk_cache.h"
#include "graph.h"

typedef struct CbSchedule CbSchedule;

/* Borrows its arguments. With no `shelf`, no graph may be cached. It has at most a thread for each
 * slot, and no thread of its own ever waits for another: a step that some other build is taking is
 * put by until that is done. */
CbSchedule *cb_schedule_new(CbSlots *slots, CbDiskCache *shelf);
void cb_schedule_free(CbSchedule *schedule);

/* Blocks until the graph's steps have their yields, and returns NULL; or returns the step at which
 * nvcc would have stopped, the first that did not succeed. Any thread may call it. */
const CbStep *cb_schedule_run(CbSchedule *schedule, CbGraph *graph);

#endif
