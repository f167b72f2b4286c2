/* cudabisect ladder: which optimisation level of the device compilers hides or shows a failure. */
#include "query.h"

CbExit cb_cli_ladder(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "SOURCE... | MATRIX | -- nvcc ARGS...",
        .summary = "Try every -Xptxas level and every -Xcicc level, and say which matter.",
        .example = "cudabisect ladder kernel.cu --flags -arch=sm_native",
        .takes = CB_TAKES_ALL,
        .entries = { cb_query_case_entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    return args ? cb_query_ladder(args, error) : CB_EXIT_INPUT;
}
