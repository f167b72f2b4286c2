/* Runs the steps of many graphs at once: steps with one key only once, the longest path first. */
#ifndef CUDABISECT_NVCC_SCHEDULE_H
#define CUDABISECT_NVCC_SCHEDULE_H

#include "disk_cache.h"
#include "graph.h"

typedef struct CbSchedule CbSchedule;

/* Borrows its arguments. With no `cache`, no graph may be `cached`. It has at most a thread for
 * each slot, and none blocks on another: a step that is running already is queued for its result.
 */
CbSchedule *cb_schedule_new(CbSlots *slots, CbDiskCache *cache);
void cb_schedule_free(CbSchedule *schedule);

/* Runs the graph. Returns NULL, or the first step in nvcc's order that did not succeed. Any thread
 * may call it. */
const CbStep *cb_schedule_run(CbSchedule *schedule, CbGraph *graph);

#endif
