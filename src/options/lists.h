/* Where the order of options matters. */
#ifndef CUDABISECT_OPTIONS_LISTS_H
#define CUDABISECT_OPTIONS_LISTS_H

#include "cudabisect/options/options.h"

/* nvcc keeps the order of the options in one queue, and sorts the queues apart. */
typedef enum {
    CB_QUEUE_NONE, /* its place makes no difference */
    CB_QUEUE_HEADERS,
    CB_QUEUE_TOOLS,
    CB_QUEUE_LINK,
    CB_N_QUEUES,
} CbQueue;

CbQueue cb_option_queue(const CbOption *option);

#endif
