/* A project's call of a C or C++ compiler, and how a cell's options change it. */
#ifndef CUDABISECT_CAPTURE_HOST_H
#define CUDABISECT_CAPTURE_HOST_H

#include "cudabisect/options/options.h"

typedef enum { CB_HOST_OTHER, CB_HOST_COMPILE, CB_HOST_LINK } CbHostKind;

/* It points into the words that it was read from. */
typedef struct {
    const char *const *words;
    CbHostKind kind;
    const char *source; /* the first, or NULL */
    const char *output; /* or NULL */
} CbHostCall;

CbHostCall cb_host_parse(const char *const *words);

/* The call's arguments. A link gets those of `options` that nvcc would pass to it. With
 * `any_language`, a source gets those that any compiler takes, over the project's own. */
CbWords *cb_host_rewrite(const CbHostCall *call, const CbOptions *options, gboolean any_language);

/* Adds the words that give a C or C++ compiler those of `options` that any compiler takes. */
void cb_host_add_compile_options(CbWords *args, const CbOptions *options);

#endif
