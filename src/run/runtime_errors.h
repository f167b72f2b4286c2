/* The table of the CUDA runtime's errors. */
#ifndef CUDABISECT_RUN_RUNTIME_ERRORS_H
#define CUDABISECT_RUN_RUNTIME_ERRORS_H

typedef enum {
    CB_CUDA_FAILURE,  /* the program's own */
    CB_CUDA_FAULT,    /* the same, but the GPU may be broken now */
    CB_CUDA_ABSENT,   /* the machine gave the program no GPU, or took it away */
    CB_CUDA_NO_IMAGE, /* the program holds no code that this GPU and driver can run */
} CbCudaErrorKind;

/* Whether a program might print the words of a message for reasons of its own. */
typedef enum {
    CB_WORDING_UNIQUE, /* no: "unspecified launch failure" */
    CB_WORDING_PHRASE, /* within a sentence: "misaligned address" */
    CB_WORDING_COMMON, /* even by themselves: "out of memory" */
} CbWording;

typedef struct {
    const char *name; /* without "cudaError" */
    CbCudaErrorKind kind;
    CbWording wording;
    const char *message; /* or NULL */
} CbRuntimeError;

/* Ends with a row that has no name. An error has a row for each message that it has had. */
extern const CbRuntimeError cb_runtime_errors[];

#endif
