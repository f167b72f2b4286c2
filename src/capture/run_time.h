/* The compiler wrapper's part in a call of ptxas or NVRTC that a program makes as it runs, and in
 * its loading of a prebuilt module. */
#ifndef CUDABISECT_CAPTURE_RUN_TIME_H
#define CUDABISECT_CAPTURE_RUN_TIME_H

#include "cudabisect/capture/records.h"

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

#endif
