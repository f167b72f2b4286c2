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

/* The call's arguments, less the flags that `options` remove. A source gets
 * cb_host_taken_options() over the project's own, and a link gets what nvcc would pass to it. */
CbWords *cb_host_rewrite(const CbHostCall *call, const CbOptions *options);

/* Those of `options` that a C or C++ source is compiled with: with CB_HOST_FLAGS, all that any
 * compiler takes; and always those that test for undefined behaviour, such as a sanitizer or
 * -fwrapv, which say nothing of code that is built without them. */
CbOptions *cb_host_taken_options(const CbOptions *options);

/* The project's flags that tune the call, such as -O2, -DX and -ffast-math, and that `options` do
 * not displace. */
CbOptions *cb_host_own_flags(const CbHostCall *call, const CbOptions *options);

/* Whether the call compiles a source that `options` have a say in. */
gboolean cb_host_is_reached(const CbHostCall *call, const CbOptions *options);

#endif
