/* Gathers the flags of a build's call records. */
#ifndef CUDABISECT_CASES_RECORDED_FLAGS_H
#define CUDABISECT_CASES_RECORDED_FLAGS_H

#include "cudabisect/cases/own_flags.h"

/* `records` are CbCallRecord, of a build whose compiler wrapper had `options`. */
CbRecordedFlags *cb_recorded_flags_new(const GPtrArray *records, const CbOptions *options);
void cb_recorded_flags_free(CbRecordedFlags *flags);

#endif
