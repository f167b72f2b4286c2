/* The short time limit of a case: far more than any of its runs that finished has taken. A run that
 * passes it has probably hung. Any thread may use it. */
#ifndef CUDABISECT_RUN_SHORT_LIMIT_H
#define CUDABISECT_RUN_SHORT_LIMIT_H

#include <glib.h>

/* Starts as zero. */
typedef struct {
    gint longest_run_ms; /* atomic; 0 until a run has finished */
} CbShortLimit;

/* Tells it of a run that ended by itself. */
void cb_short_limit_add_run(CbShortLimit *limit, double seconds);

/* The limit; infinite until a run has finished. */
double cb_short_limit_seconds(const CbShortLimit *limit);

#endif
