/* The C file in which fatbinary hands device code to the host compiler: "x.fatbin.c". */
#ifndef CUDABISECT_NVCC_FATBIN_H
#define CUDABISECT_NVCC_FATBIN_H

#include <glib.h>

/* The fatbin that the file's `text` spells out in numbers; NULL if it is of an unknown form. */
GBytes *cb_fatbin_read(GBytes *text);

#endif
