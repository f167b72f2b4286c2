#include "cudabisect/capture/intercept.h"

#include "cudabisect/base/shutdown.h"
#include "cudabisect/capture/preload.h"

/* The two libraries are embedded in the program, so there is nothing to install or to find. */
__asm__(".pushsection .rodata\n"
        "preload_start: .incbin \"" CB_PRELOAD_FILE "\"\n"
        "preload_end:\n"
        "audit_start: .incbin \"" CB_AUDIT_FILE "\"\n"
        "audit_end:\n"
        ".popsection\n");
extern const char preload_start[] __attribute__((visibility("hidden")));
extern const char preload_end[] __attribute__((visibility("hidden")));
extern const char audit_start[] __attribute__((visibility("hidden")));
extern const char audit_end[] __attribute__((visibility("hidden")));

static gboolean write_library_once(const char *path, const char *start, const char *end,
                                   GError **error)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return g_file_test(path, G_FILE_TEST_EXISTS) ||
           g_file_set_contents(path, start, end - start, error);
}

static void append_to_variable(CbWords *env, const char *name, const char *item)
{
    const char *before = g_environ_getenv((char **)cb_words_view(env), name);
    before = before ? before : g_getenv(name);
    cb_words_add_printf(env, "%s=%s%s%s", name, before ? before : "", before ? ":" : "", item);
}

static gboolean add_preload(const char *nvcc, CbWords *env, GError **error)
{
    g_autofree char *library = g_build_filename(cb_shutdown_scratch(), "preload.so", NULL);
    append_to_variable(env, "LD_PRELOAD", library);
    /* A program with AddressSanitizer would refuse to start behind any preloaded library. */
    append_to_variable(env, "ASAN_OPTIONS", "verify_asan_link_order=0");
    cb_words_add_printf(env, CB_PRELOAD_NVCC_VARIABLE "=%s", nvcc);
    return write_library_once(library, preload_start, preload_end, error);
}

static gboolean add_audit(CbWords *env, GError **error)
{
    g_autofree char *library = g_build_filename(cb_shutdown_scratch(), "audit.so", NULL);
    append_to_variable(env, "LD_AUDIT", library);
    return write_library_once(library, audit_start, audit_end, error);
}

gboolean cb_intercept_prepare(const CbWrapperSettings *settings, const char *capture_dir,
                              const char *nvcc, CbWords *env, GError **error)
{
    cb_words_add_printf(env, CB_PRELOAD_WRAPPER_VARIABLE "=%s", cb_process_self());
    cb_words_add_printf(env, CB_CAPTURE_DIR_VARIABLE "=%s", capture_dir);
    return add_preload(nvcc, env, error) && (!settings->run_time || add_audit(env, error)) &&
           cb_wrapper_settings_write(settings, capture_dir, error);
}

gboolean cb_intercept_watch(const char *mark, const char *nvcc, CbWords *env, GError **error)
{
    cb_words_add_printf(env, CB_PRELOAD_MARK_VARIABLE "=%s", mark);
    return add_preload(nvcc, env, error);
}
