/* The tokens of preprocessed C++ that come from the user's own files.
 *
 * Those are the files that are neither system headers nor in the folder of cuda_runtime.h. */
#ifndef CUDABISECT_SOURCE_TOKENS_H
#define CUDABISECT_SOURCE_TOKENS_H

#include "cudabisect/model/edit.h"

typedef struct {
    const char *start; /* points into the text */
    gsize length;
    CbFileLine place; /* by the line markers */
} CbToken;

/* An array of CbToken. Of the operators of several characters, only "::" is one token. */
GArray *cb_tokens_read(const char *text);

gboolean cb_token_is(const CbToken *token, const char *word);
gboolean cb_token_is_one_of(const CbToken *token, const char *const *words);
gboolean cb_token_is_name(const CbToken *token);
gboolean cb_token_is_asm(const CbToken *token);

#endif
