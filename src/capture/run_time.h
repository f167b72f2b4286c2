/* The compiler wrapper's part in a call of ptxas or NVRTC that a program makes as it runs, and in
 * its loading of a prebuilt module. */
#ifndef CUDABISECT_CAPTURE_RUN_TIME_H
#define CUDABISECT_CAPTURE_RUN_TIME_H

#include "cudabisect/base/bytes.h"
#include "cudabisect/capture/records.h"
#include "cudabisect/nvcc/command.h"

/* Borrows all that it points to. */
typedef struct {
    const CbWrapperSettings *settings;
    const char *capture_dir, *dir;
    const char *program; /* ptxas as it was called; or else the file with the source or module */
    const char *const *args;
} CbRunTimeCall;

/* Each records the call and returns an exit status, or sets `error` if it cannot carry it out.
 * preload.h has the arguments and the files of those for NVRTC and modules. */
typedef int (*CbRunTimeFunc)(const CbRunTimeCall *call, GError **error);
int cb_run_time_ptxas(const CbRunTimeCall *call, GError **error);
int cb_run_time_before_nvrtc(const CbRunTimeCall *call, GError **error);
int cb_run_time_after_nvrtc(const CbRunTimeCall *call, GError **error);
int cb_run_time_module(const CbRunTimeCall *call, GError **error);

/* ---- unit_name.c: Names the code that a program compiles as it runs. A name is the same in every
 * set of options, and differs between two compiles that give other code. */

/* A digest of `call`'s own flags, of `sources`, and of the headers that these include, but for
 * installed ones. `dir` is where the compiler starts, and `work` is the set's private folder. */
CbDigest cb_unit_digest(const CbNvccCommand *call, const char *const *sources, const char *dir,
                        const char *work);

/* A name for CUDA source text that has no lasting one, such as "scale-1f2e3d4c.cu", after its first
 * kernel. The caller frees it. */
char *cb_unit_name_source(const char *text, CbDigest digest);

/* The same for PTX, which is assembled for `target` with the front end's `flags`. PTX with
 * several kernels gets a name such as "module-5b6a-1f2e3d4c.ptx". */
char *cb_unit_name_ptx(const char *ptx, const char *target, const char *const *flags);

#endif
