/* Tells the user of each finding as soon as it is confirmed, through g_message(). */
#ifndef CUDABISECT_BISECT_ANNOUNCE_H
#define CUDABISECT_BISECT_ANNOUNCE_H

#include "cudabisect/bisect/bisect.h"

/* "solver: confirmed: -Xptxas -O1 cures the failure (exit 1)". Each is said once. */
void cb_announce_finding(CbBisect *bisect, const CbFinding *finding);

/* Names those that were announced but are not in the conclusion: later runs may show that the
 * baseline is flaky, or that fewer options are enough. Call it when the case is done. */
void cb_announce_withdrawals(const CbBisect *bisect);

#endif
