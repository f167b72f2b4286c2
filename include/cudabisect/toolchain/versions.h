/* Versions of CUDA, such as 12.8 and 12.8.93, and the lists of them that users type. No I/O. */
#ifndef CUDABISECT_TOOLCHAIN_VERSIONS_H
#define CUDABISECT_TOOLCHAIN_VERSIONS_H

#include "cudabisect/base/words.h"

/* Orders versions by the numbers that both have, so 12.8 is equal to 12.8.93. */
int cb_version_compare(const char *a, const char *b);

/* Whether `version` is what `wanted` names: 12.8 names 12.8.93, but 12.8.93 does not name 12.8. */
gboolean cb_version_matches(const char *version, const char *wanted);

/* Sorts the oldest first. */
void cb_versions_sort(CbWords *versions);

/* "12.4.131, 12.8.93", or "none". The caller frees it. */
char *cb_versions_join(const CbWords *versions);

/* Splits `text` at commas and spaces into terms. A term is a version, a range such as 12.0..13.2
 * with one end or two, or "all". Anything else is CB_ERROR_INPUT. */
char **cb_versions_parse(const char *text, GError **error);

/* Adds to `chosen`, which it keeps sorted, those of `known` that `term` stands for: for a version,
 * the newest that it names; for a range, all in it, or with `newest_patches` the newest of each
 * minor release. FALSE if there is none. */
gboolean cb_versions_select(const CbWords *known, const char *term, gboolean newest_patches,
                            CbWords *chosen);

#endif
