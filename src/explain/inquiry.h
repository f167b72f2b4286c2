/* The inquiry into one failure: what its steps share, and how they speak and experiment. */
#ifndef CUDABISECT_EXPLAIN_INQUIRY_H
#define CUDABISECT_EXPLAIN_INQUIRY_H

#include "class.h"
#include "cudabisect/hunt.h"
#include "kept.h"

typedef enum { CB_PASSING, CB_FAILING, CB_N_SIDES } CbSide;

typedef struct {
    CbHunt *hunt;
    const CbCase *c;
    CbFinding *finding; /* where no flag matters, one that stands for the baseline's failure */
    const CbOutcome *failure;
    CbOptions *options[CB_N_SIDES]; /* where no flag matters, there is no passing side */
    const CbToolkit *toolkit;       /* the failing side's; NULL for a script with no nvcc */
    char *folder;                   /* scratch */

    CbKept *kept[CB_N_SIDES]; /* both, or neither */
    char *why_not_kept;
    GPtrArray *kernels; /* mangled: those that are guilty, or among which the guilty are */
    GHashTable *files;  /* for a bundle: the whole text of each exhibit, by its file's name */

    CbFacts facts;
    CbExplanation *explanation;
} CbInquiry;

/* Borrows `hunt` and `finding`, which has a passing side only if it `flips`. */
CbInquiry *cb_inquiry_new(CbHunt *hunt, CbFinding *finding, gboolean flips, GError **error);
void cb_inquiry_free(CbInquiry *inquiry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbInquiry, cb_inquiry_free)

/* "passing" or "failing". */
const char *cb_side_name(CbSide side);

/* The options that one side of `finding` has and the other has not. */
CbOptions *cb_inquiry_changes(const CbHunt *hunt, const CbFinding *finding);

/* Each adds a sentence: to the evidence, and to the advice. */
void cb_inquiry_say(CbInquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);
void cb_inquiry_advise(CbInquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Notes why `step` ("Kernel") could not be made. Returns TRUE, since that is a result. */
gboolean cb_inquiry_skip(CbInquiry *inquiry, const char *step, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Shows `text`, or its two ends, and keeps all of it for a bundle as `file`. */
void cb_inquiry_exhibit(CbInquiry *inquiry, const char *title, const char *file, const char *text);

/* Whether each of `trials` shows the failure. */
gboolean cb_inquiry_test(CbInquiry *inquiry, CbTrial *trials, guint n_trials, CbSign *signs,
                         GError **error);

/* `base` with `flags`, a text of our own, layered over it. */
CbOptions *cb_inquiry_layer(const CbInquiry *inquiry, const CbOptions *base, const char *flags);

/* Tests the case with `flags` layered over `base`, unless the matrix excludes that. */
gboolean cb_inquiry_probe(CbInquiry *inquiry, const CbOptions *base, const char *flags,
                          CbSign *sign, GError **error);

/* Runs plain nvcc on the sources of `c`, with `mode` ("-MM") in place of a link. */
CbProcessResult *cb_inquiry_nvcc(const CbInquiry *inquiry, const CbCase *c,
                                 const CbOptions *options, const char *const *mode, GError **error);

/* A kernel's name as the source has it, with its parameters if `in_full`. The caller frees it. */
char *cb_demangle(const char *name, gboolean in_full, GError **error);

/* The target of the GPU (90); with no GPU, one that is newer than any. */
guint cb_inquiry_sm(const CbInquiry *inquiry);

#endif
