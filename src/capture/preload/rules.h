/* The rules for writes that this process was started with; see watch_format.h. */
#ifndef CUDABISECT_CAPTURE_PRELOAD_RULES_H
#define CUDABISECT_CAPTURE_PRELOAD_RULES_H

#include "cudabisect/capture/watch_format.h"

/* The rule for the absolute `path`. Sets `rest` to what follows the rule's folder in it. */
CbWriteRule cb_rule_for(const char *path, const char **rest);

#endif
