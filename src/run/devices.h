/* Shares out the GPUs, each to one program at a time, and checks that they still work. */
#ifndef CUDABISECT_RUN_DEVICES_H
#define CUDABISECT_RUN_DEVICES_H

#include "cudabisect/toolchain/gpu.h"

typedef struct CbDevices CbDevices;

/* Borrows `gpus`. */
CbDevices *cb_devices_new(const CbGpus *gpus);
void cb_devices_free(CbDevices *devices);

/* Blocks until a GPU of the same model as `like` is free. */
const CbGpu *cb_devices_take(CbDevices *devices, const CbGpu *like);
void cb_devices_give(CbDevices *devices, const CbGpu *gpu);

/* The first GPU that a program sees whose own `env` sets CUDA_VISIBLE_DEVICES, or NULL if it sees
 * none. It lasts as long as `devices`, and need not be one of those that are shared out. */
gboolean cb_devices_seen_with(CbDevices *devices, char **env, const CbGpu **gpu, GError **error);

/* Whether GPUs of the same model as `like` are shared out. */
gboolean cb_devices_have(const CbDevices *devices, const CbGpu *like);

/* Call it after a run that did not pass, before giving the GPU back. A check costs as much as a
 * run, so it is made only if the GPU is `suspect` or has not been checked for a while. */
gboolean cb_devices_check(CbDevices *devices, const CbGpu *gpu, gboolean suspect, GError **error);

#endif
