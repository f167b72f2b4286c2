/* Which of nvcc's options reach the compilers that a program calls as it runs, and in what form. */
#ifndef CUDABISECT_OPTIONS_REACH_H
#define CUDABISECT_OPTIONS_REACH_H

#include "cudabisect/options/options.h"

/* A set of compilers. A call of NVRTC that makes machine code has CB_TOOL_PTXAS too. */
typedef enum { CB_TOOL_PTXAS = 1 << 0, CB_TOOL_NVRTC = 1 << 1, CB_TOOL_NVCC = 1 << 2 } CbTools;

/* Whether one of `tools` takes `option`. A variable or a removal reaches any. */
gboolean cb_option_reaches(const CbOption *option, CbTools tools);

/* Those of `options` that one of `tools` takes. */
CbOptions *cb_options_reaching(const CbOptions *options, CbTools tools);

/* The removals, and the flags that ptxas takes, each as an -Xptxas flag: -fmad=false becomes
 * "-Xptxas -fmad=false". */
CbOptions *cb_options_for_ptxas(const CbOptions *options);

/* "NVRTC and ptxas". The caller frees it. */
char *cb_tools_describe(CbTools tools);

/* The arguments of a call of ptxas. It points into them. */
typedef struct {
    GPtrArray *inputs;  /* the PTX files */
    const char *output; /* or NULL */
    const char *target; /* "sm_90", or NULL */
    GPtrArray *flags;   /* all other words */
} CbPtxasCall;

/* A word is an input if it is the name of a file under `dir`: PTX files may have any suffix. */
CbPtxasCall *cb_ptxas_call_parse(const char *const *words, const char *dir);
void cb_ptxas_call_free(CbPtxasCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbPtxasCall, cb_ptxas_call_free)

/* The arguments by which nvcc would give ptxas the call's `flags`. */
CbWords *cb_ptxas_call_forward(const CbPtxasCall *call);

/* Adds to `flags` what the arguments `forwarded`, which are all -Xptxas flags, give ptxas. */
void cb_words_add_ptxas_flags(CbWords *flags, const char *const *forwarded);

#endif
