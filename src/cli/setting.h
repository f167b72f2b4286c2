/* Where and with what a matrix is tried: the GPUs, the toolkits, and the user's files. */
#ifndef CUDABISECT_CLI_SETTING_H
#define CUDABISECT_CLI_SETTING_H

#include "session.h"

typedef struct {
    const CbGpu *gpu; /* its runs keep to this model; NULL if there is none */
    guint sm;         /* what sm_native stands for */
    CbInputs *inputs;
    GHashTable *digests; /* as in CbRunCase.inputs */
} CbCaseSetting;

typedef struct {
    CbGpus *gpus;
    GArray *cases;    /* CbCaseSetting, in the matrix's order */
    GPtrArray *notes; /* sentences about the whole run */
    const char **gpu_names;
} CbSetting;

/* Looks round, and fills in the machine's part of the session's header, which then borrows from the
 * result. If the session has work to do, a missing compiler is an error and the GPUs are checked.
 */
CbSetting *cb_setting_new(CbSession *session, GError **error);
void cb_setting_free(CbSetting *setting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbSetting, cb_setting_free)

#endif
