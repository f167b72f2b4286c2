#include "wrapper_call.h"

#include "cudabisect/capture/preload.h"
#include "record.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* A tool that is preloaded to watch the program has no place in the wrapper. */
static char **wrapper_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **env = calloc(count + 1, sizeof *env);
    for (size_t from = 0, to = 0; env && from < count; from++)
        if (strstr(environ[from], "LD_PRELOAD=") != environ[from])
            env[to++] = environ[from];
    return env;
}

bool cb_wrapper_call(const char *role, const char *program, const char *first, size_t n_words,
                     const char *const *words)
{
    const char *start[] = { cb_start_value(CB_PRELOAD_WRAPPER_VARIABLE), role, program, first };
    const char **argv = calloc(1, sizeof start + (n_words + 1) * sizeof *words);
    char **env = wrapper_environment();
    int error = ENOMEM;
    pid_t child;
    if (argv && env) {
        memcpy(argv, start, sizeof start);
        for (size_t i = 0; i < n_words; i++)
            argv[sizeof start / sizeof *start + i] = words[i];
        error = posix_spawn(&child, argv[0], NULL, NULL, (char **)argv, env);
    }
    while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(env);
    free(argv);
    errno = error;
    return !error;
}
