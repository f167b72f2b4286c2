/* Takes the device code out of the host compile and the link, and puts it back afterwards.
 *
 * fatbinary writes device code as a C file that the host compile includes. Apart from its size,
 * neither the compiler, nor the assembler, nor the linker looks at that code. So the compiler gets
 * the file without it, the other two get a blank of the right size, and builds that differ in
 * device code alone share their work. */
#ifndef CUDABISECT_NVCC_FATBIN_PATCH_H
#define CUDABISECT_NVCC_FATBIN_PATCH_H

#include <glib.h>

typedef struct {
    GBytes *frame; /* the C file, in which the assembler is told to read the code from a file */
    GBytes *code;
    GBytes *blank; /* as long as the code, and to be found again by its first bytes */
} CbSplit;

/* Splits what fatbinary wrote, with `blank_path` as the file that the frame names; each blank in a
 * program needs its own. FALSE if the text is of an unknown form. The caller unrefs the parts. */
gboolean cb_splice_split(GBytes *text, const char *blank_path, CbSplit *split);

/* Writes `code` over `blank`. FALSE unless the blank is in `file` exactly once. */
gboolean cb_splice_fill(GByteArray *file, GBytes *blank, GBytes *code);

#endif
