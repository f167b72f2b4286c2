/* Decides whose fault a failed build is: the source's, the options' or the machine's. */
#ifndef CUDABISECT_CASES_FLAG_CHECK_H
#define CUDABISECT_CASES_FLAG_CHECK_H

#include "cudabisect/cases/build.h"
#include "cudabisect/nvcc/diagnosis.h"

typedef struct CbFlagCheck CbFlagCheck;

/* Borrows `compiler`, and works under the folder `scratch`. Any thread may use the result. */
CbFlagCheck *cb_flag_check_new(CbCompiler *compiler, const char *scratch, GError **error);
void cb_flag_check_free(CbFlagCheck *flag_check);

typedef struct {
    const CbDiagnosis *diagnosis;
    const CbToolkit *toolkit;
    const CbOptions *options;
    const char *dir; /* where their relative paths start */
    gboolean plain;
    const char *const *sources; /* they choose the empty program's language; NULL for CUDA */
} CbFailedBuild;

/* Sets the status, failure and reason of `build`, with the help of an empty program. FALSE if the
 * machine is at fault. */
gboolean cb_flag_check_judge(CbFlagCheck *flag_check, const CbFailedBuild *failed, CbBuild *build,
                             GError **error);

/* Sets `rejection` to the interned error from building an empty program with the options of
 * `failed`, or to NULL if it builds. */
gboolean cb_flag_check_try_options(CbFlagCheck *flag_check, const CbFailedBuild *failed,
                                   const char **rejection, GError **error);

#endif
