#include "cudabisect/capture/libraries.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" file "\"\n" #name "_end:\n"        \
            ".popsection\n");                                                                      \
    extern const char name##_start[] __attribute__((visibility("hidden")));                        \
    extern const char name##_end[] __attribute__((visibility("hidden")))

EMBED(preload, CB_PRELOAD_FILE);
EMBED(nvrtc, CB_NVRTC_FILE);
EMBED(hook, CB_HOOK_FILE);

static const struct {
    const char *name, *start, *end;
} libraries[] = {
    [CB_LIBRARY_PRELOAD] = { "preload.so", preload_start, preload_end },
    [CB_LIBRARY_NVRTC] = { "nvrtc.so", nvrtc_start, nvrtc_end },
    [CB_LIBRARY_HOOK] = { "hook.so", hook_start, hook_end },
};

char *cb_variable_append(const char *const *env, const char *name, const char *item)
{
    const char *inherited = g_getenv(name);
    g_auto(GStrv) all = inherited ? g_environ_setenv(NULL, name, inherited, TRUE) : NULL;
    all = cb_words_apply_env(all, env);
    const char *before = g_environ_getenv(all, name);
    return g_strconcat(name, "=", before ? before : "", before && *before ? ":" : "", item, NULL);
}

/* The libraries have a folder to themselves, by which one of them knows the others. */
char *cb_library_preload(CbLibrary library, const char *const *env, GError **error)
{
    static GMutex lock;
    g_autofree char *folder = g_build_filename(cb_shutdown_scratch(), "preload", NULL);
    g_autofree char *path = g_build_filename(folder, libraries[library].name, NULL);
    const char *start = libraries[library].start;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
        !(cb_folder_make(folder, error) &&
          g_file_set_contents(path, start, libraries[library].end - start, error)))
        return NULL;
    return cb_variable_append(env, "LD_PRELOAD", path);
}
