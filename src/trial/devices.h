/* Lends out the GPUs, each to one program at a time, for as long as they work. */
#ifndef CUDABISECT_TRIAL_DEVICES_H
#define CUDABISECT_TRIAL_DEVICES_H

#include "cudabisect/gpu.h"

typedef struct CbDevices CbDevices;

/* Borrows `gpus`. */
CbDevices *cb_devices_new(const CbGpus *gpus);
void cb_devices_free(CbDevices *devices);

/* Blocks until a GPU of the same model as `like` is free. */
const CbGpu *cb_devices_take(CbDevices *devices, const CbGpu *like);
void cb_devices_give(CbDevices *devices, const CbGpu *gpu);

/* Call it after a run that did not pass, before giving the GPU back. A check costs as much as a
 * run, so it is made only if the GPU is `suspect` or has not been checked for a while. */
gboolean cb_devices_check(CbDevices *devices, const CbGpu *gpu, gboolean suspect, GError **error);

#endif
