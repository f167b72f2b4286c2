/* In a compiler that a captured command has started, hands the call to the wrapper before main()
 * starts.
 *
 * A fake nvcc on PATH would miss the nvcc whose path a Makefile spells out, and would mislead the
 * many Makefiles that find the toolkit from `which nvcc`. This way the build sees the real one. */
#include "cudabisect/capture/preload.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const struct {
    const char *pattern, *role;
} programs[] = {
    { "nvcc", CB_PRELOAD_ROLE_NVCC },
    { "?(*-)@(cc|c++|gcc|g++|clang|clang++)?(-+([0-9.]))", CB_PRELOAD_ROLE_HOST },
    { "ptxas?(-*)", CB_PRELOAD_ROLE_PTXAS },
    { "sccache", CB_PRELOAD_ROLE_LAUNCHER },
};

static const char *role_of(const char *path)
{
    const char *nvcc = getenv(CB_PRELOAD_NVCC_VARIABLE);
    if (nvcc && strcmp(path, nvcc) == 0)
        return CB_PRELOAD_ROLE_NVCC;
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (fnmatch(programs[i].pattern, basename(path), FNM_EXTMATCH) == 0)
            return programs[i].role;
    return NULL;
}

/* Where the program is a script, the kernel has put its interpreter, and perhaps one argument for
 * that, before the script's path. */
static int first_argument(int argc, char **argv, const char *path)
{
    for (int i = 1; i <= 2 && i < argc; i++)
        if (strcmp(argv[i], path) == 0)
            return i + 1;
    return 1;
}

/* glibc passes the arguments of main() to constructors. */
__attribute__((constructor(103))) static void exec_wrapper(int argc, char **argv)
{
    const char *wrapper = getenv(CB_PRELOAD_WRAPPER_VARIABLE);
    const char *path = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    const char *role = path ? role_of(path) : NULL;
    if (!wrapper || !role)
        return;

    const char **words = calloc((size_t)argc + 4, sizeof *words);
    if (words) {
        words[0] = wrapper;
        words[1] = role;
        words[2] = path;
        for (int from = first_argument(argc, argv, path), to = 3; from < argc; from++, to++)
            words[to] = argv[from];
        execv(wrapper, (char **)words);
    }
    /* Going on would build without the options, and that would pass for a result. */
    perror(wrapper);
    _exit(127);
}
