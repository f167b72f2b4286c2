/* A steady estimate of the time that is left, from counts of work that ends in bursts. */
#ifndef CUDABISECT_BASE_ESTIMATE_H
#define CUDABISECT_BASE_ESTIMATE_H

#include <glib.h>

/* Start with `width`, and the rest zero. Times are seconds since the work began. */
typedef struct {
    guint width; /* how many items are worked on at once */
    guint done, asked;
    double updated_s;
    double target_s; /* the end, at the rate up to the last item that was done */
    double end_s;    /* follows `target_s` slowly; 0 while there is no estimate */
} CbEstimate;

/* Returns the seconds that the items asked for will still take, or 0 if that is not known: too few
 * are done, or they are overdue. */
double cb_estimate_update(CbEstimate *estimate, double now_s, guint done, guint asked);

#endif
