#include "cudabisect/capture/records.h"

#include "cudabisect/base/process.h"
#include "cudabisect/capture/preload.h"
#include "libraries.h"

gboolean cb_intercept_prepare(const CbWrapperSettings *settings, const char *capture_dir,
                              const char *nvcc, CbWords *env, GError **error)
{
    cb_words_add_printf(env, CB_PRELOAD_WRAPPER_VARIABLE "=%s", cb_process_self());
    cb_words_add_printf(env, CB_CAPTURE_DIR_VARIABLE "=%s", capture_dir);
    cb_words_add_printf(env, CB_PRELOAD_NVCC_VARIABLE "=%s", nvcc);
    if (settings->run_time) {
        char *preload = cb_library_preload(CB_LIBRARY_NVRTC, cb_words_view(env), error);
        if (!preload)
            return FALSE;
        g_ptr_array_add(env, preload);
    }
    return cb_wrapper_settings_write(settings, capture_dir, error);
}
