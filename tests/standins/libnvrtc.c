/* Stands in for a release of NVRTC that has few functions. A compile succeeds only if it is given
 * -DCAUGHT. */
#include <string.h>

int nvrtcCreateProgram(void **program);
int nvrtcCompileProgram(void *program, int n_options, const char *const *options);

int nvrtcCreateProgram(void **program)
{
    *program = (void *)program;
    return 0;
}

int nvrtcCompileProgram(void *program, int n_options, const char *const *options)
{
    return !program || n_options == 0 || strcmp(options[0], "-DCAUGHT") != 0;
}
