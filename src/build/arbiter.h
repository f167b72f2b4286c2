/* Decides whose fault a failed build is: the source's, the options' or the machine's. */
#ifndef CUDABISECT_BUILD_ARBITER_H
#define CUDABISECT_BUILD_ARBITER_H

#include "cudabisect/build.h"
#include "diagnosis.h"

typedef struct CbArbiter CbArbiter;

/* Borrows `compiler`, and works under the folder `scratch`. Any thread may use an arbiter. */
CbArbiter *cb_arbiter_new(CbCompiler *compiler, const char *scratch, GError **error);
void cb_arbiter_free(CbArbiter *arbiter);

/* A failed build. */
typedef struct {
    const CbDiagnosis *diagnosis;
    const CbToolkit *toolkit;
    const CbOptions *options;
    const char *dir; /* where their relative paths start */
    gboolean plain;
} CbCharge;

/* Sets the status, signature and reason of `build`, with the help of an empty program. FALSE if the
 * machine is at fault. */
gboolean cb_arbiter_judge(CbArbiter *arbiter, const CbCharge *charge, CbBuild *build,
                          GError **error);

/* Sets `refusal` to what the toolchain says against the options of `charge` when it is given an
 * empty program, or to NULL. The arbiter owns it. */
gboolean cb_arbiter_try_options(CbArbiter *arbiter, const CbCharge *charge, const char **refusal,
                                GError **error);

#endif
