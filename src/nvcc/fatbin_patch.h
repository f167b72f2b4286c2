/* Takes the device code out of the host compile and the link, and patches it in afterwards.
 *
 * fatbinary spells the fatbin out in x.fatbin.c, which the host compile includes. The compiler,
 * assembler and linker care only for its size. So they get a placeholder of that size, and builds
 * that differ in device code alone share their work. */
#ifndef CUDABISECT_NVCC_FATBIN_PATCH_H
#define CUDABISECT_NVCC_FATBIN_PATCH_H

#include "cudabisect/nvcc/unit.h"

typedef struct {
    GBytes *c_file; /* x.fatbin.c, with an .incbin of the placeholder for the numbers */
    GBytes *fatbin;
    GBytes *placeholder; /* as long as the fatbin; its first bytes identify it */
} CbFatbinParts;

/* Splits the `text` of x.fatbin.c. `path` is where the placeholder will be, and must differ for
 * each fatbin of a program. FALSE if the text is of an unknown form. The caller unrefs the parts.
 */
gboolean cb_fatbin_split(GBytes *text, const char *path, CbFatbinParts *parts);

/* Writes `fatbin` over `placeholder`. FALSE unless that is in `file` exactly once. */
gboolean cb_fatbin_patch(GByteArray *file, GBytes *placeholder, GBytes *fatbin);

/* Gives a patched `program` the build id that GNU ld would, if it has one. FALSE if it is no ELF64
 * file or its id is not a SHA-1. */
gboolean cb_buildid_renew(GByteArray *program);

/* Whether that is right for this linker: it leaves `program`, fresh from the link, as it is. */
gboolean cb_buildid_is_understood(GBytes *program);

#endif
