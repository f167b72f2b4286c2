/* The GPUs of this machine, as the driver describes them.
 *
 * The driver is loaded only in children, so the tool starts without one and survives its faults. */
#ifndef CUDABISECT_TOOLCHAIN_GPU_H
#define CUDABISECT_TOOLCHAIN_GPU_H

#include <glib.h>

#define CB_GPU_VISIBLE "CUDA_VISIBLE_DEVICES"
#define CB_GPU_ORDER "CUDA_DEVICE_ORDER"

typedef struct {
    char *name; /* "NVIDIA H100" */
    char *id;   /* what selects it in CUDA_VISIBLE_DEVICES */
    guint sm;   /* 90 */
} CbGpu;

typedef struct {
    GPtrArray *devices; /* CbGpu */
    char *driver;       /* its version, or NULL */
    char *absence;      /* why there are no devices, or NULL */
} CbGpus;

/* The GPUs that CUDA_VISIBLE_DEVICES leaves; of those, the ones in `choice` ("0,2") unless it is
 * NULL. Having none is a result. Choosing one that is not there is CB_ERROR_INPUT. */
CbGpus *cb_gpus_find(const char *choice, GError **error);

/* The GPUs that a program would see with `env`, which is as in CbCommand and sets
 * CUDA_VISIBLE_DEVICES. */
CbGpus *cb_gpus_seen_with(const char *const *env, GError **error);

/* The CbCommand.env that shows a program `gpu` and no other. The caller frees it. */
char **cb_gpu_environment(const CbGpu *gpu);

/* No GPUs, for work that needs none. */
CbGpus *cb_gpus_none(const char *reason);
void cb_gpus_free(CbGpus *gpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbGpus, cb_gpus_free)

/* Fails with CB_ERROR_SYSTEM unless `gpu` can give a context and hold a value in its memory. */
gboolean cb_gpu_check(const CbGpu *gpu, GError **error);

/* Checks each GPU, and drops with a notice those that fail. FALSE only if interrupted. */
gboolean cb_gpus_keep_working(CbGpus *gpus, GError **error);

/* Holds the driver open until the tool ends, which makes programs start sooner. It takes no
 * context, so a GPU in exclusive mode stays free. */
void cb_gpus_hold(const CbGpus *gpus);

/* The internal command behind all of the above. */
#define CB_GPU_COMMAND "__gpu"
int cb_gpu_main(int argc, char **argv);

#endif
