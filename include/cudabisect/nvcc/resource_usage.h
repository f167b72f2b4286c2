/* What ptxas and nvlink say, under -v, that each kernel uses. */
#ifndef CUDABISECT_NVCC_RESOURCE_USAGE_H
#define CUDABISECT_NVCC_RESOURCE_USAGE_H

#include <glib.h>

typedef struct {
    const char *metric;   /* CB_METRIC_REGISTERS, CB_METRIC_SPILLS or CB_METRIC_STACK */
    const char *function; /* interned, and mangled: the first kernel or function that uses most */
    guint amount;
} CbResourceUse;

/* A CbResourceUse for each of the three metrics, from what a build printed; or none if it names no
 * kernel. Of several GPU targets, the one that uses most counts. */
GArray *cb_resource_usage_read(const char *printed);

#endif
