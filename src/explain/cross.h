/* Crosses two builds: the work files of one, up to some stage, are finished by the other. */
#ifndef CUDABISECT_EXPLAIN_CROSS_H
#define CUDABISECT_EXPLAIN_CROSS_H

#include "inquiry.h"

/* Whether both sides have the same work files that end in `suffix`; CB_PROGRAM names the program.
 */
gboolean cb_cross_same(const CbInquiry *inquiry, const char *suffix, gboolean *same,
                       GError **error);

/* For each side, tests the program that the other side makes of its files that end in `suffix`.
 * For CB_PROGRAM, all that is left to the other side is the environment. */
gboolean cb_cross_test(CbInquiry *inquiry, const char *suffix, CbSign signs[CB_N_SIDES],
                       GError **error);

#endif
