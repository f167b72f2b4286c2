/* cudabisect cell: builds a case once, as a search would, and runs it in the user's sight. */
#include "cli.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/cases/build.h"
#include "cudabisect/nvcc/diagnosis.h"

#include <stdio.h>

static void show_output(CbStream stream, const char *bytes, gsize length, G_GNUC_UNUSED void *data)
{
    FILE *to = stream == CB_STDOUT ? stdout : stderr;
    (void)fwrite(bytes, 1, length, to);
    (void)fflush(to);
}

static void show_build(G_GNUC_UNUSED CbStream stream, const char *bytes, gsize length, void *shown)
{
    *(gboolean *)shown = TRUE;
    show_output(CB_STDERR, bytes, length, NULL);
}

/* Returns the program's own exit status, as a shell gives it. */
static CbExit run(const CbArgs *args, CbBuilder *builder, const CbCase *c, CbBuild *build,
                  GError **error)
{
    g_auto(GStrv) env = cb_words_concat(cb_words_of(build->env), cb_words_of(build->watch_env));
    CbCommand command = { .argv = cb_words_of(build->argv),
                          .dir = build->dir,
                          .env = cb_words_of(env),
                          .timeout_s = MAX(args->timeout_s, 0),
                          .watch = show_output };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result || !cb_builder_end_run(builder, c, build, TRUE, error))
        return CB_EXIT_UNJUDGED;
    if (result->timed_out)
        g_message("the program was stopped at its time limit of %g s", args->timeout_s);
    return (CbExit)(result->signal ? CB_SIGNAL_EXIT_BASE + result->signal : result->exit_code);
}

static CbExit build_and_run(const CbArgs *args, CbBuilder *builder, const CbCase *c,
                            const CbOptions *options, GError **error)
{
    g_autofree char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "cell", error);
    gboolean shown = FALSE;
    CbBuildRequest request = { .c = c,
                               .options = options,
                               .folder = folder,
                               .watch = args->verbose ? show_build : NULL,
                               .watch_data = &shown };
    g_autoptr(CbBuild) build = folder ? cb_builder_build(builder, &request, error) : NULL;
    if (!build)
        return CB_EXIT_UNJUDGED;

    if (build->log && !shown && (build->status != CB_BUILD_DONE || args->verbose))
        (void)fputs(build->log, stderr);
    if (build->status == CB_BUILD_FAILED) {
        g_message("the build failed: %s", build->failure->signature);
        return CB_EXIT_NO;
    }
    if (build->status != CB_BUILD_DONE) {
        cb_fail(error, build->status == CB_BUILD_INVALID ? CB_ERROR_INPUT : CB_ERROR_SYSTEM, "%s",
                build->reason);
        return CB_EXIT_UNJUDGED;
    }
    if (!build->argv || cb_case_args_build_only()) {
        g_message("it builds");
        return CB_EXIT_YES;
    }
    CbExit status = run(args, builder, c, build, error);
    gboolean is_prebuilt = cb_builder_is_prebuilt(builder, c);
    if (!build->must_repeat || (is_prebuilt && options->len == 0))
        return status;
    if (build->partial)
        g_message("that run showed which kernels are launched; starting again, with the options "
                  "given to their sources");
    else if (is_prebuilt)
        g_message("that run compiled nothing; starting again, with the options given to the PTX in "
                  "the program");
    else
        g_message(
            "the test was stopped from writing to your files; starting again in a copy of them");
    return build_and_run(args, builder, c, options, error);
}

static CbMatrix *read_case(const CbArgs *args, CbOptions **pasted, GError **error)
{
    g_autoptr(CbMatrix) matrix = cb_case_args_matrix(args, pasted, error);
    if (matrix && matrix->path)
        return cb_fail_null(error, CB_ERROR_INPUT,
                            "cell takes no matrix\nhint: 'cudabisect plan %s' prints the command "
                            "of each cell",
                            args->operands[0]);
    return g_steal_pointer(&matrix);
}

/* `texts` is what --with was given, or NULL. */
static gboolean check_with(char **texts, GError **error)
{
    for (char **text = texts; text && *text; text++) {
        g_autoptr(CbOptions) preset = cb_options_of_preset(*text);
        if (preset->len > 0)
            return cb_fail(error, CB_ERROR_INPUT,
                           "--with takes one option, and %s stands for several\n"
                           "hint: use --flags %s",
                           *text, *text);
    }
    return TRUE;
}

CbExit cb_cli_cell(char **argv, GError **error)
{
    g_auto(GStrv) texts = NULL;
    const GOptionEntry entries[] = {
        { "with", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &texts,
          "Add one option, spelt as in the report; may be repeated", "OPTION" },
        { 0 },
    };
    const CbUsage usage = {
        .operands = "--cmake DIR | --build CMD | SOURCE... | -- COMMAND...",
        .summary = "Repeat one build from a report, run it, and exit with the program's status.\n"
                   "The output is not judged, and the run has no time limit without --timeout.",
        .example = "cudabisect cell --build make --with '-Xptxas -O1' --run ./app",
        .takes = CB_TAKES_OUT | CB_TAKES_MACHINE | CB_TAKES_CACHE | CB_TAKES_EXECUTION,
        .entries = { entries, cb_case_args_entries },
        .unlisted = { "gpus", "repeat", "compare", "compare-file", "compare-launches", "rel", "abs",
                      "ignore", "mask" },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (args && (args->gpus || args->repeat))
        return cb_fail_usage(error,
                             "cell runs the program once, and takes neither --gpus nor --repeat\n"
                             "hint: choose the GPU with CUDA_VISIBLE_DEVICES");
    g_autoptr(CbOptions) pasted = NULL;
    g_autoptr(CbMatrix) matrix = args ? read_case(args, &pasted, error) : NULL;
    if (!matrix || !check_with(texts, error) || !cb_shutdown_prepare(error))
        return CB_EXIT_INPUT;

    CbCase *c = matrix->cases->pdata[0];
    if (args->build_timeout_s >= 0)
        c->build_timeout_s = args->build_timeout_s;
    g_autoptr(CbOptions) given = cb_options_layer(c->flags, pasted);
    g_autoptr(CbOptions) with = texts ? cb_options_from_texts(cb_words_of(texts)) : NULL;
    g_autoptr(CbOptions) options = cb_options_layer(given, with);
    g_autoptr(CbSlots) slots = cb_slots_new(args->jobs);
    CbBuilderSettings settings = { .slots = slots,
                                   .nvcc = args->nvcc,
                                   .cache_dir = args->no_cache ? NULL : args->cache_dir,
                                   .out_dir = args->out_dir };
    g_autoptr(CbBuilder) builder = cb_builder_new(&settings, error);
    return builder ? build_and_run(args, builder, c, options, error) : CB_EXIT_UNJUDGED;
}
