/* Compares one program's output with another's, with a tolerance for numbers. */
#ifndef CUDABISECT_RUN_COMPARE_H
#define CUDABISECT_RUN_COMPARE_H

#include "cudabisect/model/case.h"

/* Describes the first difference in one line of UTF-8, which the caller frees; NULL if there is
 * none. A number may be off by `abs` plus `rel` times the wanted one; with neither, every digit
 * counts. NaN equals only NaN. A hexadecimal checksum is text. The amount of white space between
 * words does not count, since it varies with a number's width. */
char *cb_compare_outputs(const CbCompare *compare, const GString *wanted, const GString *got);

/* A copy of `output`, which may hold any bytes, with `mask` in place of every `text`. */
GString *cb_compare_mask(const GString *output, const char *text, const char *mask);

#endif
