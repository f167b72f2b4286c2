/* Sends the compiler calls of any command, and of all that it starts, to the compiler wrapper. */
#ifndef CUDABISECT_CAPTURE_INTERCEPT_H
#define CUDABISECT_CAPTURE_INTERCEPT_H

#include "cudabisect/capture/records.h"

/* Writes `settings` to the empty folder `capture_dir`, and adds to `env` (as in CbCommand) the
 * variables to run the command with. It must also run under a CbWatch, whose library catches the
 * calls. `nvcc` is a path to take for nvcc whatever its name. When the command has ended,
 * cb_call_records_read() lists its calls. */
gboolean cb_intercept_prepare(const CbWrapperSettings *settings, const char *capture_dir,
                              const char *nvcc, CbWords *env, GError **error);

#endif
