/* cudabisect report: shows a stored run again, or several shards as one. */
#include "cudabisect/report/report.h"
#include "cudabisect/store/archive.h"
#include "output.h"

static gboolean list;

static const GOptionEntry entries[] = {
    { "list", 0, 0, G_OPTION_ARG_NONE, &list, "List the stored runs, newest first", NULL },
    { 0 },
};

static gboolean list_runs(const CbArgs *args, GError **error)
{
    gboolean wants_one_run = args->operands[0] || args->cases;
    for (const GOptionEntry *file = cb_output_entries; file->long_name; file++)
        wants_one_run |= *(char **)file->arg_data != NULL;
    if (wants_one_run)
        return cb_fail(error, CB_ERROR_INPUT,
                       "--list takes no run, case or report file\nhint: --out DIR lists the runs "
                       "of another folder");
    (args->json ? cb_run_list_json : cb_run_list_terminal)(stdout, args->out_dir);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           cb_fail_errno(error, "write to", "standard output");
}

/* A lone shard is merged too, so that the others are named as missing. */
static CbRun *open_runs(const char *out_dir, const char *const *names, GError **error)
{
    g_autoptr(GPtrArray) shards = g_ptr_array_new_with_free_func((GDestroyNotify)cb_run_free);
    for (; *names; names++) {
        CbRun *shard = cb_archive_open(out_dir, *names, error);
        if (!shard || (shard->header.shard == 0 && shards->len == 0 && !names[1]))
            return shard;
        g_ptr_array_add(shards, shard);
    }
    return cb_run_merge(shards, error);
}

CbExit cb_cli_report(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "[RUN...]",
        .summary =
            "Show a stored run again. Name it by its id, by its folder, or as 'latest' (the\n"
            "default) or 'previous'. Several runs are merged as the shards of one sweep.",
        .example = "cudabisect report --html report.html",
        .takes = CB_TAKES_JSON | CB_TAKES_OUT | CB_TAKES_CASE,
        .entries = { entries, cb_output_entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (!args)
        return CB_EXIT_INPUT;
    if (args->after_dashes)
        return cb_fail_usage(error, "report takes no '--'\nhint: write a folder as ./NAME");
    if (list)
        return list_runs(args, error) ? CB_EXIT_YES : CB_EXIT_INPUT;
    const char *const *names = *args->operands ? cb_words_of(args->operands) : CB_WORDS("latest");
    g_autoptr(CbRun) run = open_runs(args->out_dir, names, error);
    if (!run || !cb_output_check_inputs(args, NULL, run, error) ||
        !cb_run_select_cases(run, NULL, cb_words_of(args->cases), error) || !cb_output_check(error))
        return CB_EXIT_INPUT;
    return cb_output_run(args, run, error) ? CB_EXIT_YES : CB_EXIT_UNJUDGED;
}
