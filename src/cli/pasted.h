/* An nvcc command as the user has it, taken apart. */
#ifndef CUDABISECT_CLI_PASTED_H
#define CUDABISECT_CLI_PASTED_H

#include "cudabisect/options.h"

typedef struct {
    char **sources;
    CbOptions *options;    /* with the environment and the compiler, but nothing about its output */
    gboolean compile_only; /* it makes no program */
} CbPasted;

/* `words` is [NAME=value...] nvcc ARGS..., or one word that holds all that. */
CbPasted *cb_pasted_read(char **words, const char *dir, GError **error);
void cb_pasted_free(CbPasted *pasted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbPasted, cb_pasted_free)

#endif
