/* The steps of an inquiry, in the order in which they are made. Each uses what earlier ones found.
 * FALSE is a fault of the machine: a step that does not apply, or cannot be made, returns TRUE. */
#ifndef CUDABISECT_EXPLAIN_STEPS_H
#define CUDABISECT_EXPLAIN_STEPS_H

#include "inquiry.h"

typedef gboolean CbStepFunc(CbInquiry *inquiry, GError **error);

/* Builds both sides stage by stage, checks that they still differ, and crosses them. */
CbStepFunc cb_explain_stage;

/* Finds the fewest kernels that must come from the failing side. */
CbStepFunc cb_explain_kernels;

/* For a failure in cicc, finds the first of NVVM's passes that brings it. */
CbStepFunc cb_explain_pass;

/* Sets the two sides' resources and code for the guilty kernels side by side. */
CbStepFunc cb_explain_difference;

/* Runs the failing side under each tool of compute-sanitizer. */
CbStepFunc cb_explain_sanitizers;

/* Finds whether a floating-point option alone flips the verdict. */
CbStepFunc cb_explain_numerics;

/* For a well-known failure, lists its usual causes. */
CbStepFunc cb_explain_causes;

/* Shrinks the sources into the new folder `folder`. */
gboolean cb_explain_reduce(CbInquiry *inquiry, const char *folder, double timeout_s,
                           GError **error);

/* Writes a bug report into `folder`, with a copy of the folder `reduced` if that exists. */
gboolean cb_explain_bundle(CbInquiry *inquiry, const char *folder, const char *reduced,
                           GError **error);

/* Shows how the PTX of the guilty kernels differs between two builds, which `names` label. */
gboolean cb_difference_show_ptx(CbInquiry *inquiry, CbKept *const kept[2],
                                const char *const names[2], const char *file, GError **error);

#endif
