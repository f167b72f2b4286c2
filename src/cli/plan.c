/* cudabisect plan: lists the cells, by making a temporary run in which nothing is built. */
#include "cudabisect/base/shutdown.h"
#include "output.h"
#include "workload.h"

CbExit cb_cli_plan(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "MATRIX",
        .summary = "List every combination of programs and flags (a cell) in a matrix file,\n"
                   "with its command. Nothing is built.",
        .example = "cudabisect plan matrix.yaml --case solver",
        .takes = CB_TAKES_JSON | CB_TAKES_CASE | CB_TAKES_MACHINE | CB_TAKES_OUT,
        .entries = { cb_cells_entries },
        .unlisted = { "out" },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    g_autoptr(CbMatrix) matrix = args ? cb_workload_load_matrix(args, "plan", error) : NULL;
    if (!matrix)
        return CB_EXIT_INPUT;
    CbWorkload workload = cb_workload_of(args, "plan", matrix);
    if (!cb_shutdown_prepare(error) || !cb_cells_choose(&workload, error))
        return CB_EXIT_INPUT;

    g_autofree char *folder = g_build_filename(cb_shutdown_scratch(), "plan", NULL);
    workload.folder = folder;
    g_autoptr(CbRun) run = cb_workload_execute(&workload, error);
    return run && cb_output_run(args, run, error) && run->complete ? CB_EXIT_YES : CB_EXIT_UNJUDGED;
}
