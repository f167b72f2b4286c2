/* cudabisect bisect and ladder: the searches whose case is described on the command line. */
#include "workload.h"

#include "output.h"

#include <string.h>

static char **good_flags, **bad_flags;
static char *budget_text, *max_runs_text;
static gboolean resume;

const GOptionEntry cb_cli_side_entries[] = {
    { "good", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &good_flags, "Flags with which the program passes",
      "FLAGS" },
    { "bad", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &bad_flags, "Flags with which the program fails",
      "FLAGS" },
    { 0 },
};

const GOptionEntry cb_cli_budget_entries[] = {
    { "budget", 0, 0, G_OPTION_ARG_FILENAME, &budget_text,
      "Stop after this time, such as 90s, 30m or 2h, and say what is known", "TIME" },
    { "max-runs", 0, 0, G_OPTION_ARG_FILENAME, &max_runs_text,
      "Stop after N runs of the whole program, likewise", "N" },
    { "resume", 0, 0, G_OPTION_ARG_NONE, &resume,
      "Continue the same command where it was interrupted or stopped", NULL },
    { 0 },
};

/* `pasted` has the options after "-- nvcc". Options that were not given are NULL. */
typedef struct {
    CbMatrix *matrix;
    CbOptions *pasted, *good, *bad;
    char **argv;
    CbBudget budget;
    void (*first)(CbBisect *bisect, const CbOptions *bad);
    CbBisectFunc then;
    void *data;
} Search;

static void clear_search(Search *search)
{
    g_clear_pointer(&search->matrix, cb_matrix_free);
    g_clear_pointer(&search->pasted, g_ptr_array_unref);
    g_clear_pointer(&search->good, g_ptr_array_unref);
    g_clear_pointer(&search->bad, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, clear_search)

static gboolean read_side(const Search *search, const char *option, char **flags, CbOptions **side,
                          GError **error)
{
    const CbCase *c = search->matrix->cases->pdata[0];
    *side = flags ? cb_case_args_flags(option, flags, c->dir, error) : NULL;
    CB_FOR_EACH (const CbOption, given, *side)
        if (given->kind == CB_OPTION_CMAKE && c->kind != CB_CASE_CMAKE)
            return cb_fail(error, CB_ERROR_INPUT,
                           "%s: %s is a variable of CMake's\nhint: give the project with --cmake",
                           option, given->text);
    return *side || !flags;
}

/* Treats the options of a pasted command like --flags: always given, and never blamed. */
static void move_pasted_to_flags(Search *search)
{
    g_autoptr(CbOptions) pasted = g_steal_pointer(&search->pasted);
    CbCase *c = search->matrix->cases->pdata[0];
    g_autoptr(CbOptions) flags = c->flags;
    c->flags = cb_options_layer(flags, pasted);
}

/* Reads "90", "90s", "1.5h" or "1h30m". */
static gboolean read_budget(const char *text, double *seconds, GError **error)
{
    static const char units[] = "smhd";
    static const double seconds_of[] = { 1, 60, 3600, 86400 };
    if (!text)
        return TRUE;
    gboolean is_valid =
        g_regex_match_simple("^(?:\\d*\\.?\\d+|(?:\\d*\\.?\\d+ ?(?:min|[smhd]) ?)+)$", text,
                             G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
    for (char *next = (char *)text; is_valid && *next; next += strcspn(next, "0123456789.")) {
        double number = g_ascii_strtod(next, &next);
        next += *next == ' ';
        *seconds += number * (*next ? seconds_of[strchr(units, *next) - units] : 1);
    }
    return (*seconds > 0 && *seconds <= G_MAXINT) ||
           cb_fail(error, CB_ERROR_INPUT,
                   "--budget takes a time such as 90s, 30m or 1h30m, not '%s'", text);
}

static gboolean read_search(const CbArgs *args, Search *search, GError **error)
{
    if (!read_budget(budget_text, &search->budget.seconds, error) ||
        !cb_args_read_count("--max-runs", max_runs_text, G_MAXINT, &search->budget.runs, error))
        return FALSE;
    search->matrix = cb_case_args_matrix(args, &search->pasted, error);
    if (!search->matrix || !read_side(search, "--good", good_flags, &search->good, error) ||
        !read_side(search, "--bad", bad_flags, &search->bad, error))
        return FALSE;
    if (search->good || search->bad)
        move_pasted_to_flags(search);
    return cb_output_check_inputs(args, search->matrix, NULL, error) && cb_output_check(error);
}

static CbExit exit_status(const CbRun *run)
{
    gboolean found = FALSE;
    gboolean unjudged = FALSE;
    CB_FOR_EACH (const CbRunCase, c, run->cases) {
        const CbConclusion *conclusion = c->conclusion;
        found |= conclusion->findings->len > 0;
        unjudged |= conclusion->unjudged || conclusion->suspects->len;
    }
    if (found && run->complete)
        return CB_EXIT_YES;
    return unjudged || !run->complete ? CB_EXIT_UNJUDGED : CB_EXIT_NO;
}

static CbExit execute_and_show(const CbArgs *args, const char *command, Search *search,
                               CbBisectFunc work, GError **error)
{
    g_autoptr(CbOptions) extra = cb_options_copy(search->bad);
    cb_options_append(extra, search->good);
    cb_options_append(extra, search->pasted);

    CbWorkload workload = cb_workload_of(args, command, search->matrix);
    workload.header.build_only = cb_case_args_build_only();
    workload.extra_options = extra;
    workload.budget = search->budget;
    workload.work = work;
    workload.data = search;
    g_autofree char *folder = NULL;
    if (!cb_resume_search(search->argv, args->out_dir, resume, &workload.header, &folder, error))
        return CB_EXIT_UNJUDGED;
    workload.folder = folder;
    g_autoptr(CbRun) run = cb_workload_execute(&workload, error);
    return run && cb_output_run(args, run, error) ? exit_status(run) : CB_EXIT_UNJUDGED;
}

/* People know their good build by CMake's options, which are spelt like macros. */
static gboolean find_cmake_options(CbBisect *bisect, CbOptions *side, GError **error)
{
    if (!side || bisect->c->kind != CB_CASE_CMAKE)
        return TRUE;
    g_autoptr(CbOptions) base = cb_space_options(bisect->space, NULL);
    if (!cb_builder_find_cmake_options(bisect->builder, bisect->c, base, side, error))
        return FALSE;
    CB_FOR_EACH (const CbOption, option, side)
        if (cb_word_matches(option->text, CB_WORDS("-D*=ON", "-D*=OFF")))
            g_message("%s is taken for a macro, since CMake's cache has no such variable. To give "
                      "it to CMake, write NAME:BOOL=VALUE.",
                      option->text);
    return TRUE;
}

/* An end that made no difference may not have been the one that the user meant. */
static gboolean doubt_cmake_options(CbBisect *bisect, const CbOptions *side, GError **error)
{
    if (!side || bisect->c->kind != CB_CASE_CMAKE || bisect->conclusion->findings->len > 0)
        return TRUE;
    g_autoptr(CbOptions) base = cb_space_options(bisect->space, NULL);
    g_autoptr(CbWords) doubts =
        cb_builder_doubt_cmake_options(bisect->builder, bisect->c, base, side, error);
    CB_FOR_EACH (const char, doubt, doubts)
        cb_conclusion_note(bisect->conclusion, "%s", doubt);
    return doubts != NULL;
}

static gboolean find_flips(CbBisect *bisect, void *data, GError **error)
{
    const Search *search = data;
    gboolean searched;
    if (!find_cmake_options(bisect, search->good, error) ||
        !find_cmake_options(bisect, search->bad, error) ||
        !cb_runner_read_output(bisect->runner, error))
        return FALSE;
    if (search->first)
        search->first(bisect, search->bad);
    if (search->pasted)
        searched = cb_bisect_command(bisect, search->pasted, error);
    else if (search->good || search->bad)
        searched = cb_bisect_ends(bisect, search->good, search->bad, error);
    else
        searched = cb_bisect_axes(bisect, error);
    return searched && doubt_cmake_options(bisect, search->good, error) &&
           doubt_cmake_options(bisect, search->bad, error) &&
           search->then(bisect, search->data, error);
}

CbExit cb_cli_bisect_then(const CbArgs *args, char **argv,
                          void (*first)(CbBisect *bisect, const CbOptions *bad), CbBisectFunc then,
                          void *data, GError **error)
{
    g_auto(Search) search = { .argv = argv, .first = first, .then = then, .data = data };
    if (!read_search(args, &search, error))
        return CB_EXIT_INPUT;
    return execute_and_show(args, argv[0], &search, find_flips, error);
}

/* Only for the first finding, which the workaround is made from. */
static gboolean narrow_to_files(CbBisect *bisect, G_GNUC_UNUSED void *data, GError **error)
{
    GPtrArray *findings = bisect->conclusion->findings;
    g_autofree char *why_not = NULL;
    const CbCase *c = cb_runner_case(bisect->runner);
    gboolean several = cb_case_traits(c)->copies_tree || cb_case_traits(c)->has_front_ends ||
                       cb_case_traits(c)->is_existing_build || g_strv_length(c->sources) > 1;
    if (several && findings->len && !cb_files_narrow(bisect, findings->pdata[0], &why_not, error))
        return FALSE;
    if (why_not)
        g_info("%s", why_not);
    return TRUE;
}

CbExit cb_cli_bisect(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "SOURCE... | MATRIX | -- nvcc ARGS... | -- COMMAND...",
        .summary = "Find the fewest flags that make a program fail, or that cure it.\n"
                   "Without --good or --bad, it searches your nvcc command or a built-in list.",
        .example = "cudabisect bisect -- nvcc -O3 -use_fast_math -arch=sm_90 app.cu\n"
                   "  cudabisect bisect app.cu --flags -arch=sm_native --good -G\n"
                   "  cudabisect bisect --cmake . --run ./app --good Debug --bad Release",
        .takes = CB_TAKES_ALL,
        .entries = { cb_cli_side_entries, cb_case_args_entries, cb_cli_budget_entries,
                     cb_output_entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    return args ? cb_cli_bisect_then(args, argv, NULL, narrow_to_files, NULL, error)
                : CB_EXIT_INPUT;
}

static gboolean measure_ladder(CbBisect *bisect, void *data, GError **error)
{
    const Search *search = data;
    return cb_runner_read_output(bisect->runner, error) &&
           cb_ladder_measure(bisect, search->data, error);
}

CbExit cb_cli_ladder(char **argv, GError **error)
{
    CbLadderSettings settings = { 0 };
    const GOptionEntry entries[] = {
        { "targets", 0, 0, G_OPTION_ARG_NONE, &settings.targets,
          "With --build-only: try GPU targets instead of levels", NULL },
        { 0 },
    };
    const CbUsage usage = {
        .operands = "SOURCE... | MATRIX | -- nvcc ARGS... | -- COMMAND...",
        .summary = "Try every optimisation level of ptxas and cicc, and say which ones fail.",
        .example = "cudabisect ladder app.cu --flags -arch=sm_native",
        .takes = CB_TAKES_ALL,
        .entries = { entries, cb_cli_toolkit_entries, cb_case_args_entries, cb_cli_budget_entries,
                     cb_output_entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    g_auto(Search) search = { .argv = argv, .data = &settings };
    g_auto(GStrv) toolkits = NULL;
    if (!args || !read_search(args, &search, error) || !cb_cli_toolkits_prepare(&toolkits, error))
        return CB_EXIT_INPUT;
    settings.toolkits = cb_words_of(toolkits);
    move_pasted_to_flags(&search);
    return execute_and_show(args, "ladder", &search, measure_ladder, error);
}
