/* Works out from a module's PTX what the hook must know about its kernels. */
#ifndef CUDABISECT_REPLAY_RULES_H
#define CUDABISECT_REPLAY_RULES_H

#include "cudabisect/replay/hook.h"

/* The content of the module's file of rules; see hook_format.h. */
GBytes *cb_rules_write(const CbHookRule *rule);

#endif
