/* Recognises the errors of CUDA and its libraries in what a program prints. */
#ifndef CUDABISECT_RUN_CUDA_ERRORS_H
#define CUDABISECT_RUN_CUDA_ERRORS_H

#include "runtime_errors.h"

#include <glib.h>

typedef struct {
    const char *name; /* the runtime's name for it, or a library's; interned; NULL if none */
    const char *at;   /* where in the text */
    CbCudaErrorKind kind;
} CbCudaMention;

/* The first error that `text` names, or whose message it quotes. */
CbCudaMention cb_cuda_error_find(const char *text, gsize length);

#endif
