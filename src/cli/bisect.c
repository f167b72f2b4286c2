/* cudabisect bisect: the fewest flags that flip a case, and the files that need them. */
#include "cudabisect/bisect/files.h"
#include "query.h"

/* Only for the first finding, which is the one that a user ships with. */
static gboolean narrow_to_files(CbBisect *bisect, G_GNUC_UNUSED void *data, GError **error)
{
    GPtrArray *findings = bisect->conclusion->findings;
    g_autofree char *why_not = NULL;
    const CbCase *c = cb_runner_case(bisect->runner);
    gboolean several = cb_case_traits(c)->copies_tree || g_strv_length(c->sources) > 1;
    if (several && findings->len && !cb_files_narrow(bisect, findings->pdata[0], &why_not, error))
        return FALSE;
    if (why_not)
        g_info("%s", why_not);
    return TRUE;
}

CbExit cb_cli_bisect(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "SOURCE... | MATRIX | -- nvcc ARGS...",
        .summary = "Find the fewest flags that make a program fail, or that cure it.",
        .example = "cudabisect bisect kernel.cu --flags -arch=sm_native\n"
                   "  cudabisect bisect -- nvcc -O3 -use_fast_math -arch=sm_90 kernel.cu",
        .takes = CB_TAKES_ALL,
        .entries = { cb_query_end_entries, cb_query_case_entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    return args ? cb_query_bisect(args, "bisect", narrow_to_files, NULL, error) : CB_EXIT_INPUT;
}
