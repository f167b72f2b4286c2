/* Recognises CUDA errors in what a program prints. */
#ifndef CUDABISECT_TRIAL_CUDA_ERRORS_H
#define CUDABISECT_TRIAL_CUDA_ERRORS_H

#include <glib.h>

typedef struct {
    const char *name; /* the runtime's name for it, interned; NULL if there is none */
    const char *at;   /* where in the text */
} CbCudaMention;

/* The first error that `text` names or quotes, in the words of the runtime or of the driver. */
CbCudaMention cb_cuda_error_find(const char *text, gsize length);

typedef enum {
    CB_CUDA_FAILURE,  /* the program's own */
    CB_CUDA_FAULT,    /* the same, but it may have left the GPU unwell */
    CB_CUDA_ABSENT,   /* the program never got a GPU */
    CB_CUDA_NO_IMAGE, /* it holds no code that this GPU and driver can run */
} CbCudaErrorKind;

CbCudaErrorKind cb_cuda_error_kind(const char *name);

#endif
