#include "resources.h"

#include <math.h>

enum {
    FACTOR = 10,
    LEAST_S = 5, /* a busy machine, or the driver's JIT, can delay even the quickest program */
    MS_PER_S = 1000,
};

void cb_short_limit_add_run(CbShortLimit *limit, double seconds)
{
    gint ms = (gint)CLAMP(seconds * MS_PER_S, 1, G_MAXINT);
    for (gint longest; (longest = g_atomic_int_get(&limit->longest_run_ms)) < ms;)
        g_atomic_int_compare_and_exchange(&limit->longest_run_ms, longest, ms);
}

double cb_short_limit_seconds(const CbShortLimit *limit)
{
    double longest_s = (double)g_atomic_int_get(&limit->longest_run_ms) / MS_PER_S;
    return longest_s > 0 ? MAX(FACTOR * longest_s, LEAST_S) : INFINITY;
}
