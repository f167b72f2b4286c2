/* cudabisect diff: what changed between two stored runs. */
#include "cudabisect/store/archive.h"
#include "output.h"

CbExit cb_cli_diff(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "OLD NEW",
        .summary =
            "Show what changed between two stored runs. Name each by its id, by its folder,\n"
            "or as 'latest' or 'previous'. The exit status is 1 if something newly fails.\n"
            "Otherwise it is 3 if a cell can no longer be judged, or a case not at all.",
        .example = "cudabisect diff previous latest",
        .takes = CB_TAKES_JSON | CB_TAKES_OUT | CB_TAKES_CASE,
        .unlisted = { "quiet" },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (!args)
        return CB_EXIT_INPUT;
    if (g_strv_length(args->operands) != 2 || args->after_dashes)
        return cb_fail_usage(
            error,
            "diff takes two runs\nhint: as in 'cudabisect diff ID latest', with an id from %s/runs",
            args->out_dir);
    g_autoptr(CbRun) old = cb_archive_open(args->out_dir, args->operands[0], error);
    g_autoptr(CbRun) new = old ? cb_archive_open(args->out_dir, args->operands[1], error) : NULL;
    CbExit status = CB_EXIT_INPUT;
    if (new != NULL && cb_run_select_cases(new, old, cb_words_of(args->cases), error))
        cb_output_diff(args, old, new, &status, error);
    return status;
}
