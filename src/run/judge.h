/* Decides, from what one run of a program did, whether it passed. */
#ifndef CUDABISECT_RUN_JUDGE_H
#define CUDABISECT_RUN_JUDGE_H

#include "cudabisect/base/process.h"
#include "cudabisect/model/case.h"
#include "cudabisect/model/failure.h"

/* With neither a failure nor a reason, a pass. Strings are interned. */
typedef struct {
    const CbFailure *failure; /* it failed */
    const char *reason;       /* it says nothing about the options */
    const char *detail;
    gboolean no_image;    /* no code for this GPU: the caller picks `failure` or `reason` */
    gboolean gpu_suspect; /* the GPU may be at fault, or have been harmed */
} CbJudgement;

gboolean cb_judgement_passed(const CbJudgement *judgement);

typedef struct CbJudge CbJudge;

/* For one run of `c`, which it borrows. */
CbJudge *cb_judge_new(const CbCase *c);
void cb_judge_free(CbJudge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbJudge, cb_judge_free)

/* A CbOutputFunc, so that what is judged does not depend on how much output is kept. */
void cb_judge_watch(CbStream stream, const char *bytes, gsize length, void *data);

CbJudgement cb_judge_decide(CbJudge *judge, const CbProcessResult *result);

/* After cb_judge_decide(), adds to the table `numbers` each metric that the program printed. The
 * last line that matches counts, and standard output goes before standard error. Returns why the
 * first metric that is missing was refused; NULL if none is missing, or that one was never printed.
 */
const char *cb_judge_read_numbers(const CbJudge *judge, GHashTable **numbers);

#endif
